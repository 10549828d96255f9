import csv
import io
from pathlib import Path

import msgspec
import openpyxl
import pytest

from truerun import TruerunError, Verdict
from truerun.grading import Criterion, Design, Desk, Grade, Settlement, Studies, sheets, work_of_file, work_of_run
from truerun.grading.blinding import Blindfold
from truerun.store import Store
from truerun.store.errors import ConflictError, NotFoundError

from support.server import database_url, on_both_databases
from support.studies import REPORT, pdf, run

DESIGN = Design(question="Why did churn rise?", rubric=[Criterion("rigour", "Claims follow from data.")])


@pytest.fixture
def backend():
    return "sqlite"


@pytest.fixture
def store(backend):
    store = Store(database_url(backend))
    yield store
    store.close()


def study_of(store, works, graders=("dana", "lee")):
    studies = Studies(store)
    study = studies.create(DESIGN).id
    studies.invite(study, graders[0])
    studies.add(study, works)
    for name in graders[1:]:
        studies.invite(study, name)
    return studies, study


def note(text, system, **more):
    return work_of_file("note.md", text.encode(), system=system, **more)


def grade(advances=True, rigour=4, reason="Sound.", **more):
    return Grade(advances=advances, scores={"rigour": rigour}, reason=reason, **more)


def grade_all(store, study, grader, of_text):
    desk = Desk(store, grader)
    desk.grade_many(study, {each.id: of_text(each.text) for each in desk.assignments(study)})


@on_both_databases
def test_a_grader_sees_no_author_and_no_other_marks(store):
    works = [
        work_of_file("zebulon.md", REPORT.encode(), system="Zebulon", task="zebulon's task"),
        work_of_file("quillfeather.pdf", pdf("Prices drove churn."), system="Quillfeather", baseline=True),
        work_of_file("signed.pdf", pdf("A report by Quillfeather"), system="Quillfeather", baseline=True),
        work_of_file("a.py", b'# Author: Ada King\n__author__ = "Ada King"\nzebulon_fit()', system="Zebulon"),
        work_of_run(run(1)),
    ]
    _, study = study_of(store, works)
    grade_all(store, study, "lee", lambda _: grade(reason="Lee's own words"))
    desk = Desk(store, "dana")
    shown = desk.assignments(study)
    files = [desk.file(each.id) for each in shown if each.file]
    seen = (
        msgspec.json.encode([desk.queues(), shown]) + sheets.blind_sheet(desk, study) + repr(files).encode()
    ).lower()
    for secret in "zebulon quillfeather claude anthropic toolu_ zed ada lee's baseline run-1 signed".split():
        assert f"{secret}".encode() not in seen, secret
    assert len(files) == 1 and b"prices drove churn" in seen and b"three cohorts" in seen and b"a report by" in seen


def test_each_grader_has_an_order_of_their_own(store):
    _, study = study_of(store, [note(f"Work {n}", "one") for n in range(30)])
    dana, lee = ([each.text for each in Desk(store, name).assignments(study)] for name in ("dana", "lee"))
    assert sorted(dana) == sorted(lee) and dana != lee and dana != [f"Work {n}" for n in range(30)]
    assert dana == [each.text for each in Desk(store, "dana").assignments(study)]


def test_another_graders_assignment_does_not_exist(store):
    _, study = study_of(store, [note("Work", "one")])
    other, desk = Desk(store, "lee").assignments(study)[0].id, Desk(store, "dana")
    for attempt in (
        desk.assignment,
        desk.file,
        lambda key: desk.grade(key, grade()),
        lambda key: desk.save_draft(key, grade()),
    ):
        with pytest.raises(NotFoundError):
            attempt(other)
    with pytest.raises(TruerunError, match="not one of this grader's"):
        desk.grade_many(study, {other: grade()})


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        (grade(reason="  "), "needs a reason"),
        (grade(advances=None), "needs a yes or a no"),
        (grade(rigour=6), "Give 1 to 5"),
        (Grade(advances=True, reason="x"), '"rigour" has no score'),
        (Grade(advances=True, reason="x", scores={"rigor": 3}), 'Did you mean "rigour"'),
        (grade(passage="four cohorts"), "not in the submission"),
    ],
)
def test_a_bad_grade_is_refused_and_the_draft_stays(store, given, cause):
    _, study = study_of(store, [note(REPORT, "Zebulon")])
    desk = Desk(store, "dana")
    key = desk.assignments(study)[0].id
    desk.save_draft(key, Grade(reason="Half a thought"))
    with pytest.raises(TruerunError, match=cause):
        desk.grade(key, given)
    assert desk.assignment(key).draft.reason == "Half a thought"
    desk.grade(key, grade(passage="I looked at three cohorts, and\nbefore\t3.1%"))
    assert desk.assignment(key).draft is None


@on_both_databases
def test_results_disagreements_and_settling(store):
    works = [
        note(f"{kind} {n}", name, task=f"t{n}", baseline=kind == "good")
        for n in range(8)
        for kind, name in (("good", "people"), ("weak", "bot"))
    ]
    studies, study = study_of(store, works)
    assert studies.results(study).verdict is Verdict.INCONCLUSIVE
    grade_all(store, study, "dana", lambda text: grade("good" in text, 5 if "good" in text else 1))
    grade_all(store, study, "lee", lambda text: grade("good" in text or text == "weak 0", 5 if "good" in text else 2))
    before = studies.results(study)
    people, bot = before.systems
    assert (people.advances.value, bot.advances.value, bot.scores["rigour"].value) == (1, 1 / 16, 1.5)
    assert bot.against_baseline.high < 0 and before.passing == [] and "Nothing passes yet" in before.headline
    assert before.agreement[0].alpha.value == pytest.approx(1 - 31 * 2 / (2 * 17 * 15))
    (disputed,) = before.disagreements
    studies.settle(study, disputed.id, Settlement(advances=False, reason="It leaks.", by="owner"))
    after = studies.results(study)
    assert (after.disagreements, after.systems[1].advances.value, after.verdict) == ([], 0, Verdict.FAIL)
    assert after.agreement == before.agreement


@pytest.mark.parametrize(
    "attempt",
    [
        lambda studies, study, desk, key: studies.create(Design(question="Why?", pass_share=2)),
        lambda studies, study, desk, key: studies.create(Design(question="Why?", rubric=[Criterion("a", low=-2)])),
        lambda studies, study, desk, key: studies.create(Design(question="Caf\udce9?")),
        lambda studies, study, desk, key: desk.grade(key, grade(rigour=3.5)),
        lambda studies, study, desk, key: desk.grade(key, grade(advances="yes")),
        lambda studies, study, desk, key: desk.save_draft(key, Grade(reason="x" * 20_001)),
        lambda studies, study, desk, key: studies.settle(
            study, studies.submissions(study)[0].id, Settlement(advances=True, reason="x" * 20_001)
        ),
    ],
)
def test_nothing_is_stored_that_could_not_be_read_back(store, attempt):
    studies, study = study_of(store, [note("Work", "one")])
    desk = Desk(store, "dana")
    key = desk.assignments(study)[0].id
    with pytest.raises(TruerunError):
        attempt(studies, study, desk, key)
    assert len(studies.all()) == 1 and studies.results(study).systems[0].submissions == 0
    assert desk.assignment(key).draft is None


def test_a_system_is_a_baseline_or_is_not(store):
    studies, study = study_of(store, [note("Work", "analysts")])
    with pytest.raises(ConflictError, match='"analysts" cannot be both'):
        studies.add(study, [note("Work", "analysts", baseline=True)])


def test_a_grader_is_one_person_in_any_case(store):
    studies, study = study_of(store, [note("Work", "one")])
    assert studies.invite(study, " Dana") == "dana" and list(studies.get(study).graders) == ["dana", "lee"]


def test_a_crash_and_a_makefile_are_shown_as_they_are():
    assert work_of_run(msgspec.structs.replace(run(1), error="Timed out.")).steps[-1].text == "Timed out."
    assert work_of_file("Makefile", b"# build\nall:", system="one").about.kind == "code"


def test_many_tries_at_one_task_count_once(store):
    works = [
        note(f"try {n}", name, task=task or f"t{n}")
        for n in range(8)
        for name, task in (("broad", None), ("narrow", "t0"))
    ]
    studies, study = study_of(store, works, ["dana"])
    grade_all(store, study, "dana", lambda _: grade())
    assert studies.results(study).passing == ["broad"]


def test_repeats_and_closing(store):
    studies, study = study_of(store, [note("Work", "one")])
    assert studies.add(study, [note("Work", "one"), note("Work", "two")]).repeats == 1
    studies.close(study)
    with pytest.raises(ConflictError):
        grade_all(store, study, "dana", lambda _: grade())


@pytest.mark.parametrize("data", [b"", b"%PDF-1.7 cut off", b"PK\3\4word", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"])
def test_a_file_that_cannot_be_graded_says_so(data):
    with pytest.raises(TruerunError, match=r"^thing\.bin: "):
        work_of_file("thing.bin", data, system="one")


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_line_endings_make_no_difference(ending):
    assert note(REPORT.replace("\n", ending), "one").steps[0].text == REPORT.split("---\n", 2)[2]


def filled(store, study, **cells):
    rows = list(csv.reader(io.StringIO(sheets.blind_sheet(Desk(store, "dana"), study).decode("utf-8-sig"))))
    top = next(number for number, row in enumerate(rows) if row[:1] == ["assignment"])
    for row in rows[top + 1 :]:
        for name, value in ({"rigour": 4, "advances": "Yes", "reason": "=très clair"} | cells).items():
            row[rows[top].index(name)] = value
    return rows


def save_csv(rows, encoding="utf-8", separator=","):
    with Path("back").open("w", encoding=encoding, newline="") as file:
        csv.writer(file, delimiter=separator).writerows(rows)


@pytest.mark.parametrize("saved_as", [("utf-8-sig", ","), ("cp1252", ";"), ("utf-16", "\t"), "xlsx"])
def test_a_sheet_goes_out_and_comes_back(store, saved_as):
    studies, study = study_of(store, [note("=cmd()\n" + "long, " * 12_000, "one"), note("Short", "two")])
    rows = filled(store, study, reason="'=très clair")
    assert not any(str(cell).startswith("=") or len(str(cell)) > 32_767 for row in rows for cell in row)
    if saved_as == "xlsx":
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        book.save("back")
    else:
        save_csv(rows, *saved_as)
    assert sheets.import_sheet(Desk(store, "dana"), study, "back") == 2
    assert [each.grades for each in studies.submissions(study)] == [{"dana": grade(reason="=très clair")}] * 2


@pytest.mark.parametrize(
    ("column", "value", "cause"),
    [
        (3, "9", "Give 1 to 5"),
        (3, "3.5", "rigour"),
        (4, "maybe", "maybe"),
        (5, "", "needs a reason"),
        (0, "g-1", '"g-1" is not one of'),
    ],
)
def test_one_bad_row_stores_nothing(store, column, value, cause):
    studies, study = study_of(store, [note("One", "one"), note("Two", "two")])
    rows = filled(store, study)
    rows[-1][column] = value
    save_csv(rows)
    with pytest.raises(TruerunError, match=f"row {len(rows)}: .*{cause}"):
        sheets.import_sheet(Desk(store, "dana"), study, "back")
    assert not any(each.grades for each in studies.submissions(study))


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("ada_king, AdaKing and ADA KING's", "(hidden), (hidden) and (hidden)'s"),
        ("myZebulonBot, zebulon-v2.1.", "my(hidden)Bot, (hidden)."),
        ('{"text": "Hi\\nzebulon"}', '{"text": "Hi\\n(hidden)"}'),
        ("I am Claude Opus 4.5. Hello.", "I am (hidden). Hello."),
        ("**Authors:** Grace Hopper\n * @author Grace", "**Authors: (hidden)\n * @author (hidden)"),
        ('author = "Grace"\nauthors = Grace, Ada', "author = (hidden)\nauthors = (hidden)"),
        *((code, code) for code in ("author = rows[0]", "  author: str", "author == x", "Prepared by heating it.")),
        ("I am kestrel-7b, or o3 from OpenAI.", "I am (hidden), or (hidden) from (hidden)."),
        ("A human authority made zebulonic plans.", "A human authority made zebulonic plans."),
    ],
)
def test_names_are_hidden_however_they_are_spelt(text, shown):
    everyone = [
        note("x", name).about for name in ("Ada King", "Zebulon", "human", "A", "claude-x", "acme/kestrel-7b", "o3")
    ]
    assert Blindfold(DESIGN, everyone).hide(text) == shown


def test_the_owners_own_words_are_blinded_too(store):
    studies = Studies(store)
    study = studies.create(Design(question="Is Zebulon any good?")).id
    studies.add(study, [note("Work", "Zebulon")])
    studies.invite(study, "dana")
    assert b"Zebulon" not in msgspec.json.encode(Desk(store, "dana").queues())
