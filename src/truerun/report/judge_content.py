"""What a report says of each result of truerun.judges."""

from collections.abc import Iterator
from functools import singledispatch

from truerun.judges.grading import Grading
from truerun.report import judge_accuracy, judge_rewards
from truerun.report.judge_blocks import Block, Headline, Table
from truerun.text.escaping import counted


@singledispatch
def blocks(result: object) -> Iterator[Block]:
    raise TypeError(f"{type(result).__name__} is not a result of truerun.judges")


blocks.register(judge_accuracy.of_anchors)
blocks.register(judge_accuracy.of_assessment)
blocks.register(judge_accuracy.of_calibration)
blocks.register(judge_accuracy.of_correction)
blocks.register(judge_accuracy.of_status)
blocks.register(judge_rewards.of_bias)
blocks.register(judge_rewards.of_probing)
blocks.register(judge_rewards.of_reviewing)


@blocks.register
def _of_grading(result: Grading) -> Iterator[Block]:
    counts = f"{result.passed:,} passed, {result.failed:,} failed, {result.ungraded:,} ungraded"
    yield Headline(None, f"{result.judge} on {counted(result.runs, 'run')}: {counts}, {result.errored:,} had crashed.")
    if result.uncited:
        yield f"No step is cited for {counted(result.uncited, 'verdict')}."
    yield Table(
        "Why runs were not graded", ("runs", "cause"), [[n, cause] for cause, n in result.errors.items()], brief=5
    )
