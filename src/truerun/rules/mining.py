"""Proposing a rule for each cluster of failures."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

import msgspec

from truerun.actions.failure_kinds import SILENT, Symptom
from truerun.actions.failure_lines import BLANK
from truerun.model import Finding, Run, Severity, Verdict
from truerun.rules.classes import are_alike
from truerun.rules.directives import drawn_directive, written_directive
from truerun.rules.families import family_of
from truerun.rules.pool import Mask, Occurrence, Pool
from truerun.rules.replaying import repeatable, tested
from truerun.rules.results import RulesReport
from truerun.rules.rule import Rule, RuleSettings
from truerun.rules.scoring import Scorer
from truerun.text.escaping import counted
from truerun.text.secrets import mask_secrets

if TYPE_CHECKING:
    from truerun.llm import Client

_CLOSE_ENOUGH = 0.95


def mine(
    runs: Iterable[Run],
    *,
    negatives: Iterable[Run] = (),
    min_runs: int = 3,
    limit: int = 30,
    client: "Client | None" = None,
    settings: RuleSettings | None = None,
    seed: int = 0,
) -> RulesReport:
    """Propose a rule for each of the `limit` largest clusters that occur in `min_runs` runs, and test them all.

    With `client`, a model writes the directives. The verdict is a pass when any proposed rule passes.
    """
    sources = repeatable(runs, negatives)
    pool = Pool(*sources)
    scorer = Scorer(pool, settings or RuleSettings(), seed)
    found = {tuple(each): pool.first_occurrences(pool.steps_with(each), pool.tested) for each in _clusters(pool)}
    large = [cluster for cluster in found if len(found[cluster]) >= max(min_runs, 1)]
    large.sort(key=lambda cluster: -len(found[cluster]))
    rules: dict[str, Rule] = {}
    unwritten = 0
    for cluster in large[:limit]:
        rule = _proposal(scorer, cluster, found[cluster])
        if client and (written := written_directive(client, rule.when, pool, found[cluster])):
            rule = msgspec.structs.replace(rule, do=written, author=client.model)
        unwritten += bool(client and not rule.author)
        name = rule.id if rule.id not in rules else f"{rule.id}-{len(rules) + 1}"
        rules[name] = msgspec.structs.replace(rule, id=name)

    report = tested(list(rules.values()), scorer, sources, {})
    report.verdict = Verdict.PASS if report.passing else Verdict.INCONCLUSIVE
    if unwritten:
        message = f"The model gave no usable directive for {counted(unwritten, 'rule')}; the runs' own stands there."
        report.findings.append(_note("directive-not-written", message, "Try again, or with another model."))
    if len(large) > limit:
        message = f"{counted(len(large) - limit, 'smaller cluster')} got no rule."
        report.findings.append(_note("clusters-left-out", message, "Raise --limit to see them."))
    return report


def _note(kind: str, message: str, next_step: str) -> Finding:
    return Finding(kind=kind, severity=Severity.LOW, message=message, next_step=next_step)


def _clusters(pool: Pool) -> list[list[int]]:
    """Main symptoms by family of tool and cause. Unlisted errors that differ only by a name are one cluster."""
    clusters: dict[tuple[str, str], list[int]] = defaultdict(list)
    unlisted: dict[str, list[str]] = defaultdict(list)
    for position, _ in Counter(step.symptoms[0] for step in pool.steps).most_common():
        symptom = pool.symptoms[position]
        family, what = _family(symptom), symptom.what
        if what == SILENT:
            continue
        if not symptom.cause and (family, what) not in clusters:
            words = what.lower().split()
            what = next((known for known in unlisted[family][:500] if are_alike(words, known.lower().split())), what)
            if (family, what) not in clusters:
                unlisted[family].append(what)
        clusters[family, what].append(position)
    return list(clusters.values())


def _family(symptom: Symptom) -> str:
    if family := family_of(symptom.actor.partition(" ")[0]):
        return family.name
    return "shell" if symptom.in_shell else ""


def _proposal(scorer: Scorer, cluster: Sequence[int], occurrences: list[Occurrence]) -> Rule:
    """Of a few wordings, the first that fires on the cluster and little else, or failing that the best."""
    pool = scorer.pool
    symptoms = [pool.symptoms[position] for position in cluster]
    domains = {pool.runs[each.run].domain for each in occurrences}
    wanted = pool.runs_with(pool.steps_with(cluster))
    name = "-".join(re.findall(r"[^\W_]+", mask_secrets(f"{_subject(symptoms)} {symptoms[0].what}").lower())[:7])
    base = Rule(id=name or "failure", when=SILENT, do=drawn_directive(pool, occurrences))
    if len(domains) == 1:
        base = msgspec.structs.replace(base, domain=domains.pop())

    def fit(rule: Rule) -> float:
        fired: Mask = pool.runs_with(scorer.triggers.hits(rule).steps)
        return min(_CLOSE_ENOUGH, float((fired & wanted).sum() / (fired | wanted).sum()))

    wordings = (msgspec.structs.replace(base, when=mask_secrets(when), match=how) for when, how in _wordings(symptoms))
    return max(wordings, key=fit)


def _subject(symptoms: list[Symptom]) -> str:
    actors = {symptom.actor for symptom in symptoms}
    return actors.pop() if len(actors) == 1 else _family(symptoms[0])


def _wordings(symptoms: list[Symptom]) -> Iterator[tuple[str, str]]:
    first, subject = symptoms[0], _subject(symptoms)
    if subject not in ("", "shell"):
        yield f"{subject} fails: {first.what}", "words"
    elif subject:
        yield f"a shell command fails: {first.what}", "words"
    yield first.what, "words"
    if longest := max(first.message.split(BLANK), key=len).strip(" :,.()[]"):
        yield longest, "exact"
