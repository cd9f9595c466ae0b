"""Long answers, conversations and hostile texts in Chromium."""

import json

import pytest
from playwright.sync_api import expect

from annotation.rounds.people import invite
from metaphorum.tables.records import ItemRecord
from tests.displays.texts import ANSWER, CONVERSATION, HOSTILE, NEWS
from tests.routes.test_accessibility import _OVERFLOW, AXE, DESKTOP, PHONE, RUN_AXE

CHAT = {"input": "chat", "output": "markdown"}


@pytest.fixture
def open_task(browser_page):
    def first_task(round):
        (link,) = invite(round=round, count=1, simulated=True).values()
        browser_page.set_viewport_size(DESKTOP)
        browser_page.goto(link)
        return browser_page

    return first_task


def assert_accessible(page):
    page.evaluate(AXE.read_text())
    for scheme, size in [("light", DESKTOP), ("dark", PHONE)]:
        page.emulate_media(color_scheme=scheme)
        page.set_viewport_size(size)
        assert page.evaluate(RUN_AXE, None) == []
        assert page.evaluate(_OVERFLOW) == 0


def test_the_questions_stay_beside_a_long_answer(make_round, open_task):
    page = open_task(make_round([json.dumps(CONVERSATION)], {"a": [ANSWER]}, display=CHAT))
    judged, question = page.locator(".judged"), page.locator(".question")
    expect(page.locator(".chat > li")).to_have_count(len(CONVERSATION))
    expect(question).to_be_in_viewport(ratio=1)
    judged.get_by_text("a parabola").scroll_into_view_if_needed()
    expect(question).to_be_in_viewport(ratio=1)
    text = judged.bounding_box()
    assert question.bounding_box()["x"] > text["x"] + text["width"]

    page.locator(".outputs summary").click()
    expect(judged).to_be_hidden()
    assert page.locator(".outputs .source .text").text_content() == ANSWER
    page.locator(".outputs summary").click()
    assert_accessible(page)


def test_a_sentence_stays_large_above_its_questions(make_round, open_task):
    page = open_task(make_round(1, ["a"], display={"output": "markdown"}))
    judged = page.locator(".judged")
    assert judged.evaluate("text => parseFloat(getComputedStyle(text).fontSize)") > 20
    assert page.locator(".question").bounding_box()["y"] > judged.bounding_box()["y"]


def test_hostile_texts_run_nothing_load_nothing_and_hide_nothing(
    make_round, open_task, browser_page
):
    requests, errors = [], []
    browser_page.on("request", lambda request: requests.append(request.url))
    browser_page.on("console", lambda line: errors.append(line.text))
    turns = json.dumps([{"role": "assistant", "content": text} for text in HOSTILE])
    page = open_task(make_round([turns], {"a": [ANSWER]}, display=CHAT))
    shown = page.locator(".chat > li").all_inner_texts()
    assert [text for text, seen in zip(HOSTILE, shown, strict=True) if "payload" not in seen] == []
    page.locator(".chat .link", has_text="Click").first.click()
    assert page.locator(".unit :is(a, img, script, style, iframe, form, input)").count() == 0
    assert page.evaluate("window.payload") is None
    assert [url for url in requests if "/static/" not in url] == [page.url]
    assert errors == []


def test_a_hebrew_sentence_that_begins_in_latin_letters_starts_on_the_right(make_round, open_task):
    outputs = {"a": ["Google Maps, כך נמסר, תעודכן."]}
    page = open_task(make_round(["Google Maps will be updated."], outputs, language="he"))
    left_of = """(text, at) => {
        const range = new Range();
        range.setStart(text.firstChild, at);
        range.setEnd(text.firstChild, at + 1);
        return range.getBoundingClientRect().left;
    }"""
    judged = page.locator(".judged [lang=he]")
    assert judged.evaluate(left_of, 0) > judged.evaluate(left_of, 14) > judged.evaluate(left_of, 24)
    expect(page.locator(".original [lang=en]")).to_have_attribute("dir", "ltr")


def test_long_neighbours_leave_a_segment_on_the_first_screen(make_round, open_task):
    texts = ["A long paragraph. " * 100, "A short one."]
    items = [ItemRecord(str(n), text, fields={"document": "d"}) for n, text in enumerate(texts)]
    page = open_task(make_round(items, {"a": texts}))
    page.keyboard.press("1")
    expect(page.locator(".current", has_text="A short one.")).to_be_in_viewport(ratio=1)


def test_a_right_to_left_document_is_rated_by_keyboard(make_round, open_task):
    items = [ItemRecord(str(n), text, fields={"document": "news"}) for n, text in enumerate(NEWS)]
    page = open_task(make_round(items, {"a": list(NEWS.values())}, language="he"))
    for done, translation in enumerate(list(NEWS.values())[:4]):
        expect(page.locator(".current .judged [dir=rtl]")).to_have_text(translation)
        expect(page.locator(".current")).to_be_in_viewport(ratio=1)
        page.keyboard.press(str(done + 1))
    expect(page.get_by_text("Segment 5 of 6")).to_be_visible()
    first = page.get_by_text(next(iter(NEWS.values())))
    expect(first).to_be_hidden()
    page.get_by_text("Earlier in the document").press("Enter")
    expect(first).to_be_visible()
    assert_accessible(page)
