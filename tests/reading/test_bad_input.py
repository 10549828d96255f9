import gzip
import io
import json
import random
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import truerun
from truerun.formats import fields, json_stream, limits, zstd

from support.cli import run_cli

GOOD = '{"task": "é", "passed": true}\n'


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "the file is empty"),
        (b"[]", "no runs"),
        (b'{"task": "a", "passed": true,}', "line 1: not valid JSON"),
        (b'{"task": "\xc3', "the last line is cut off"),
        (b"just some words", "not a format that truerun knows"),
        (b'{"task": "a", "passed": tru}\n', "bad, line 1: not valid JSON"),
        (b'[\n {\n  "task": "a",\n  "passed": tru\n }\n]', "bad, line 4: not valid JSON"),
        (b'{"task": "a", "passed": "maybe"}\n', 'bad, line 1: "passed" is "maybe"'),
        (b'{"task": "a", "messages": "hello"}\n', '"messages" is "hello". Use a list'),
        (b'{"messages": [{"content": "hi"}]}\n', 'message 1 has no "role"'),
        (b'{"truerun": 2, "task": "a"}\n', "Upgrade truerun"),
        (GOOD.encode("cp1252"), "not UTF-8"),
        (gzip.compress(GOOD.encode(), mtime=0)[:-12], "damaged or cut off"),
        (zstd.compress(GOOD.encode())[:-4], "damaged or cut off"),
        (b'{"task": ' + b"[" * 100_000 + b"\n", "nested too deeply"),
        (b"PK\x03\x04" + b"\0" * 26 + b"_journal/start.json", "damaged or cut off"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_input_gets_status_2_and_its_cause(cli, content, message):
    Path("bad").write_bytes(content)
    result = cli("check", "bad", "--json")
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


def test_no_runs_is_never_a_pass(cli):
    Path("empty").mkdir()
    assert [cli("check", path, "--allow-inconclusive").exit_code for path in ("empty", "absent", "*.jsonl")] == [
        2,
        2,
        2,
    ]


@pytest.mark.parametrize("command", ["check", "runs", "reliability", "audit"])
@pytest.mark.parametrize("name", ["broken.jsonl", "broken.json"])
def test_one_bad_file_in_a_folder_makes_the_result_incomplete(cli, command, name):
    Path("good.jsonl").write_text(GOOD, encoding="utf-8")
    Path(name).write_text("oops")
    Path("README.md").write_text("# Runs")
    result = cli(command, ".", "--json")
    assert (result.exit_code, result.json["input"]["complete"], result.json["input"]["skipped"]) == (
        3,
        False,
        ["README.md"],
    )
    assert name in result.stderr


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (GOOD * 2 + '{"task": "b", "pas', "line 3: the last line is cut off"),
        (GOOD + "{oops\n" + GOOD, "line 2: not valid JSON"),
        ('d": true}\n' + GOOD * 2, "line 1: not valid JSON"),
        (GOOD + "42\n" + GOOD, "line 2: expected a run"),
    ],
)
def test_a_bad_line_is_reported_and_the_rest_is_read(cli, text, message):
    Path("live.jsonl").write_text(text, encoding="utf-8")
    result = cli("runs", "live.jsonl", "--json")
    assert (result.exit_code, result.json["runs"]) == (3, 2)
    assert message in result.stderr


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be"])
@pytest.mark.parametrize("text", [GOOD * 2, f"\n{GOOD}\n\n{GOOD}".replace("\n", "\r\n"), f"[\n{GOOD},\n{GOOD}]"])
def test_json_as_windows_saves_it(text, encoding):
    Path("runs.json").write_bytes(text.encode(encoding))
    runs = truerun.read("runs.json")
    assert ([run.task for run in runs], runs.problems) == (["é", "é"], [])


def test_nan_and_half_a_surrogate_pair_are_tolerated(cli):
    Path("r.jsonl").write_text(
        '{"passed": true, "score": NaN, "messages": [{"role": "assistant", "content": "\\ud83d!"}]}'
    )
    assert cli("check", "r.jsonl", "--html", "r.html").exit_code == 0


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b'{"task": "' + b"x" * 3_000_000 + b'"}\n', "this line is larger than the limit of 1 MB"),
        (b'[{"task": "' + b"x" * 3_000_000 + b'"}]', "this record is larger than the limit of 1 MB"),
        (gzip.compress(b"[" + b" " * 30_000_000), "decompressed, the file is larger than the limit"),
    ],
    ids=["line", "record", "expansion"],
)
def test_limits(cli, monkeypatch, content, message):
    monkeypatch.setattr(limits, "MAX_RECORD_BYTES", limits.MEGABYTE)
    Path("big").write_bytes(content)
    result = cli("runs", "big")
    assert result.exit_code == 2
    assert message in result.stderr


json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(max_size=8),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["role", "content", "name", "x"]), inner, max_size=3)
    ),
    max_leaves=8,
)


@given(st.lists(json_values, max_size=5), st.sampled_from([None, 1]), st.integers(1, 9))
def test_streaming_an_array_agrees_with_json_at_any_chunk_size(items, indent, chunk):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(json_stream, "_CHUNK", chunk)
        records = json_stream.document_records(io.StringIO(json.dumps(items, indent=indent)))
        assert [record.value for record in records] == items


@given(
    st.lists(
        st.dictionaries(
            st.sampled_from([*fields.SPELLINGS, "metadata", "usage", "tools", "reference"]), json_values, max_size=3
        ),
        max_size=3,
    )
)
def test_no_value_in_any_field_gives_a_traceback(records):
    Path("odd.jsonl").write_text(GOOD + "\n".join(map(json.dumps, records)), encoding="utf-8")
    assert run_cli("check", "odd.jsonl", "--json", "--no-cache").exit_code in (0, 1, 3)


@pytest.mark.parametrize(
    "file",
    [
        "inspect/mock_zstd_epochs_errors.eval",
        "inspect/log_streaming.eval",
        "anthropic/parallel_calls.json",
        "openai-chat/two_turns.json",
    ],
)
def test_damaged_bytes_never_give_a_traceback(data, cli, file):
    original, chance = (data / "formats" / file).read_bytes(), random.Random(0)
    for _ in range(60):
        damaged = bytearray(original)
        for _ in range(chance.randrange(1, 6)):
            damaged[-chance.randrange(1, min(len(damaged), chance.choice([1500, 10**6])))] = chance.randrange(256)
        Path("damaged").write_bytes(damaged)
        assert cli("runs", "damaged", "--json").exit_code in (0, 2, 3)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_only_a_line_feed_ends_a_line(encoding):
    Path("r.jsonl").write_bytes((GOOD + GOOD.replace("é", "a\u2028b\x85c")).encode(encoding))
    assert [run.task for run in truerun.read("r.jsonl")] == ["é", "a\u2028b\x85c"]


def test_a_session_in_a_cut_off_archive_keeps_its_beginning():
    said = {"type": "user", "parentUuid": None, "message": {"content": "x" * 1000}}
    Path("s.jsonl.gz").write_bytes(gzip.compress((json.dumps(said) + "\n").encode() * 300, 0)[:200_000])
    runs = truerun.read("s.jsonl.gz")
    assert 100 < sum(len(run.messages) for run in runs) < 300
    assert "cut off" in runs.problems[0].cause


@pytest.mark.parametrize(
    ("name", "text", "message"), [("r.json", "```json\n[\n]", 'it opens with "```json"'), ("r.csv", "", "is empty")]
)
def test_a_file_in_a_folder_that_is_not_what_its_name_says(cli, name, text, message):
    Path(name).write_text(text)
    assert message in cli("runs", ".").stderr


def test_showing_and_converting_at_once_is_refused(cli):
    Path("r.jsonl").write_text(GOOD, encoding="utf-8")
    assert cli("runs", "r.jsonl", "--show", "1", "-o", "out.jsonl").exit_code == 2
