"""How far two raters agree, on items that may share a task and may have been drawn with unequal chances."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.special import betainc, stdtrit

from truerun.model import Estimate
from truerun.stats.intervals import TAIL, mean_from_moments, proportion

Floats = NDArray[np.float64]
Codes = NDArray[np.intp]

# Errors too rare to show their correlation within a task are taken to have this much.
LEAST_CORRELATION = 0.2


def codes(names: Sequence[object]) -> Codes:
    """Equal names get equal numbers, from 0. Each None gets a number of its own."""
    seen: dict[object, int] = {}
    return np.array([seen.setdefault(object() if name is None else name, len(seen)) for name in names], dtype=np.intp)


def effective_size(values: Floats, clusters: Codes, weights: Floats) -> float:
    """How many independent, equally weighted items would tell as much about the mean (Kish, 1965)."""
    shares = weights / weights.sum()
    alone, together = float((shares**2).sum()), float((np.bincount(clusters, shares) ** 2).sum())
    variance = alone + LEAST_CORRELATION * (together - alone)
    deviations = values - shares @ values
    if together > alone * (1 + 1e-9) and (spread := float(shares @ deviations**2)) > 1e-12:
        observed = float((np.bincount(clusters, shares * deviations) ** 2).sum()) / spread
        variance = max(variance, min(together, observed / max(1 - together, 1e-9)))
    return round(1 / variance, 9)


def rate(hits: Floats, clusters: Codes, weights: Floats | None = None, *, times: float = 1) -> Estimate | None:
    """The share of hits, or None of no items. `times` projects the interval to a larger sample like this one.

    Independent, equally weighted items get the mid-p interval. Others get Clopper–Pearson's at the effective
    size, whose slack makes up for that size being an estimate.
    """
    if not len(hits):
        return None
    weights = np.ones(len(hits)) if weights is None else weights
    share, size = float(np.average(hits, weights=weights)), effective_size(hits, clusters, weights)
    if size == len(hits):
        return Estimate(share, _mid_p_low(share, size * times), 1 - _mid_p_low(1 - share, size * times))
    interval = proportion(share * size * times, size * times)
    return Estimate(share, interval.low, interval.high)


def _mid_p_low(share: float, size: float) -> float:
    """Lancaster's bound counts half the chance of the observed count, and so errs about 2.5% of the time.

    Clopper–Pearson's counts all of it, errs half as often and needs more labels. It is kept for a perfect score.
    """
    from scipy.optimize import brentq

    hits, misses = share * size, (1 - share) * size
    if hits < 1e-9:
        return 0.0
    if misses < 1e-9:
        return float(TAIL ** (1 / size))

    def excess(chance: float) -> float:
        return float(betainc(hits, misses + 1, chance) + betainc(hits + 1, misses, chance)) / 2 - TAIL

    return float(brentq(excess, 0, 1))


def difference(changes: Floats, clusters: Codes, weights: Floats | None = None, *, times: float = 1) -> Estimate | None:
    """The mean of paired differences from −1 to 1. `times` projects the interval to a larger sample like this one."""
    if not len(changes):
        return None
    weights = np.ones(len(changes)) if weights is None else weights
    mean = float(np.average(changes, weights=weights))
    variance = float(np.average((changes - mean) ** 2, weights=weights))
    size = max(1, int(times * effective_size(changes, clusters, weights)))
    return mean_from_moments(size, mean, variance, (float(changes.min()), float(changes.max())), (-1, 1))


def change(before: Estimate, after: Estimate) -> Estimate:
    """`after` less `before`, from their intervals as if independent (Zou and Donner, 2008)."""
    value = after.value - before.value
    down = float(np.hypot(after.value - after.low, before.high - before.value))
    up = float(np.hypot(after.high - after.value, before.value - before.low))
    return Estimate(value, value - down, value + up)


def kappa(first: Floats, second: Floats, clusters: Codes, weights: Floats | None = None) -> Estimate | None:
    """Cohen's kappa of two 0/1 raters. None where both always say the same one thing.

    The interval is the delta method's. With under ten disagreements, where that one shrinks towards
    a point, it also spans what the interval of the rate of agreement implies.
    """
    if not len(first):
        return None
    shares = np.ones(len(first)) / len(first) if weights is None else weights / weights.sum()
    agree = (first == second).astype(float)
    one, two = float(shares @ first), float(shares @ second)
    chance = one * two + (1 - one) * (1 - two)
    agreement = rate(agree, clusters, shares)
    if agreement is None or chance > 1 - 1e-12:
        return None
    value, low, high = ((end - chance) / (1 - chance) for end in (agreement.value, agreement.low, agreement.high))
    influence = (agree - (1 - value) * ((2 * two - 1) * first + (2 * one - 1) * second)) / (1 - chance)
    sums = np.bincount(clusters, shares * (influence - shares @ influence))
    reach = critical_value(len(np.unique(clusters)) - 1) * float(np.sqrt((sums**2).sum()))
    if (first != second).sum() >= 10:
        low, high = value - reach, value + reach
    return Estimate(value, max(-1.0, min(low, value - reach)), min(1.0, max(high, value)))


def critical_value(degrees: float, tail: float = TAIL) -> float:
    """The point that Student's t exceeds with chance `tail`."""
    return float(stdtrit(max(degrees, 1), 1 - tail))
