import gzip
import json
from pathlib import Path

import pytest

from truerun.judges import Review, findings, read_reviews


def test_the_code_review_benchmark_is_reproduced(data):
    folder = data / "judges/code-review-martian"
    published = json.loads(gzip.decompress((folder / "published_overall_metrics.json.gz").read_bytes()))
    compared = 0
    for judge, tools in published.items():
        for found in findings(read_reviews(folder / f"evaluations_{judge}.json.gz")).reviewers:
            ours = found.recall.caught, found.unmatched, found.recall.total - found.recall.caught
            assert ours == tuple(tools[found.name][key] for key in ("tp", "fp", "fn"))
            rates = [round(100 * rate.value, 1) for rate in (found.precision, found.recall.rate)]
            assert rates == [tools[found.name][key] for key in ("precision", "recall")]
            compared += 1
    assert compared == 24
    result = findings(read_reviews(next(folder.glob("evaluations_*opus*"))), severe=["Critical"])
    critical = {each.name: (each.raised, each.severe_recall.caught) for each in result.reviewers}
    assert [critical[name] for name in ("coderabbit", "greptile", "kg")] == [(228, 4), (141, 8), (48, 5)]
    assert result.verdict == "inconclusive"  # nine defects cannot rank tools


@pytest.mark.parametrize(("rewards", "status"), [(("", ""), 1), ((1, 5), 0)])
def test_a_reward_that_prefers_noise_is_reported(cli, rewards, status):
    rows = ["reviewer,task,defect,severity,reward"]
    for task in range(20):
        rows += [f"noisy,{task},,,{rewards[0]}"] * 4 + [
            f"noisy,{task},todo,low,",
            f"keen,{task},ack,{'Critical.' if task else 'critical'},{rewards[1]}",
        ]
    Path("r.csv").write_text("\n".join(rows))
    result = cli("judge", "findings", "r.csv", "--json", "--html", "page.html")
    assert result.exit_code == status
    assert [each["details"]["above"] for each in result.json["findings"]] == ["noisy"] * status
    recalls = {each["name"]: each["by_severity"]["critical"] for each in result.json["reviewers"]}
    assert [(recalls[name]["caught"], recalls[name]["total"]) for name in ("noisy", "keen")] == [(0, 20), (20, 20)]


@pytest.mark.parametrize(
    ("volume", "catches", "warned"),
    [
        (lambda t: 2 + t // 10, lambda t: t % 2, True),
        (lambda t: 2 + t // 10, lambda t: t % 10 < t // 10, False),
        (lambda t: 2 + t % 3, lambda t: t % 2, False),
    ],
)
def test_volume_that_rises_alone_is_reported(volume, catches, warned):
    reviews = [
        Review(reviewer="a", task=str(t), time=t, raised=volume(t), **{"caught" if catches(t) else "missed": ["high"]})
        for t in range(100)
    ]
    assert [(each.kind, each.severity) for each in findings(reviews).findings] == [
        ("volume-without-recall", "high")
    ] * warned


@pytest.mark.parametrize(
    ("table", "said"),
    [
        ("reviewer,task,severity\na,1,high", "misses cannot be counted"),
        ("reviewer,task,severity,found,date\na,1,high,yes,01/02/2026", "2026-03-31"),
        ("reviewer,task,severity,found\na,1,red,yes", "--severe"),
    ],
)
def test_an_unclear_table_is_refused(cli, table, said):
    Path("r.csv").write_text(table)
    result = cli("judge", "findings", "r.csv")
    assert (result.exit_code, said in result.stderr) == (2, True)


def test_one_reviewer_at_one_time_is_not_cleared():
    assert findings([Review(reviewer="a", task="1", missed=["high"])]).verdict == "inconclusive"


def test_a_reviewer_spelt_in_two_ways_is_one_reviewer():
    Path("r.csv").write_text("reviewer,task,severity,found\nann,1,high,yes\nAnn,1,high,no\nann.,1,low,no\n")
    assert [(each.reviewer, each.missed) for each in read_reviews("r.csv")] == [("ann", ["high", "low"])]
