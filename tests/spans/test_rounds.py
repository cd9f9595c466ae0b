"""A round's spans: exported, settled, erased, and used for screening."""

import json

import pytest

from annotation.planning.from_rounds import model_for, pilot_from
from annotation.planning.outlook import outlook_of
from annotation.protocol.settings import parse_protocol
from annotation.recruiting.screening.results import results_of_round
from annotation.rounds.forms.questions import QuestionForm, initial_of
from annotation.rounds.lifecycle import close_round
from annotation.rounds.models import Judgment, Override, Round
from annotation.rounds.simulation import simulate_annotators
from annotation.rounds.spans import SpanRow, span_rows
from metaphorum.errors import InputError
from metaphorum.tables.marks import SPAN_COLUMNS

TEXT = "😀 The <b>cat</b>\r\nsat."
ERRORS = {
    "name": "errors",
    "type": "spans",
    "prompt": "Mark the errors.",
    "severities": {"minor": 1, "major": 5},
    "omissions": True,
    "notes": True,
}
CAT = {"text": "cat", "severity": "major"}
PAGE, API = "/p/study/rounds/pilot/", "/api/v1/projects/study/rounds/pilot/"


@pytest.fixture
def marked(make_dataset, make_round, mark):
    """Two systems wrote one text, which two of three annotators marked."""
    dataset = make_dataset(1, {"first": [TEXT], "second": [TEXT]})
    round = make_round(dataset=dataset, questions=[ERRORS])
    mark(round, lambda text: [CAT | {"note": "=my <i>words"}, {"severity": "minor"}])
    mark(round, lambda text: [CAT | {"text": "The <b>cat"}])
    mark(round, lambda text: [])
    return round


def test_the_export_has_a_row_for_each_span_system_and_clean_answer(marked, exported):
    assert SpanRow._fields[: len(SPAN_COLUMNS)] == SPAN_COLUMNS
    assert exported("system start end category severity") == [
        *(("first", "9", "12", "", "major"), ("first", "", "", "omission", "minor")),
        *(("second", "9", "12", "", "major"), ("second", "", "", "omission", "minor")),
        *(("first", "2", "12", "", "major"), ("second", "2", "12", "", "major")),
        *(("first", "", "", "", ""), ("second", "", "", "", "")),
    ]
    assert set(exported("item criterion unit simulated")) == {("1", "errors", "u1", "true")}
    first = next(span_rows(marked))
    assert (first.output, first.note) == (TEXT, "=my <i>words")


def test_pages_and_the_api_export_the_same(marked, client_of, api_of, manager):
    client = client_of(manager)
    assert f"{PAGE}export/spans/" in client.get(f"{PAGE}export/").text
    from_page = client.get(f"{PAGE}export/spans/", {"format": "json"}).getvalue()
    rows = json.loads(api_of(manager).get(f"{API}spans/").getvalue())
    assert rows == json.loads(from_page)
    assert [row["output"][row["start"] : row["end"]] for row in rows[:1]] == ["cat"]


def test_an_excluded_annotators_spans_are_left_out(marked, cli, exported):
    (first,) = exported("annotator")[0]
    cli("round", "exclude", "study/pilot", first, "--reason", "A test")
    assert len(rows := exported("annotator")) == 4 and (first,) not in rows


def test_a_round_without_spans_says_so(make_round, cli):
    make_round()
    assert "no spans question" in cli("export", "spans", "study/pilot", ok=False).stderr


def test_erasure_takes_the_notes_and_leaves_the_spans(marked, cli, exported):
    before = exported("annotator start end severity")
    cli("erase", "study", before[0][0], "--yes")
    assert exported("annotator start end severity") == before
    assert not Judgment.objects.filter(value__contains="words").exists()
    assert exported("note")[:2] == [("[erased]",), ("",)]


def test_a_manager_sees_everybodys_spans_and_settles_them(marked, client_of, manager, exported):
    client, columns = client_of(manager), "annotator start end severity"
    page = client.get(f"{PAGE}spans/", {"show": "disputed"}).text
    assert "Disputed (1)" in page and "=my &lt;i&gt;words" in page and "<b>cat</b>" not in page
    assert '<mark class="share2"' in page and '<mark class="share1"' in page
    assert exported(columns, "--settled") == [("majority", "9", "12", "major")] * 2
    settling = f"{PAGE}spans/settle/?unit=u1"
    assert client.get(settling).status_code == 200
    assert client.post(settling, {"settled-spans": ""}).status_code == 400
    refused = client.post(settling, {"settled-spans": "[[2,5]]", "reason": "Mine"})
    assert "Give each span a severity" in refused.text and 'value="Mine"' in refused.text
    assert client.post(settling, {"settled-spans": '[[2,5,"","minor"]]'}).status_code == 302
    assert exported(columns, "--settled") == [("settled", "2", "5", "minor")] * 2
    assert "Settled (1)" in client.get(f"{PAGE}spans/").text
    assert len(exported(columns)) == 8
    client.post(settling, {"unsettle": ""})
    assert exported("annotator", "--settled") == [("majority",)] * 2


def test_commands_and_the_api_settle_too_and_keep_no_note(marked, cli, api_of, manager, exported):
    refused = cli("round", "settle", "study/pilot", "u1", "[]", "--reason", "x" * 2001, ok=False)
    assert "at most 2,000" in refused.stderr
    cli("round", "settle", "study/pilot", "u1", json.dumps([CAT | {"note": "Theirs"}]))
    assert Override.objects.get().value == '[[9,12,"","major"]]'
    api, body = api_of(manager), {"unit": "u1", "spans": []}
    assert api.post(f"{API}spans/settle/", body, content_type="application/json").status_code == 204
    assert exported("annotator start", "--settled") == [("settled", "")] * 2
    assert "no unit" in cli("round", "settle", "study/pilot", "u9", "[]", ok=False).stderr


def test_a_manager_who_labels_sees_no_spans_ahead_of_them(
    make_round, mark, client_of, manager, project
):
    round = make_round(2, ["first"], questions=[ERRORS])
    mark(round, lambda text: [{"text": "Version", "severity": "minor"}])
    client = client_of(manager)
    assert "All (2)" in client.get(f"{PAGE}spans/").text
    client.post(f"{PAGE}join/")
    assert "All (0)" in client.get(f"{PAGE}spans/").text
    assert client.get(f"{PAGE}spans/settle/?unit=u1").status_code == 404
    assert b"Version" not in client.get(f"{PAGE}export/spans/").getvalue()


@pytest.mark.parametrize(("words", "passes"), [("3-4", True), ("1-12", False), ("6", False)])
def test_practice_shows_the_expected_spans_and_the_test_goes_by_overlap(
    words, passes, make_round, link_to, client
):
    text = "The old cats sits on the mat by the door all day."
    gold = {"input": "Source.", "output": text, "errors": "sits = major"}
    screening = {"practice": [gold | {"output": f"So {text}"}], "gold": [gold]}
    round = make_round(1, ["first"], questions=[ERRORS], screening=screening)
    link = link_to(round)
    client.post(link, {"consent": "yes"})

    def answer(words):
        step = client.get(link).text.partition('name="step" value="')[2].partition('"')[0]
        form = {"step": step, "q_errors-words": words, "q_errors-severity": "major"}
        return client.post(link, form).text

    feedback = answer("3")
    assert '<mark class="c0">old</mark>' in feedback and '<mark class="c0">sits</mark>' in feedback
    answer(words)
    assert [result.passed for result in results_of_round(round)] == [passes]


def test_gold_is_drawn_from_a_rounds_agreed_and_settled_spans(marked, cli, make_round):
    cli("round", "settle", "study/pilot", "u1", '[[2,5,"","minor"]]')
    close_round(round=marked)
    screening = {"gold": {"round": "pilot", "items": 1}}
    second = make_round(1, ["first"], name="second", questions=[ERRORS], screening=screening)
    assert second.gold_items.get().answers == {"errors": '[[2,5,"","minor"]]'}


@pytest.mark.parametrize("preset", ["esa", "mqm", "faithfulness", "metaphor-words"])
def test_each_preset_is_planned_answered_and_reported(preset, make_round, cli, client_of, manager):
    round = make_round(4, ["first", "second"], preset=preset, launch=False)
    for page in ("", "edit/", "preview/?step=0", "prefill/"):
        assert client_of(manager).get(PAGE + page).status_code == 200
    cli("round", "launch", "study/pilot")
    round.refresh_from_db()
    simulate_annotators(round=round, count=3)
    report = json.loads(cli("export", "report", "study/pilot", "--format", "json").stdout)
    assert list(report["criteria"]) == list(round.protocol.criteria)
    first = next(iter(report["criteria"].values()))
    assert first["lower_is_better"] is (preset != "metaphor-words")
    assert first["systems"]["first"]["mean"] > 0


def test_spans_are_marked_on_each_output_of_a_lineup(make_dataset, make_round, mark, exported):
    dataset = make_dataset(1, {"first": ["A cat."], "second": ["The old cat."]})
    round = make_round(dataset=dataset, questions=[ERRORS | {"each": True}])
    mark(round, lambda text: {"1": [CAT], "2": [CAT]})
    found = sorted(exported("system output start"))
    assert found == [("first", "A cat.", "2"), ("second", "The old cat.", "8")]
    assert sorted(exported("system output start", "--settled")) == found


def test_a_penalty_is_planned_from_a_pilots_own_range(make_round, cli):
    pilot = make_round(12, ["first", "second"], questions=[ERRORS])
    simulate_annotators(round=pilot, count=3, noise=0.3)
    draft = make_round(name="main", dataset=pilot.dataset, questions=[ERRORS], launch=False)
    with pytest.raises(InputError, match="no upper end"):
        model_for({}, draft=draft, pilot=None)
    assert model_for({"scale_max": "25"}, draft=draft, pilot=None).options.scale_max == 25
    report = json.loads(cli("export", "report", "study/pilot", "--format", "json").stdout)
    found = pilot_from(pilot, report)
    assert model_for({}, draft=draft, pilot=found).options.scale_max == found.values["scale_max"]


def test_the_launch_check_takes_counts_and_penalties_only_from_a_like_pilot(
    make_round, client_of, manager
):
    heavy = ERRORS | {"severities": {"minor": 100, "major": 500}}
    pilot = make_round(12, ["first", "second"], questions=[heavy])
    simulate_annotators(round=pilot, count=3, noise=0.3)
    Round.objects.update(simulated=False)
    like, unlike = (
        make_round(name=name, dataset=pilot.dataset, questions=[question], launch=False)
        for name, question in (("like", heavy), ("unlike", ERRORS))
    )
    assert outlook_of(unlike)["power"] == []
    assert "only from a pilot" in client_of(manager).get(unlike.get_absolute_url()).text
    found = {each["criterion"]: each["smallest"][0] for each in outlook_of(like)["power"]}
    penalty, count = (found[f"errors:{part}"]["difference"] for part in ("penalty", "count"))
    assert penalty > 50 * count
    plan = client_of(manager).get("/p/study/planner/?draft=like&pilot=pilot").context["plan"]
    assert penalty == plan["design"]["smallest_difference"]


def test_the_drafts_form_edits_spans_and_keeps_what_it_does_not_show(make_round):
    (question,) = make_round(1, ["first"], preset="mqm", launch=False).protocol.questions
    initial = initial_of(question)
    shown = {field.name: field.value() for field in QuestionForm(initial=initial)}
    posted = {name: value for name, value in shown.items() if value not in (None, False)}

    def edited(**changes):
        form = QuestionForm(posted | changes, initial=initial)
        return form.errors or parse_protocol({"questions": [form.cleaned_data["settings"]]})

    assert edited().questions == [question]
    (changed,) = edited(severities="major = 10", snap="characters").questions
    assert (changed.severities, changed.snap) == ({"major": 10}, "characters")
    assert changed.weights["Non-translation"] == {"major": 25}
    (changed,) = edited(answers="Other = Anything else\nFluency/Punctuation").questions
    assert changed.labels == {"Other": "Anything else"}
    assert changed.weights == {"Fluency/Punctuation": {"minor": 0.1}}
    assert list(edited(severities="minor, major")) == ["severities"]


def test_gold_for_a_lineup_names_each_outputs_words(make_round, link_to, client):
    gold = {
        "input": "In.",
        "output_1": "A cat.",
        "output_2": "A dog.",
        "errors": "cat = major; none",
    }
    round = make_round(
        1, ["first", "second"], questions=[ERRORS | {"each": True}], screening={"practice": [gold]}
    )
    client.post(link := link_to(round), {"consent": "yes"})
    step = client.get(link).text.partition('name="step" value="')[2].partition('"')[0]
    feedback = client.post(link, {"step": step, "q_errors@1": "[]", "q_errors@2": "[]"}).text
    assert 'A <mark class="c0">cat</mark>.' in feedback and "not what we expected" in feedback
