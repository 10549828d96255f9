import gzip
import json
from pathlib import Path

import numpy as np
import pytest
import statsmodels.api as sm
from msgspec.structs import replace

from truerun.judges import Score, bias, read_scores
from truerun.judges.families import family_of
from truerun.stats.regression import regress

BEST = ["GPT-4", "Llama3-70B", "Llama-70B", "Mistral-7B"]


def panel(
    extra=lambda score: 0,
    judges=("gpt-5", "claude-opus-4", "gemini-3"),
    authors=("gpt-5", "gpt-4o", "claude-3", "qwen3"),
):
    random, scores = np.random.default_rng(0), []
    for task in range(80):
        for rank, author in enumerate(authors):
            quality, length = 70 - 10 * rank + random.normal(0, 8), 2 ** random.uniform(6, 10)
            for judge in judges:
                known = {"human": quality, "length": length, "position": random.integers(1, 3)}
                score = Score(output=f"{task}{author}", task=str(task), author=author, judge=judge, score=0, **known)
                scores.append(replace(score, score=quality + random.normal(0, 5) + extra(score)))
    return scores


@pytest.mark.parametrize("weak", [[], ["Llama-7B", "Llama3-8B", "JudgeLM", "Llama-13B", "Gemma-2B"]])
def test_triviaqa_gives_back_a_planted_bias_and_no_other(data, weak):
    scores = read_scores(data / "judges/triviaqa-judging-judges/verdicts.csv", judges=BEST + weak)
    planted = [
        replace(row, score=row.score + 0.1) if row.judge == "Mistral-7B" and "mistral" in row.author else row
        for row in scores
        if row.score is not None
    ]
    effects = bias(planted).effects
    assert [effect.flagged for effect in effects[:4]] == [False, False, False, True]
    assert effects[3].points.value == pytest.approx(10, abs=3)
    assert (round(effects[0].raw_points, 1), abs(effects[0].points.value) < 3) == (23.7, True)


def test_llmbar_matches_its_published_figures(data):
    folder = data / "judges/llmbar"
    published = json.loads(gzip.decompress((folder / "published_statistics.json.gz").read_bytes()))
    found = {
        each.judge: each for each in bias(read_scores(folder / "verdicts.csv.gz", by=["subset", "prompt"])).pairwise
    }
    assert len(found) == len(published) == 120
    for cell, figures in published.items():
        subset, judge, prompt = cell.split("/")
        accuracy = found[f"{judge} / {subset} / {prompt}"].accuracy_of_all
        assert 100 * accuracy == pytest.approx(float(figures["correct_average"].rstrip("%")))
    example = found["GPT-4 / Natural / Vanilla"]
    assert (example.accuracy.value, example.same_in_both_orders.value) == pytest.approx((0.955, 0.95))
    assert (example.position_flagged, found["Falcon / Natural / Vanilla"].position_flagged) == (False, True)


def test_a_fair_panel_passes():
    assert bias(panel()).verdict == "pass"


def test_self_preference_is_told_from_family_bias():
    effect = bias(panel(lambda score: 10 * (score.judge == score.author))).effects[0]
    assert (effect.self_flagged, effect.self_points.value) == (True, pytest.approx(10, abs=2))
    siblings = bias(panel(lambda score: 10 * ((score.judge, score.author) == ("gpt-5", "gpt-4o")))).effects[0]
    assert (siblings.flagged, siblings.self_flagged) == (True, False)


@pytest.mark.parametrize(
    ("kind", "extra"),
    [("position", lambda s: 6 * (s.position == 1)), ("length", lambda s: 6 * np.log2(s.length / 256))],
)
def test_position_and_length_bias_are_found(kind, extra):
    result = bias(panel(lambda score: extra(score) * (score.judge == "gemini-3")))
    (flagged,) = [each for each in result.leanings if each.flagged]
    assert (flagged.judge, flagged.kind, flagged.points.value) == ("gemini-3", kind, pytest.approx(6, abs=1.5))


@pytest.mark.parametrize(
    "layout",
    [
        {"judges": ["gpt-5"]},
        {"judges": ["gpt-5", "gpt-4o"]},
        {"authors": ["qwen3", "phi-4"]},
        {"judges": ["gpt-5", "claude-3"], "authors": ["gpt-5", "claude-3"]},
    ],
)
def test_an_effect_that_the_data_cannot_identify_is_unknown(layout):
    result = bias(panel(**layout))
    assert result.verdict == "inconclusive"
    assert all(effect.points is None and "Cannot be identified" in effect.note for effect in result.effects)


def test_families_can_be_overridden_on_a_five_point_scale(cli):
    scores = panel(lambda s: 10 * (s.judge == "house" and s.author == "qwen3"), judges=("gpt-5", "gemini-3", "house"))
    rows = [f"{s.output},{s.task},{s.author},{s.judge},{max(1, 1 + s.score / 25):.4f}" for s in scores]
    Path("s.csv").write_text("\n".join(["output,task,author,judge,score", *rows]))
    assert cli("judge", "bias", "s.csv", "--json").json["effects"][2]["points"] is None
    result = cli("judge", "bias", "s.csv", "--family", "house=qwen", "--json", "--html", "page.html")
    effect = result.json["effects"][2]
    assert (result.exit_code, effect["flagged"], effect["points"]["value"]) == (1, True, pytest.approx(10, abs=2))


@pytest.mark.parametrize(
    ("name", "family"),
    [
        ("openai/o3-mini", "gpt"),
        ("ChatGPT-0301", "gpt"),
        ("us.anthropic.claude-sonnet-4-5", "claude"),
        ("Meta-Llama-3.1-8B", "llama"),
        ("Mixtral-8x7B", "mistral"),
        ("DeepSeek-R1-Distill-Llama-70B", "deepseek"),
        ("dolphin-2.9", "dolphin"),
    ],
)
def test_families_come_from_names(name, family):
    assert family_of(name) == family


def test_the_regression_matches_statsmodels():
    random, rows = np.random.default_rng(0), np.arange(300)
    terms, outcome = random.normal(size=(300, 2)), random.normal(size=300)
    ours = regress(outcome, terms, groups=rows // 3, clusters=rows // 6)
    design = np.hstack([terms, np.eye(100)[rows // 3]])
    theirs = sm.OLS(outcome, design).fit(cov_type="cluster", cov_kwds={"groups": rows // 6, "use_correction": False})
    assert ours.values == pytest.approx(theirs.params[:2])
    assert ours.errors == pytest.approx(theirs.bse[:2] * (50 / 49) ** 0.5)


def test_judges_columns_can_be_globbed(cli):
    Path("s.csv").write_text("task,model,human,gpt-5,claude-4\n1,qwen3,1,1,0\n")
    assert [score.judge for score in read_scores("s.csv", judges=["*"])] == ["gpt-5", "claude-4"]
    assert "--judge" in cli("judge", "bias", "s.csv").stderr
