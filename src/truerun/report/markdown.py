"""A check as a pull request's comment."""

from collections.abc import Iterable

from truerun.checking import CheckResult
from truerun.report.reliability import caveats, figure_table
from truerun.report.runs import describe_counts, input_remarks
from truerun.report.terminal import cite
from truerun.text.escaping import counted, displayable, markdown_text

# A comment on GitHub holds 65,536 characters.
_MOST_ROWS = 30


def check_markdown(result: CheckResult, *, show_secrets: bool = False) -> str:
    def text(value: object) -> str:
        shown = "n/a" if value is None else str(value)
        return markdown_text(displayable(shown, show_secrets=show_secrets))

    def row(cells: Iterable[object]) -> str:
        return f"| {' | '.join(map(text, cells))} |"

    def listed(title: str, items: list[str]) -> list[str]:
        more = [f"- and {len(items) - _MOST_ROWS:,} more"] * (len(items) > _MOST_ROWS)
        return [f"### {title}", "\n".join([f"- {item}" for item in items[:_MOST_ROWS]] + more)] if items else []

    blocks = [f"## truerun: {result.verdict}", text(result.reason), text(describe_counts(result.runs))]
    notes = [*result.input.problems, *input_remarks(result.runs, result.input)]
    if result.reliability:
        headers, rows = figure_table([*result.reliability.groups, *result.reliability.slices][:_MOST_ROWS])
        blocks.append("\n".join([row(headers), "|" + " --- |" * len(headers), *map(row, rows)]))
        notes += [f"{group.label}: {remark}." for group in result.reliability.groups if (remark := caveats(group))]
    blocks += listed("Thresholds", [f"**{each.verdict}**: {text(each.message)}" for each in result.thresholds])
    blocks += listed(
        "Findings",
        [
            f"**{finding.severity}** `{finding.kind}`{' (known)' * finding.known}: {text(finding.message)}"
            + (f" See {text(cite(finding.evidence[:3]))}." if finding.evidence else "")
            + f" *Next:* {text(finding.next_step)}"
            for finding in result.findings
        ],
    )
    forks = [f"{counted(group.tasks, 'task')}: {text(group.decision)}" for group in (result.forks or [])[:5]]
    blocks += listed("What decides flaky tasks", forks)
    notes += [f"{name} was not run: it {needs}." for name, needs in result.not_run.items()]
    blocks += listed("Notes", [text(note) for note in notes])
    return "\n\n".join(blocks) + "\n"
