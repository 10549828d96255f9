"""Effects in points of 100: when one counts, and how it is said."""

from truerun.model import Estimate, Finding, Severity

LEAST_POINTS = 3.0


def is_shown(points: Estimate | None) -> bool:
    """Whether an effect is clear of 0 and large enough to matter."""
    return points is not None and (points.low > 0 or points.high < 0) and abs(points.value) >= LEAST_POINTS


def in_words(points: Estimate) -> str:
    return f"{points.value:+.1f} points [{points.low:+.1f}, {points.high:+.1f}]"


def bias_finding(kind: str, message: str, next_step: str) -> Finding:
    return Finding(kind=kind, severity=Severity.HIGH, message=message, next_step=next_step)
