"""Spans that texts start with, from a file."""

import csv
import json

import pytest

from annotation.rounds.amendments import add_system
from annotation.rounds.drafting import edit_draft
from annotation.rounds.lifecycle import close_round
from annotation.rounds.models import Assignment, Judgment, Round
from annotation.rounds.prefills import prefilled
from annotation.rounds.spans import PrefillRecord, prefill_records
from metaphorum.corpora.models import Item
from metaphorum.corpora.writing import writing_to
from metaphorum.tables.marks import Span, read_spans
from tests.workbench.pages import submission_key

ERRORS = {"name": "errors", "type": "spans", "prompt": "Mark.", "categories": ["fact", "style"]}
TEXTS = {"first": ["A red cat sat.", "Same text."], "second": ["😀 A dog ran.", "Same text."]}
ROWS = [
    ("item", "system", "start", "end", "category"),
    ("1", "first", 2, 5, "fact"),
    ("1", "first", "6.0", "9.0", "Style"),
    ("1", "first", 10, 13, ""),
    ("1", "second", "", "", ""),
    ("2", "first", 0, 4, "fact"),
    ("2", "second", 0, 4, "fact"),
    ("2", "other", 0, 2, "fact"),
]
PAGE, API = "/p/study/rounds/pilot/", "/api/v1/projects/study/rounds/pilot/"


@pytest.fixture
def draft(make_dataset, make_round):
    return make_round(dataset=make_dataset(2, TEXTS), questions=[ERRORS], launch=False)


@pytest.fixture
def prefill(cli, tmp_path):
    def with_rows(rows, **options):
        with (tmp_path / "spans.csv").open("w", newline="") as stream:
            csv.writer(stream).writerows(rows)
        return cli("round", "prefill", "study/pilot", "spans.csv", **options).stderr

    return with_rows


def work(client, link, answer):
    """Answers every task through the API, and returns what each text started with."""
    headers, started = {"Authorization": f"Bearer {link.split('/')[-2]}"}, {}
    task = client.get("/api/v1/work/task/", headers=headers).json()["task"]
    while task:
        started[task["text"]] = task["prefilled"]
        body = {"submission": task["submission"], "answers": {"errors": answer(task)}}
        sent = client.post("/api/v1/work/answers/", body, "application/json", headers=headers)
        task = sent.json()["task"]
    return started


def test_annotators_start_from_a_files_spans_and_their_changes_are_counted(
    draft, prefill, cli, client, link_to, exported, client_of, manager
):
    said = prefill(ROWS)
    assert "Pre-filled 3 of 3 texts. Spans: 4." in said and "other items or systems: 1" in said
    cli("round", "launch", "study/pilot")
    draft.refresh_from_db()
    mine = {
        "A red cat sat.": [[2, 5, "fact"], [6, 9, "fact"], [0, 1, "style"]],
        "😀 A dog ran.": [],
    }
    started = work(
        client, link_to(draft), lambda t: mine.get(t["text"], t["prefilled"].get("errors"))
    )
    assert started["😀 A dog ran."] == {}
    assert started["Same text."] == {"errors": [[0, 4, "fact", "", ""]]}
    assert [span[:2] for span in started["A red cat sat."]["errors"]] == [[2, 5], [6, 9], [10, 13]]
    counts = {"untouched": 2, "kept": 2, "changed": 1, "removed": 1, "added": 1}
    record = PrefillRecord(("spans.csv",), texts=3, answers=3, **counts)
    assert prefill_records(draft) == {"errors": record}
    fates = [row[1:] for row in exported("output start prefilled") if "red" in row[0]]
    assert fates == [("0", ""), ("2", "kept"), ("6", "changed")]
    assert (
        "kept 2, changed 1, removed 1 and added 1" in client_of(manager).get(f"{PAGE}spans/").text
    )


def test_the_page_and_the_preview_hold_them_without_naming_their_source(
    draft, prefill, cli, client, client_of, manager, link_to
):
    prefill([ROWS[0], *((item, system, 0, 1, "fact") for item in "12" for system in TEXTS)])
    value = 'name="q_errors-spans" value="[[0, 1, &quot;fact&quot;'
    assert value in client_of(manager).get(f"{PAGE}preview/?step=0").text
    assert "is pre-filled from spans.csv. Texts: 3." in client_of(manager).get(PAGE).text
    cli("round", "launch", "study/pilot")
    draft.refresh_from_db()
    page = client.get(link_to(draft)).text
    assert value in page and "spans.csv" not in page


@pytest.mark.parametrize(
    ("rows", "fault"),
    [
        ([ROWS[0], ("1", "first", 2, 50, "fact")], "the text has 14 code points"),
        ([ROWS[0], ("1", "first", 5, 2, "fact")], "start the smaller one"),
        ([ROWS[0], ("1", "first", 2, 5, "taste")], "“taste” is no answer"),
        ([ROWS[0], ("7", "first", 2, 5, "fact")], "No row of spans.csv"),
        ([("item", "start", "end"), ("1", 2, 5)], "several texts"),
        ([(*ROWS[0], "output"), (*ROWS[1], "A  red cat sat.")], "offsets would be wrong"),
        ([("item", "from", "to"), ("1", 2, 5)], "start"),
    ],
)
def test_a_file_that_does_not_fit_is_refused_and_changes_nothing(draft, prefill, rows, fault):
    prefill(ROWS)
    assert fault in prefill(rows, ok=False)
    assert draft.prefills.count() == 3


def test_another_rounds_export_gives_its_majoritys_spans(draft, make_round, mark, cli):
    earlier = make_round(name="earlier", dataset=draft.dataset, questions=[ERRORS])
    for end in (3, 4, 5):
        mark(earlier, lambda text, end=end: [[2, end, "fact"]])
    cli("export", "spans", "study/earlier", "--output", "earlier.csv")
    assert "majority" in cli("round", "prefill", "study/pilot", "earlier.csv").stderr
    assert [row.value for row in draft.prefills.all()] == ['[[2,4,"fact"]]'] * 3


def test_after_launch_only_new_unseen_texts_are_prefilled(draft, prefill, cli):
    prefill(ROWS)
    cli("round", "launch", "study/pilot")
    draft.refresh_from_db()
    first = Item.objects.filter(dataset=draft.dataset).first()
    with writing_to(draft.project, draft.dataset.name) as writer:
        writer.add_outputs([(writer.system("late").pk, first.pk, 1, "A late cat.")])
    add_system(round=draft, system="late", reason="It came late")
    said = prefill([ROWS[0], ("1", "late", 2, 6, "fact"), ("1", "first", 0, 1, "fact")])
    assert "Pre-filled 1 of 4 texts" in said and "left as they were" in said
    assert "before launch" in cli("round", "prefill", "study/pilot", "--clear", ok=False).stderr


def test_a_round_that_began_without_them_gets_none(draft, prefill, cli):
    prefill(ROWS)
    cli("round", "prefill", "study/pilot", "--clear")
    cli("round", "launch", "study/pilot")
    assert "launched without pre-filled spans" in prefill(ROWS, ok=False)


def test_launch_refuses_spans_whose_category_was_edited_away(draft, prefill, api_of, manager, cli):
    prefill(ROWS)
    edited = {"questions": [ERRORS | {"categories": ["fact"]}]}
    api_of(manager).patch(API, {"settings": edited}, content_type="application/json")
    assert "no longer fit" in cli("round", "launch", "study/pilot", ok=False).stderr


def test_the_pages_and_the_api_prefill_too(draft, client_of, api_of, manager, tmp_path):
    rows, api = [dict(zip(ROWS[0], row, strict=True)) for row in ROWS[1:]], api_of(manager)
    body = {"rows": rows, "source": "a model"}
    assert api.post(f"{API}prefill/", body, content_type="application/json").json()["spans"] == 4
    source = {"question": "errors", "source": "a model", "texts": 3}
    assert api.get(f"{API}prefill/").json()["sources"] == [source]
    assert api.delete(f"{API}prefill/").status_code == 204 and not draft.prefills.exists()
    (file := tmp_path / "mine.json").write_text(json.dumps(rows))
    with file.open("rb") as stream:
        page = client_of(manager).post(f"{PAGE}prefill/", {"file": stream}, follow=True)
    assert "Pre-filled 3 of 3 texts" in page.text


@pytest.mark.parametrize("each", [False, True])
def test_a_flag_or_a_skip_does_not_take_untouched_suggestions_for_an_answer(
    each, make_round, prefill, cli, client, link_to
):
    round = make_round(3, list(TEXTS), questions=[ERRORS | {"each": each}], launch=False)
    prefill([ROWS[0], *((item, system, 0, 7, "fact") for item in "123" for system in TEXTS)])
    cli("round", "launch", "study/pilot")
    round.refresh_from_db()
    link, fields = link_to(round), ["q_errors@1", "q_errors@2"] if each else ["q_errors"]

    def press(button, category):
        page = client.get(link)
        assert "Pre-filled spans are suggestions" in page.text
        assert page.text.count('-spans" value="[[0, 7, &quot;fact') == len(fields)
        form = {f"{field}-spans": json.dumps([[0, 7, category, "", ""]]) for field in fields}
        client.post(link, form | {"submission": submission_key(page), "do": button})

    press("flag", "fact")
    press("skip", "fact")
    assert (Assignment.objects.filter(state="skipped").count(), Judgment.objects.count()) == (2, 0)
    press("flag", "style")
    assert prefill_records(round)["errors"].changed == len(fields)


def test_launch_refuses_spans_that_are_about_other_texts(draft, prefill, cli):
    prefill(ROWS[:2])
    edit_draft(round=draft, changes={"systems": ["second"]})
    assert "about other texts" in cli("round", "launch", "study/pilot", ok=False).stderr


SPACED = "Well , it do n't fit , my cat ."


def test_launch_refuses_spans_that_detokenising_took_from_some_texts(
    make_dataset, make_round, prefill, cli
):
    dataset = make_dataset(1, {"first": [SPACED], "second": ["A cat."]})
    draft = make_round(dataset=dataset, questions=[ERRORS], detokenise=False, launch=False)
    prefill([ROWS[0], ("1", "first", 0, 4, "fact"), ("1", "second", 2, 5, "fact")])
    edit_draft(round=draft, changes={"detokenise": True})
    assert "about other texts" in cli("round", "launch", "study/pilot", ok=False).stderr


def test_gold_spans_stay_on_their_words_whatever_detokenise_is(make_dataset, make_round, mark):
    def words(round):
        (item,) = round.gold_items.all()
        shown = round.protocol.as_shown(item.output)
        return [span.words_in(shown) for span in read_spans(item.answers["errors"])]

    settings = {"dataset": make_dataset(1, {"first": [SPACED]}), "questions": [ERRORS]}
    gold = {"input": "In.", "output": SPACED, "errors": "fit , my = style | cat = fact"}
    draft = make_round(**settings, detokenise=False, screening={"gold": [gold]}, launch=False)
    edit_draft(round=draft, changes={"detokenise": True})
    assert words(draft) == ["fit, my", "cat"]
    edit_draft(round=draft, changes={"detokenise": False})
    assert words(draft) == ["fit , my", "cat"]

    earlier = make_round(**settings, name="earlier", detokenise=False)
    for _annotator in range(2):
        mark(earlier, lambda text: [{"text": "cat", "category": "fact"}])
    close_round(round=earlier)
    taken = {"gold": {"round": "earlier", "items": 1}}
    later = make_round(**settings, name="later", detokenise=True, screening=taken, launch=False)
    assert words(later) == ["cat"]


def test_hidden_gold_is_prefilled_like_the_other_texts_also_in_a_repeat(draft, prefill, cli):
    gold = {"input": "In.", "output": "A gold cat.", "errors": "cat = fact"}
    edit_draft(round=draft, changes={"screening": {"hidden_gold": [gold]}})
    prefill(ROWS)
    assert "“A gold cat.”" in cli("round", "launch", "study/pilot", ok=False).stderr
    rows = [(*row, TEXTS[row[1]][int(row[0]) - 1]) for row in ROWS[1:-1]]
    said = prefill([(*ROWS[0], "output"), *rows, ("gold", "", 2, 6, "style", gold["output"])])
    assert "Pre-filled 3 of 3 texts. Spans: 4." in said
    cli("round", "launch", "study/pilot")
    cli("export", "bundle", "study/pilot", "--output", "bundle.zip")
    cli("import", "bundle", "study/again", "bundle.zip")
    cli("round", "launch", "study/again")
    for round in Round.objects.all():
        shown = round.gold_items.get().stimulus
        assert prefilled(round, round.protocol.questions, shown) == {
            "errors": [Span(2, 6, "style")]
        }
