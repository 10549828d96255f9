"""The scale that judges scored on, and the scores that lie off it."""

import numpy as np

from truerun.errors import TruerunError
from truerun.judges.panel import Mask
from truerun.stats.agreement import Floats

_MOST_STRAYS = 0.2


def scale_and_strays(scores: Floats, scale: tuple[float, float] | None) -> tuple[tuple[float, float], Mask]:
    """The worst and the best score, inferred unless given, and which scores are codes or far off that scale."""
    codes = _failure_codes(scores) if scale is None or min(scale) >= 0 else np.zeros(len(scores), dtype=bool)
    worst, best = scale or _usual_scale(scores[~codes])
    if not np.isfinite([worst, best]).all() or worst == best:
        raise TruerunError("A scale needs two different numbers: the worst score and the best.")
    strays = codes | (np.abs(scores - (worst + best) / 2) > 1.5 * abs(best - worst))
    if strays.mean() > _MOST_STRAYS:
        example = scores[strays][0]
        raise TruerunError(f"Many scores, such as {example:g}, lie off the scale. Give the right one with --scale.")
    return (worst, best), strays


def _failure_codes(scores: Floats) -> Mask:
    """Where -1 stands for no score: it is the only negative one, and the scale goes on past 1 or between 0 and 1."""
    codes: Mask = scores == -1
    is_code = (codes == (scores < 0)).all() and not np.isin(scores, (-1, 0, 1)).all()
    return codes if is_code else np.zeros(len(scores), dtype=bool)


def _usual_scale(scores: Floats) -> tuple[float, float]:
    top, least = float(np.quantile(np.abs(scores), 0.98)), float(scores.min())
    # Adjusted scores overshoot their scale; marks that a judge gave do not.
    slack = {1: 1.6, 5: 1 if (scores % 1 == 0).all() else 1.3, 10: 1.3, 100: 1.3}
    best = next((best for best in slack if top <= best * slack[best]), None)
    if best is None or (best == 100 and top <= 30):
        raise TruerunError(f"Scores reach {top:g}. Give the worst and the best with --scale.")
    if np.quantile(scores, 0.02) <= -0.9 * best:
        return -float(best), float(best)
    return (1.0 if best in (5, 10) and least >= 1 else 0.0), float(best)
