"""Line-ups in Chromium: by keyboard, on a phone, without JavaScript, and from upload to table."""

import io
import re

import pytest
from openpyxl import Workbook
from playwright.sync_api import expect

from annotation.protocol.lineup import Lineup
from annotation.rounds.comparisons import votes
from annotation.rounds.models import Assignment, Judgment, Round
from annotation.rounds.people import invite
from tests.engine.driving import Person, check_complete
from tests.lineups.rounds import (
    BETTER,
    ENDS,
    FIGURATIVE,
    FLUENCY,
    IF_FIGURATIVE,
    RANKING,
    REASON,
    SYSTEMS,
    version,
)

GRADED = BETTER | {"grades": ["Slightly better", "Much better"]}
WHY = REASON | {"required": True, "ask_if": {"question": "better", "answers": ["preferred"]}}
PHONE = {"viewport": {"width": 360, "height": 640}, "has_touch": True, "is_mobile": True}


def second_annotators_link(round):
    """The first sees the slots in their order, which would hide a mix-up of slot and place."""
    Person(round).look()
    return next(iter(invite(round=round, count=1, simulated=True).values()))


def as_seen(round):
    judgments = Judgment.objects.filter(current=True).exclude(value=None).order_by("id")
    return [
        round.protocol.question(each.question).describe_as_seen(
            each.value, each.assignment.stimulus
        )
        for each in judgments
    ]


def test_one_key_chooses_the_text_on_that_side(make_round, browser_page):
    page, round = browser_page, make_round(3, SYSTEMS[:2], questions=[BETTER])
    page.goto(second_annotators_link(round))
    chosen = []
    for done, key in enumerate("132"):
        expect(page.locator(".advance")).to_contain_text(f"{done} done")
        expect(page.locator(".question.active")).to_be_visible()
        left, right = (SYSTEMS[version(t) - 1] for t in page.locator(".judged").all_inner_texts())
        chosen.append({"1": left, "2": "tie", "3": right}[key])
        page.keyboard.press(key)
    expect(page.locator("h1")).to_contain_text("finished")
    assert [getattr(vote, f"system_{vote.winner}", "tie") for vote in votes(round)] == chosen


def test_keys_go_through_a_ranking_best_and_worst_and_a_rating_of_each(make_round, browser_page):
    page, round = browser_page, make_round(2, SYSTEMS[:3], questions=[RANKING, ENDS, FLUENCY])
    page.goto(second_annotators_link(round))
    expect(page.locator(".part.active")).to_be_visible()
    page.keyboard.type("212" + "22" + "341")
    page.keyboard.press("Enter")
    expect(page.locator(".faulty")).to_contain_text("Choose two different texts.")
    expect(page.locator(".faulty .part.active")).to_be_visible()
    page.keyboard.type("23")
    page.keyboard.press("Enter")
    expect(page.locator(".advance")).to_contain_text("1 done")
    assert as_seen(round) == ["B > A = C", "Best: B, Worst: C", "A: 3; B: 4; C: 1"]
    page.get_by_role("link", name="History").click()
    expect(page.locator(".history")).to_contain_text("B > A = C")
    shown = Assignment.objects.get(revision=1).stimulus.lineup
    assert page.locator(".lettered .text").all_inner_texts() == [each[2] for each in shown]


def test_a_reason_is_asked_for_unless_it_is_a_tie(make_round, browser_page):
    page, round = browser_page, make_round(2, SYSTEMS[:2], questions=[GRADED, WHY])
    page.goto(second_annotators_link(round))
    page.get_by_label("Tie").check()
    expect(page.get_by_text("Why?")).to_be_hidden()
    page.get_by_label("B Slightly better").check()
    page.get_by_role("textbox", name="Why?").fill("Clearer.")
    page.reload()
    page.get_by_role("button", name="Next").click()
    expect(page.locator(".advance")).to_contain_text("1 done")
    assert as_seen(round) == ["B: Slightly better", "Clearer."]


@pytest.mark.parametrize("scripts", [True, False])
def test_every_question_is_answered_on_a_phone(make_round, browser, browser_page, scripts):
    round = make_round(2, SYSTEMS[:2], questions=[GRADED, RANKING, ENDS, FLUENCY])
    with browser.new_context(java_script_enabled=scripts, **PHONE) as context:
        page = context.new_page()
        page.goto(second_annotators_link(round))
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        for box in (label.bounding_box() for label in page.locator(".points label").all()):
            assert min(box["width"], box["height"]) >= 44
        page.get_by_label("A Much better").tap()
        for part, place in zip(page.locator(".part").all(), (0, 1, 0, 1, 3, 0), strict=True):
            part.locator("label").nth(place).tap()
        page.get_by_role("button", name="Next").tap()
        expect(page.locator(".advance")).to_contain_text("1 done")
    assert as_seen(round) == ["A: Much better", "A > B", "Best: A, Worst: B", "A: 4; B: 1"]


def test_a_manager_changes_the_design_and_adds_a_rating_of_each(make_round, sign_in, manager):
    round = make_round(4, SYSTEMS, questions=[GRADED], lineup={"budget": 30}, launch=False)
    page, before = sign_in(manager), round.settings

    def save():
        page.get_by_role("button", name="Save", exact=True).click()
        expect(page.locator("main")).to_contain_text("The draft is saved.")
        round.refresh_from_db()
        page.get_by_role("link", name="Edit").click()

    page.goto(round.get_absolute_url() + "edit/")
    save()
    assert round.settings == before
    expect(page.get_by_label("Baseline", exact=True)).to_be_hidden()
    page.get_by_label("What a screen shows").select_option("baseline")
    page.get_by_label("Baseline", exact=True).select_option("axolotl")
    save()
    assert round.protocol.lineup == Lineup(design="baseline", baseline="axolotl", budget=30)
    page.get_by_text("Which is better?").click()
    page.locator("[name$='-0-type']").select_option("ranking")
    page.locator("[name$='-0-ties']").uncheck()
    page.get_by_text("Add a question").click()
    for name, value in {"prompt": "Fluent?", "name": "fluency", "answers": "1\n4"}.items():
        page.locator(f"[name$='-1-{name}']").fill(value)
    page.locator("[name$='-1-each']").check()
    page.get_by_label("What a screen shows").select_option("all")
    save()
    ranking, fluency = round.protocol.questions
    assert (ranking.type, ranking.ties, fluency.each, fluency.single.max) == (
        "ranking",
        False,
        True,
        4,
    )
    before = round.settings
    save()
    assert round.settings == before


MODELS = ["gpt-4o", "claude-3", "llama-3-8b", "zebrafinch"]


def spreadsheet():
    book, stream = Workbook(), io.BytesIO()
    book.active.append(["prompt", *MODELS, "topic"])
    for n in range(12):
        answers = (f"Version {v} of **answer {n}**:\n\n- first\n- second" for v in range(1, 5))
        book.active.append([f"Question number {n}?", *answers, "general"])
    book.save(stream)
    return {
        "name": "answers.xlsx",
        "mimeType": "application/octet-stream",
        "buffer": stream.getvalue(),
    }


def test_a_spreadsheet_becomes_a_comparison_in_five_screens_and_then_latex(
    project, manager, sign_in
):
    page, screens = sign_in(manager), []
    page.on("load", lambda: screens.append(page.url))

    def press(name):
        with page.expect_navigation():
            page.get_by_role("button", name=name, exact=True).click()

    page.goto("/p/study/upload/")
    page.get_by_label("File").set_input_files(spreadsheet())
    page.get_by_label("Outputs:").check()
    press("Upload and preview")
    # No rule knows the last model's name, so the preview asks, and then shows that reading.
    with page.expect_navigation():
        page.get_by_role("button", name=re.compile("The systems are.*zebrafinch")).click()
    assert screens.pop().partition("?")[0] == screens[-1].partition("?")[0]
    press("Import and set up a round")
    page.get_by_label("Compare outputs").check()
    press("Create the draft")
    expect(page.locator(".figures")).to_contain_text(re.compile(r"Line-ups\s*72"))
    page.get_by_role("button", name="Launch").click()
    press("Open the round")
    round = Round.objects.get(status="open")
    assert len(screens) == 5 and round.protocol.systems == MODELS

    press("Make personal links (3)")
    links = re.findall(r"\S+/w/\S+", page.locator("#links").input_value())
    for number, link in enumerate(links):
        page.goto(link)
        page.get_by_role("button", name="Start").click()
        expect(page.locator(".contender li")).to_have_count(4)
        assert not [system for system in MODELS if system in page.content()]
        page.evaluate(ANSWER_ALL, number)
    check_complete(round)

    page.goto(round.get_absolute_url())
    page.get_by_role("link", name="Results", exact=True).click()
    expect(page.locator("main table").first.locator("tbody tr").first).to_contain_text("zebrafinch")
    with page.expect_download() as download:
        page.get_by_role("link", name="LaTeX").first.click()
    latex = download.value.path().read_text()
    table = latex[latex.index(r"\midrule") :]
    assert sorted(MODELS, key=table.index) == MODELS[::-1]


# An annotator who prefers the higher version, but for every seventh pair. It sends the page's own
# form, as drawing 216 screens would make this test slow.
ANSWER_ALL = """async (number) => {
    for (let page = document, form; (form = page.querySelector("form.screen[data-send]")); ) {
        const texts = [...page.querySelectorAll(".judged")];
        const [left, right] = texts.map((e) => e.textContent.match(/\\d/)[0]);
        const boxes = form.querySelectorAll("[type=radio]");
        boxes[left > right === (++number % 7 > 0) ? 0 : 2].checked = true;
        const body = new URLSearchParams(new FormData(form));
        const response = await fetch(form.getAttribute("action"), { method: "POST", body });
        page = new DOMParser().parseFromString(await response.text(), "text/html");
    }
}"""


@pytest.mark.parametrize("scripts", [True, False])
def test_a_rating_is_asked_of_the_texts_that_meet_its_condition(
    make_round, browser, browser_page, scripts
):
    round = make_round(2, SYSTEMS[:3], questions=[FIGURATIVE, FLUENCY | IF_FIGURATIVE])
    with browser.new_context(java_script_enabled=scripts) as context:
        page = context.new_page()
        page.goto(second_annotators_link(round))
        if scripts:
            expect(page.locator(".part.active")).to_be_visible()
            expect(page.get_by_text("Fluent?")).to_be_hidden()
            page.keyboard.type("212")
            expect(page.locator(".part:visible")).to_have_count(5)
            page.keyboard.type("43")
        else:
            for part, place in zip(page.locator(".part").all(), (1, 0, 1, 3, 0, 2), strict=True):
                part.locator("label").nth(place).click()
        page.get_by_role("button", name="Next").click()
        expect(page.locator(".advance")).to_contain_text("1 done")
    assert as_seen(round) == ["A: 2; B: 1; C: 2", "A: 4; C: 3"]
