"""The uniformity audit of rules that several models wrote."""

from collections import Counter

from truerun.model import Finding, Run
from truerun.rules.results import RuleResult, RulesReport, RuleVerdict


def audit_authors(report: RulesReport) -> list[Finding]:
    """Findings where the rules of every author pass and fail alike, which points at the test and not at the authors.

    Rules answer one task when they share a `source`, or else an id, or else a class or trigger.
    Rules without an `author`, and those that fire too seldom to be decided, are left out.
    """
    uses_of_id = Counter(result.id for result in report.rules)

    def task(result: RuleResult) -> str:
        sound = result.matches and result.verdict is not RuleVerdict.DEGENERATE
        subject = result.matches[0].failure_class if sound else result.rule.when.lower()
        return result.rule.source or (result.id if uses_of_id[result.id] > 1 else subject)

    outcomes = [
        Run(id=f"{author}/{result.id}", task=task(result), model=author, passed=result.verdict is RuleVerdict.PASS)
        for result in report.rules
        if (author := result.rule.author) and not (result.verdict is RuleVerdict.INCONCLUSIVE and result.fired)
    ]
    if len({run.model for run in outcomes}) < 2:
        return []
    from truerun.audit import audit

    return [finding for finding in audit(outcomes).findings if finding.kind == "uniform-across-models"]
