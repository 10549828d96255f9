"""`truerun judge`."""

import click

from truerun.cli.judge import anchors, calibration, live, tables


@click.group()
def command() -> None:
    """Calibrate, de-bias and probe a grader before it goes live.

    \b
    Example:
      truerun judge calibrate labels.csv --human human --judge gpt-5
    """


for _each in (
    anchors.anchors,
    calibration.calibrate,
    calibration.status,
    live.probe,
    live.run,
    tables.bias,
    tables.correct,
    tables.findings,
):
    command.add_command(_each)
