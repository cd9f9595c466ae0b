"""A round's display, languages and `where`, from its draft to its pages."""

import json

import pytest
from django.template.loader import render_to_string
from django.urls import reverse

from annotation.planning.checks import launch_warnings
from annotation.protocol.panes import panes_of
from annotation.protocol.questions.base import Question
from annotation.protocol.screens import screen_context
from annotation.protocol.settings import parse_protocol
from annotation.protocol.stimulus import Stimulus
from annotation.rounds.display_advice import fitting_format
from annotation.rounds.models import Round, Unit
from annotation.rounds.people import invite
from metaphorum.conversations import turns_of
from metaphorum.errors import InputError
from metaphorum.tables.records import ItemRecord
from tests.displays.texts import ANSWER, CONVERSATION

CHAT = json.dumps(CONVERSATION)
PAIRS = [
    ItemRecord(str(n), f"Text {n}", label="ab"[n % 2], fields={"pair": pair, "year": "2024"})
    for n, pair in enumerate(["en-he", "en-de", "en-he", "en-ja"])
]


@pytest.fixture
def task_page(client):
    def first(round):
        (link,) = invite(round=round, count=1, simulated=True).values()
        return client.get(link).text

    return first


@pytest.mark.parametrize(
    ("where", "keys"),
    [
        ({"pair": "en-he"}, "02"),
        ({"pair": ["en-de", "en-ja"], "year": 2024}, "13"),
        ({"label": "b", "pair": "en-ja"}, "3"),
    ],
)
def test_where_chooses_the_items(make_round, where, keys):
    make_round(PAIRS, ["alder"], where=where)
    assert sorted(Unit.objects.values_list("item_key", flat=True)) == list(keys)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"where": {"pairs": "en-he"}}, "no item has a field “pairs”.*“label”, “pair”, “year”"),
        (
            {"where": {"pair": ["en-he", "en-hi"]}},
            "“en-hi” as its “pair”.*“en-de”, “en-he”, “en-ja”",
        ),
        ({"language": "Hebrew"}, "no language tag"),
        ({"display": {"output": "html"}}, "markdown"),
        ({"display": {"fields": {"pair": "code"}}}, "not in show_fields"),
        ({"display": {"code_language": "pyton"}}, "cannot be highlighted"),
        ({"display": {"output": "code"}, "detokenise": True}, "would change code"),
    ],
)
def test_faulty_settings_are_refused(make_round, settings, message):
    with pytest.raises(InputError, match=f"(?i){message}"):
        make_round(PAIRS, ["alder"], **settings)


def test_headings_and_fields_follow_the_display(make_round, task_page):
    item = ItemRecord("1", "Ask", "**Gold**", fields={"rubric": "*Fair*", "note": "*Raw*"})
    display = {"output": "markdown", "fields": {"rubric": "markdown"}}
    display |= {"input_heading": "<Prompt>", "output_heading": "Reply"}
    shown = ["rubric", "note", "reference"]
    page = task_page(make_round([item], {"a": ["**Hi**"]}, display=display, show_fields=shown))
    for part in ("&lt;Prompt&gt;", "Reply", "<em>Fair", "<strong>Gold", "<strong>Hi", "**Hi**"):
        assert part in page
    assert "<em>Raw" not in page and "Original" not in page


def test_a_question_can_ask_for_the_source(make_round, task_page, monkeypatch):
    monkeypatch.setattr(Question, "needs_source", True)
    display = {"input": "markdown", "output": "markdown"}
    page = task_page(make_round(["**Ask**"], {"a": ["**Hi**"]}, display=display))
    assert "<strong>Ask" in page and "<strong>Hi" not in page


def test_detokenising_leaves_a_conversation_whole(make_round):
    chat = json.dumps([{"role": "user", "content": "He said “ hi ” ."}], ensure_ascii=False)
    make_round([chat], ["alder"], detokenise=True)
    assert turns_of(Unit.objects.get().input) == [{"role": "user", "content": 'He said "hi".'}]


def test_guidelines_and_questions_run_in_their_own_direction(make_round, client):
    asked = {"name": "q", "type": "choice", "prompt": "Google خوب است؟", "options": ["بله", "نه"]}
    round = make_round(1, ["a"], language="fa", guidelines="متن را بخوانید.", questions=[asked])
    (link,) = invite(round=round, count=1, simulated=True).values()
    assert 'class="card guidelines" lang="fa" dir="rtl"' in client.get(link).text
    page = client.post(link, {"guidelines": 1}, follow=True).text
    assert '<fieldset class="question" dir="rtl"' in page
    assert 'lang="fa" dir="rtl">بله<' in page


@pytest.mark.parametrize(
    ("texts", "fitting"),
    [
        (["A plain sentence.", "It costs $5; or 2 * 3 * 4.", "- a\n- b", "#tag"], "text"),
        (["Yes.", "No.", ANSWER], "markdown"),
        ([r"So \(x = 2\)."], "markdown"),
        (["Hi", CHAT], "chat"),
        (["def f(x):\n    y = x + 1\n    return y", "int f() {\n  return 1;\n}"], "code"),
        (["```python\ndef f():\n    return 1\n```"], "markdown"),
        ([], "text"),
    ],
)
def test_the_fitting_display(texts, fitting):
    assert fitting_format(texts) == fitting


def test_the_check_suggests_a_display_and_a_button_takes_it(make_round, client_of, manager):
    round = make_round([CHAT], {"a": [ANSWER]}, launch=False, display={"output_heading": "Reply"})
    (found,) = [each for each in launch_warnings(round) if each.kind == "display"]
    assert 'input = "chat", output = "markdown"' in found.message
    remedy = reverse("planning:display", args=["study", "pilot"])
    assert remedy in client_of(manager).get(round.get_absolute_url()).text
    assert remedy not in client_of(manager).post(remedy, follow=True).text
    shown = Round.objects.get().protocol.display
    assert (shown.input, shown.output, shown.output_heading) == ("chat", "markdown", "Reply")


def test_a_round_from_the_pages_starts_with_the_fitting_display(make_dataset, client_of, manager):
    make_dataset([CHAT], {"a": [ANSWER]})
    form = {"name": "new", "preset": "quality-1-5", "systems": ["a"]}
    client_of(manager).post(reverse("rounds:new", args=["study"]), form)
    shown = Round.objects.get().protocol.display
    assert (shown.input, shown.output) == ("chat", "markdown")


def test_the_drafts_form_keeps_and_changes_these_settings(make_round, sign_in, manager):
    where = {"pair": ["en-he", "en-de"], "year": ["2024"]}
    display = {"output": "code", "code_language": "sql", "fields": {"year": "markdown"}}
    round = make_round(
        PAIRS, ["a"], launch=False, where=where, display=display, show_fields=["year"]
    )
    page = sign_in(manager)
    page.goto(reverse("rounds:edit", args=["study", "pilot"]))
    page.get_by_label("Show inputs as").select_option("chat")
    page.get_by_label("Language of the judged texts").fill("pt_BR")
    page.get_by_role("button", name="Save", exact=True).click()
    page.get_by_text("The draft is saved.").wait_for()
    before, after = round.settings, Round.objects.get().settings
    assert after == before | {"language": "pt-BR", "display": before["display"] | {"input": "chat"}}


@pytest.mark.parametrize(
    "shown",
    [
        Stimulus("<b>Alone</b>"),
        Stimulus(CHAT, (ANSWER,), (("<note>", "a & b"), ("reference", "*Gold*"))),
        Stimulus("Ask", ("",)),
    ],
)
def test_the_stencil_draws_what_the_template_would(shown):
    asked = {"name": "q", "type": "text", "prompt": "?"}
    display = {"input": "chat", "output": "markdown"}
    protocol = parse_protocol({"questions": [asked], "systems": ["a"], "display": display})
    panes = panes_of(protocol, shown, headings=True)
    whole = render_to_string("protocol/stimulus.html", {"panes": panes})
    assert screen_context(protocol, protocol.questions, shown)["stimulus"] == whole
