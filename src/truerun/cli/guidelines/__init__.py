"""`truerun guidelines`."""

import click

from truerun.cli.guidelines.distil import distil
from truerun.cli.guidelines.library import export, list_guidelines, mcp, retire, retrieve
from truerun.cli.guidelines.trial import trial


@click.group("guidelines", commands=[distil, trial, list_guidelines, retire, retrieve, export, mcp])
def command() -> None:
    """Turn coin flips into guidelines, hand them to an agent, and prove that they work.

    \b
    Example:
      truerun guidelines distil runs.jsonl --analysis analysis.json --base-url URL --model NAME
      truerun guidelines trial --tasks tasks.jsonl -- python agent.py
    """
