"""Finding the decisions of a recorded run that were coin flips, by asking the model again."""

from truerun.consistency.analyzer import Analyzer
from truerun.consistency.results import Analysis, Choice, RunAnalysis, Step, load
from truerun.consistency.tools import read_tools

__all__ = ["Analysis", "Analyzer", "Choice", "RunAnalysis", "Step", "load", "read_tools"]
