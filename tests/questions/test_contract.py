"""Every type of question goes through a round's whole life, with no help from outside its class."""

import csv
import io
import json
import zipfile
from collections import Counter
from html.parser import HTMLParser
from pathlib import Path

import pytest
from django.utils.html import escape

from annotation.judges.models import Judge
from annotation.judges.verdicts import Observation, verdicts_of
from annotation.protocol.questions.base import QUESTION_TYPES
from annotation.protocol.screens import screen_context
from annotation.protocol.stimulus import Stimulus
from annotation.recruiting.screening.results import results_of_round
from annotation.rounds.comparisons import Vote
from annotation.rounds.launching.sampling import draw
from annotation.rounds.models import Judgment, Round, Unit
from annotation.rounds.people import invite
from annotation.rounds.simulation import simulate_annotators
from tests.questions.stars import Stars

EXAMPLES = {
    "choice": {"type": "choice", "options": ["no", "yes"], "positive": "yes"},
    "multi-select": {"type": "choice", "multiple": True, "options": ["style", "facts, dates"]},
    "scale": {"type": "scale", "min": 1, "max": 5},
    "slider": {"type": "slider"},
    "text": {"type": "text"},
    "spans": {"type": "spans", "categories": ["fact"], "severities": {"minor": 1, "major": 5}},
    "stars": {"type": "stars"},
}
EXAMPLES |= {f"each-{name}": example | {"each": True} for name, example in EXAMPLES.items()}
RATINGS = list(EXAMPLES)
EXAMPLES |= {
    "preference": {"type": "preference"},
    "graded": {"type": "preference", "ties": False, "grades": ["Better", "Much better"]},
    "ranking": {"type": "ranking"},
    "best-worst": {"type": "best-worst"},
}
SYSTEMS = ["first", "second"]
# What a model might reply about a text that begins with "Version".
REPLIES = {
    "choice": "Yes",
    "multi-select": ["facts, dates"],
    "scale": 4,
    "slider": 70,
    "text": "It is fine.",
    "stars": {"stars": 3, "remark": "Fine."},
    "spans": [{"text": "Version", "category": "fact", "severity": "major"}],
    "preference": "A",
    "graded": "B: Much better",
    "ranking": ["B", "A"],
    "best-worst": {"best": "A", "worst": "B"},
}


@pytest.fixture(autouse=True)
def stars(monkeypatch, settings):
    """All that adding a type takes: its class is registered, and its template can be found."""
    monkeypatch.setattr(QUESTION_TYPES, "_entries", QUESTION_TYPES.all())
    QUESTION_TYPES.register("stars", Stars)
    settings.TEMPLATES = [settings.TEMPLATES[0] | {"DIRS": [Path(__file__).parent / "templates"]}]


@pytest.fixture(params=EXAMPLES)
def asked(request):
    return {"name": "it", "prompt": "What about it?", **EXAMPLES[request.param]}


@pytest.fixture
def answered(asked, make_round):
    round = make_round(6, SYSTEMS, questions=[asked])
    simulate_annotators(round=round, count=3, noise=0.3)
    return round


class Form(HTMLParser):
    """What a browser would send from a page that nobody touched."""

    def __init__(self, html):
        super().__init__()
        self.fields, self._area, self._list = {}, None, None
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        is_box = given.get("type") in ("radio", "checkbox")
        if tag == "input" and "name" in given and (not is_box or "checked" in given):
            self.fields.setdefault(given["name"], []).append(given.get("value") or "")
        self._list = given["name"] if tag == "select" else self._list
        if tag == "option" and "selected" in given:
            self.fields.setdefault(self._list, []).append(given["value"])
        self._area = given["name"] if tag == "textarea" else None

    def handle_data(self, data):
        if self._area:
            self.fields[self._area], self._area = [data.removeprefix("\n")], None


def link_to(round):
    (link,) = invite(round=round, count=1, simulated=True).values()
    return "/" + link.split("/", 3)[3]


def shown_with(question):
    if question.design:
        # The order in which a round with the usual seed stores these as gold.
        texts = sorted(["An output.", "Another."], key=lambda text: draw(1, text))
        return Stimulus.of("An input.", None, outputs=texts)
    return Stimulus("An input.", ("An output.",))


def two_answers(question):
    """The first and the last that it simulates, as they are sent."""
    first, last = (question.simulate(share, shown_with(question)) for share in (0, 1))
    other = ["Something", "else"] if question.each else "Something else"
    return first, last if last != first else other


def rows_of(result):
    return list(csv.DictReader(io.StringIO(result.stdout)))


def report_of(cli, round):
    return json.loads(cli("export", "report", f"study/{round}", "--format", "json").stdout)


def test_every_type_has_an_example():
    assert {example["type"] for example in EXAMPLES.values()} == QUESTION_TYPES.all().keys()


def test_an_answer_is_stored_shown_again_and_corrected(asked, make_round, client):
    round = make_round(1, SYSTEMS, questions=[asked], max_tasks_per_annotator=1)
    question, link = round.protocol.question("it"), link_to(round)
    shown = shown_with(question)
    if question.design:
        # The second annotator sees the texts in another order than that of their slots.
        client.get(link_to(round))
    first, second = two_answers(question)
    assert "What about it?" in (page := client.get(link).text)
    assert client.post(link, Form(page).fields).status_code == 400

    def send(key, answer):
        return client.post(
            "/api/v1/work/answers/",
            {"submission": key, "answers": {"it": answer}},
            content_type="application/json",
            headers={"Authorization": f"Bearer {link.split('/')[2]}"},
        )

    for nonsense in ({"no": "answer"}, [[]], [{}]):
        assert send(Form(page).fields["submission"][0], nonsense).status_code == 400
    for answer, outcome in ((first, "stored"), (second, "corrected")):
        assert send(Form(page).fields["submission"][0], answer).json()["outcome"] == outcome
        # The page shows the answer, so sending it back changes nothing.
        page = client.get(f"{link}history/last/").text
        assert client.post(link, Form(page).fields).status_code in (200, 303)
    stored = [question.parse(answer, shown) for answer in (first, second)]
    history = Judgment.objects.order_by("revision").values_list("value", "current")
    assert list(history) == [(stored[0], False), (stored[1], True)]
    assert [question.parse(value, shown) for value in stored] == stored
    described = question.describe_as_seen(stored[1], shown.in_turn(1))
    assert escape(described) in client.get(f"{link}history/").text


@pytest.mark.parametrize("is_right", [True, False])
def test_screening_tells_right_answers_from_wrong(asked, is_right, make_round, client):
    check = {"name": "check", "type": "choice", "prompt": "Read it?", "options": ["yes", "no"]}
    draft = make_round(1, SYSTEMS, name="draft", questions=[asked], launch=False)
    question = draft.protocol.question("it")
    shown = shown_with(question)
    right, wrong = (question.parse(answer, shown) for answer in two_answers(question))
    gold = {"input": shown.input, "output": shown.text, "it": right, "check": "yes"}
    gold |= {f"output_{slot}": shown.outputs[slot - 1] for slot in shown.slots}
    round = make_round(1, SYSTEMS, questions=[asked, check], screening={"gold": [gold]})
    link = link_to(round)
    client.post(link, {"consent": "yes"})
    step = Form(client.get(link).text).fields["step"]
    values = {"it": right if is_right else wrong, "check": "yes"}
    protocol = round.protocol
    filled = screen_context(protocol, protocol.questions, shown, values=values)["questions"]
    client.post(link, Form(filled).fields | {"step": step})
    (result,) = results_of_round(round)
    assert result.passed is (is_right or not question.can_be_gold)


def test_the_report_and_the_managers_pages_have_each_criterion(answered, cli, client_of, manager):
    criteria = report_of(cli, "pilot")["criteria"]
    question = answered.protocol.question("it")
    rated = {} if question.compares else answered.protocol.criteria
    assert rated.keys() <= criteria.keys() <= answered.protocol.criteria.keys()
    for name, criterion in rated.items():
        assert (criteria[name]["type"], criteria[name]["judgments"]) == (criterion.type, 36)
        if criterion.is_measured:
            assert criteria[name]["alpha"]["value"] > 0
            assert criteria[name]["systems"]["first"]["mean"] is not None
    for format in ("md", "html", "latex"):
        assert cli("export", "report", "study/pilot", "--format", format).stdout
    for part in ("methods", "datasheet"):
        assert cli("export", part, "study/pilot").stdout
    client = client_of(manager)
    for page in ("", "results/", "results/agreement/", "review/?show=all", "protocol/", "export/"):
        assert client.get(answered.get_absolute_url() + page, follow=True).status_code == 200
    behind = {"criterion": next(iter(rated), "it"), "system": "first"}
    assert (
        "Judgments: 18"
        in client.get(f"{answered.get_absolute_url()}results/judgments/", behind).text
    )
    if question.compares:
        assert len(rows_of(cli("export", "preferences", "study/pilot"))) == 18
    labelled = {name for name, each in answered.protocol.criteria.items() if each.points}
    assert {row["criterion"] for row in rows_of(cli("export", "labels", "study/pilot"))} == labelled


@pytest.mark.parametrize("asked", RATINGS, indirect=True)
def test_an_export_imports_with_the_same_answers_and_figures(asked, answered, cli):
    cli("export", "judgments", "study/pilot", "--output", "judgments.csv")
    cli("import", "judgments", "study/again", "judgments.csv", "--type", asked["type"])
    before, after = (
        sorted(
            (row["item"], row["system"], row["value"])
            for row in rows_of(cli("export", "judgments", f"study/{name}"))
        )
        for name in ("pilot", "again")
    )
    assert len(before) == 36 and after == before
    then, now = (report_of(cli, name)["criteria"] for name in ("pilot", "again"))
    assert now.keys() == then.keys()
    for name, entry in then.items():
        assert now[name]["alpha"]["value"] == pytest.approx(entry["alpha"]["value"])
        for system, figures in entry["systems"].items():
            assert now[name]["systems"][system]["mean"] == pytest.approx(figures["mean"])


@pytest.mark.parametrize("example", EXAMPLES)
def test_a_model_judges_and_its_verdicts_export_and_import(example, endpoint, make_round, cli):
    asked = {"name": "it", "prompt": "What about it?", **EXAMPLES[example]}
    round = make_round(2, SYSTEMS, questions=[asked], sample_items=1)
    question, reply = round.protocol.question("it"), REPLIES[example.removeprefix("each-")]
    endpoint.answer = lambda request: {"it": dict.fromkeys("AB", reply) if question.each else reply}
    cli("round", "judge", "study/pilot", "--name", "model", "--model", "local/m")
    assert (
        question.for_model(shown_with(question)) in endpoint.requests[0]["messages"][0]["content"]
    )
    assert Judge.objects.get().summary["faults"] == {}

    def verdicts():
        wanted = Vote if question.compares else Observation
        rows = (row for row in verdicts_of(round) if isinstance(row, wanted))
        return Counter(row if question.compares else row[:7] for row in rows)

    before = verdicts()
    assert {row[0] for row in before} == {"1", "2"}
    cli("export", "verdicts", "study/pilot", "--output", "verdicts.csv")
    cli("round", "judges", "study/pilot", "--remove", "model")
    cli("import", "verdicts", "study/pilot", "verdicts.csv")
    assert verdicts() == before


@pytest.mark.parametrize("asked", sorted(EXAMPLES.keys() - RATINGS), indirect=True)
def test_votes_import_with_the_same_winners_and_figures(answered, cli):
    cli("export", "preferences", "study/pilot", "--output", "votes.csv")
    cli("import", "judgments", "study/again", "votes.csv", "--dataset", answered.dataset.name)
    before, after = (
        sorted(
            (row["item"], row.get(f"system_{row['winner']}", "tie"), row["grade"])
            for row in rows_of(cli("export", "preferences", f"study/{name}"))
        )
        for name in ("pilot", "again")
    )
    assert len(before) == 18 and after == before
    then, now = (report_of(cli, name)["preferences"]["it"] for name in ("pilot", "again"))
    assert now["agreement"]["raw"] == then["agreement"]["raw"]
    for system, figures in then["systems"].items():
        for key in ("strength", "ci", "win_rate"):
            assert now["systems"][system][key] == pytest.approx(figures[key])


def test_a_bundle_verifies_and_repeats_the_question(answered, cli, tmp_path):
    cli("export", "bundle", "study/pilot", "--output", "bundle.zip")
    cli("verify", "bundle.zip")
    with zipfile.ZipFile(tmp_path / "bundle.zip") as bundle:
        report = json.loads(bundle.read("report.json"))
    if answered.protocol.question("it").compares:
        assert (list(report["preferences"]), report["criteria"]) == (["it"], {})
    else:
        assert list(report["criteria"]) == list(answered.protocol.criteria)
    cli("import", "bundle", "study/again", "bundle.zip")
    cli("round", "launch", "study/again")
    cli("round", "simulate", "study/again")
    again = Round.objects.get(name="again")
    assert again.protocol.questions == answered.protocol.questions
    shown = [{unit.stimulus for unit in Unit.objects.of(each)} for each in (again, answered)]
    assert shown[0] == shown[1]
    measured = {name for name, each in again.protocol.criteria.items() if each.is_measured}
    repetition = report_of(cli, "again")["repetition"]
    if again.protocol.question("it").compares:
        assert list(repetition["leaderboards"]) == ["it"]
    else:
        assert repetition["criteria"].keys() == measured


def test_erasure_takes_their_words_and_keeps_every_figure(answered, cli):
    def figures():
        return {
            name: (e["alpha"], e["systems"])
            for name, e in report_of(cli, "pilot")["criteria"].items()
        }

    before, annotator = figures(), answered.participants.first().annotator
    cli("erase", "study", annotator.pseudonym, "--yes")
    with_words = Judgment.objects.filter(value__contains="simulated")
    assert not with_words.filter(assignment__annotator=annotator).exists()
    has_text = not all(each.is_measured for each in answered.protocol.criteria.values())
    others = 12 if answered.protocol.lineup else 24
    assert with_words.count() == (others if has_text else 0)
    assert figures() == before
