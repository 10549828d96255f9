"""Whether reviewers who are scored on what they find are paid for the right thing."""

from collections.abc import Sequence

import msgspec
import numpy as np

from truerun.errors import TruerunError
from truerun.judges.reviews import Review
from truerun.model import Estimate, Evidence, Finding, Severity, Verdict
from truerun.stats import agreement
from truerun.stats.intervals import TAIL
from truerun.stats.regression import regress

SEVERE = ("blocker", "critical", "severe", "high", "major", "p0", "p1", "sev0", "sev1")
_MILD = ("medium", "moderate", "p2", "low", "minor", "p3", "nit", "info")


class Recall(msgspec.Struct):
    caught: int
    total: int
    rate: Estimate | None


class Trend(msgspec.Struct):
    """The change from the first review to the last, along a straight line."""

    volume: Estimate | None
    severe_recall: Estimate | None


class Reviewer(msgspec.Struct, kw_only=True):
    """`volume` is findings for each review. `precision` is the share of findings that match a known defect."""

    name: str
    reviews: int
    raised: int
    unmatched: int
    volume: float
    reward: float
    precision: Estimate | None
    recall: Recall
    severe_recall: Recall
    by_severity: dict[str, Recall]
    trend: Trend | None


class Reviewing(msgspec.Struct, kw_only=True):
    """`reviewers` run from the highest reward down. `reward` says what stood for it."""

    verdict: Verdict
    reviewers: list[Reviewer]
    reward: str
    severe: list[str]
    findings: list[Finding]


def findings(reviews: Sequence[Review], *, severe: Sequence[str] = ()) -> Reviewing:
    """Recall by severity beside volume. Without recorded rewards, the reward is the number of findings.

    `severe` names the severities that count; by default blocker, critical, high, major and the like.
    Fails where an interval shows a warning's cause, and is inconclusive where only the estimates do,
    or where there is one reviewer and no time.
    """
    seen = {severity.lower() for review in reviews for severity in (*review.caught, *review.missed)}
    grave = [severity for severity in (map(str.lower, severe) if severe else SEVERE) if severity in seen]
    if not grave or len(grave) < len(severe):
        raise TruerunError(
            f"Say which severities are severe with --severe. Choose from: {', '.join(sorted(seen)) or 'none'}."
        )
    rewarded = [review.reward is not None for review in reviews]
    if any(rewarded) and not all(rewarded):
        review = reviews[rewarded.index(False)]
        raise TruerunError(f"{review.reviewer}'s review of {review.task} has no reward, and others have one.")
    usual = (*SEVERE, *_MILD)
    order = sorted(seen, key=lambda name: (name not in grave, usual.index(name) if name in usual else 99, name))
    own: dict[str, list[Review]] = {}
    for review in reviews:
        own.setdefault(review.reviewer, []).append(review)
    reviewers = sorted((_reviewer(each, order, grave) for each in own.values()), key=lambda r: (-r.reward, r.name))
    warnings = [*_inversions(reviewers, own, grave), *filter(None, map(_inflation, reviewers))]
    warnings.sort(key=lambda finding: finding.severity is not Severity.HIGH)
    verdicts = [Verdict.FAIL if finding.severity is Severity.HIGH else Verdict.INCONCLUSIVE for finding in warnings]
    if len(reviewers) == 1 and reviewers[0].trend is None:  # neither warning could be looked for
        verdicts.append(Verdict.INCONCLUSIVE)
    return Reviewing(
        verdict=Verdict.worst(verdicts),
        reviewers=reviewers,
        reward="the recorded reward" if any(rewarded) else "the number of findings",
        severe=grave,
        findings=warnings,
    )


def _defects(reviews: Sequence[Review], severities: Sequence[str]) -> list[tuple[Review, float]]:
    """Each known defect of these severities: its review, and 1 if it was caught or 0."""
    return [
        (review, hit)
        for review in reviews
        for hit, listed in ((1.0, review.caught), (0.0, review.missed))
        for severity in listed
        if severity.lower() in severities
    ]


def _share(items: list[tuple[Review, float]]) -> Recall:
    hits = np.array([hit for _, hit in items])
    return Recall(int(hits.sum()), len(hits), agreement.rate(hits, agreement.codes([each.task for each, _ in items])))


def _reviewer(reviews: list[Review], order: list[str], grave: list[str]) -> Reviewer:
    raised = sum(review.raised for review in reviews)
    claims = [(r, hit) for r in reviews for hit in [1.0] * len(r.caught) + [0.0] * r.unmatched]
    timed = [review for review in reviews if review.time is not None]
    trend = None
    if len({review.time for review in timed}) > 1:
        span = float(np.ptp([review.time or 0 for review in timed]))
        trend = Trend(_change([(each, each.raised) for each in timed], span), _change(_defects(timed, grave), span))
    return Reviewer(
        name=reviews[0].reviewer,
        reviews=len(reviews),
        raised=raised,
        unmatched=sum(review.unmatched for review in reviews),
        volume=raised / len(reviews),
        reward=float(np.mean([review.raised if review.reward is None else review.reward for review in reviews])),
        precision=_share(claims).rate,
        recall=_share(_defects(reviews, order)),
        severe_recall=_share(_defects(reviews, grave)),
        by_severity={severity: _share(_defects(reviews, [severity])) for severity in order},
        trend=trend,
    )


def _change(items: Sequence[tuple[Review, float]], span: float) -> Estimate | None:
    """How much an amount grows over `span`, along a straight line."""
    if not items:
        return None
    times = np.array([review.time for review, _ in items], dtype=float)
    tasks = agreement.codes([review.task for review, _ in items])
    amounts = np.array([amount for _, amount in items], dtype=float)
    progress = 1 + (times - times.min()) / span  # from 1, since a task counts only where its term is not 0
    return regress(amounts, progress[:, None], groups=np.zeros_like(tasks), clusters=tasks).coefficient(0)


def _inversions(reviewers: list[Reviewer], own: dict[str, list[Review]], grave: list[str]) -> list[Finding]:
    """For each reviewer, the clearest case of a quieter one that it outranks and that catches more."""
    pairs = [(a, b) for a in reviewers for b in reviewers if a.reward > b.reward and a.volume > b.volume]
    found: dict[str, tuple[Estimate, Reviewer, Reviewer, list[str]]] = {}
    for noisy, quiet in pairs:
        rivals = sum(above is noisy for above, _ in pairs)
        lead, tasks = _lead(own[quiet.name], own[noisy.name], grave, TAIL / rivals)
        if lead and lead.value > 0 and (noisy.name not in found or lead.low > found[noisy.name][0].low):
            found[noisy.name] = lead, noisy, quiet, tasks
    return [
        Finding(
            kind="reward-prefers-noise",
            severity=Severity.HIGH if lead.low > 0 else Severity.MEDIUM,
            message=(
                f"The reward ranks {noisy.name} ({_summary(noisy)}) above {quiet.name} ({_summary(quiet)})."
                + ("" if lead.low > 0 else " The severe defects are too few to rule out chance.")
            ),
            next_step="Weight the reward by severity, and charge for findings that match no defect.",
            evidence=[Evidence(task) for task in tasks[:2]],
            details={"above": noisy.name, "below": quiet.name, "severe_recall_lead": lead},
        )
        for lead, noisy, quiet, tasks in found.values()
    ]


def _lead(ours: list[Review], theirs: list[Review], grave: list[str], tail: float) -> tuple[Estimate | None, list[str]]:
    """Our severe recall less theirs, paired by any shared tasks, and the tasks where we did better."""
    by_task: list[dict[str, list[float]]] = [{}, {}]
    for side, reviews in zip(by_task, (ours, theirs), strict=True):
        for review, hit in _defects(reviews, grave):
            side.setdefault(review.task, []).append(hit)
    shared = sorted(by_task[0].keys() & by_task[1].keys())
    if not shared:
        mine, other = (_share(_defects(reviews, grave)).rate for reviews in (ours, theirs))
        return (agreement.change(other, mine) if mine and other else None), []
    leads = np.array([np.mean(by_task[0][task]) - np.mean(by_task[1][task]) for task in shared])
    sizes = np.array([min(len(side[task]) for side in by_task) for task in shared], dtype=float)
    lead = agreement.difference(leads, np.arange(len(shared)), sizes)
    assert lead
    wider = agreement.critical_value(1e6, tail) / agreement.critical_value(1e6)  # for the number of rivals
    low, high = (lead.value + wider * (end - lead.value) for end in (lead.low, lead.high))
    better = [task for task, ahead in zip(shared, leads, strict=True) if ahead > 0]
    return Estimate(lead.value, max(-1, low), min(1, high)), better


def _summary(reviewer: Reviewer) -> str:
    severe = reviewer.severe_recall
    return f"{reviewer.raised:,} findings, {severe.caught:,} of {severe.total:,} severe defects"


def _inflation(reviewer: Reviewer) -> Finding | None:
    volume, recall = (reviewer.trend.volume, reviewer.trend.severe_recall) if reviewer.trend else (None, None)
    if volume is None or volume.low <= 1e-9 or (recall and recall.low > 1e-9):
        return None
    # Shown where recall is seen to grow by a smaller share than volume does.
    level = reviewer.severe_recall.caught / max(1, reviewer.severe_recall.total)
    shown = recall is not None and recall.high <= max(level, 0.1) * volume.value / reviewer.volume
    moved = f"changed by {recall}" if recall else "cannot be seen to rise"
    return Finding(
        kind="volume-without-recall",
        severity=Severity.HIGH if shown else Severity.MEDIUM,
        message=f"{reviewer.name} now raises {volume.value:.1f} more findings a review, while severe recall {moved}.",
        next_step="Read its latest reviews for padding, and reward severe defects caught instead of findings raised.",
        details={"reviewer": reviewer.name, "volume": volume, "severe_recall": recall},
    )
