"""An annotator's whole sitting in Chromium, by keyboard alone and on a phone, with axe-core."""

import json

import pytest
from playwright.sync_api import expect

from annotation.rounds.models import Flag
from metaphorum.tables.records import ItemRecord
from tests.displays.texts import ANSWER, CONVERSATION
from tests.routes.test_accessibility import _OVERFLOW, AXE, PHONE, RUN_AXE

COMMENT = "loses details, 1 of 2"
FILLED = {"q_score": ["75"], "q_right": ["no"], "q_faults": ["style", "facts"], "q_why": [COMMENT]}
STORED = ["75", "no", '["facts","style"]', COMMENT]
SEGMENTS = {
    "The council met on Monday.": "המועצה התכנסה ביום שני.",
    "Google Maps, it said, will be updated.": "Google Maps, כך נמסר, תעודכן.",
    "The work takes 3 weeks.": "העבודה תימשך 3 שבועות.",
}


def questions(score, right, faults, why):
    return [
        {"name": "score", "type": "slider", "prompt": score},
        {"name": "right", "type": "choice", "prompt": right, "options": ["yes", "no"]},
        {"name": "faults", "type": "choice", "prompt": faults, "options": ["style", "facts"]}
        | {"multiple": True},
        {"name": "why", "type": "text", "prompt": why},
    ]


def conversations(make_round):
    items = [json.dumps([*CONVERSATION, {"role": "user", "content": f"Try {n}."}]) for n in "123"]
    return make_round(
        items,
        {"tutor": [ANSWER] * 3},
        display={"input": "chat", "output": "markdown"},
        guidelines="Check the maths.",
        questions=questions("How helpful?", "Is it right?", "What is wrong?", "Why?"),
    )


def hebrew_document(make_round):
    items = [ItemRecord(str(n), text, fields={"doc": "news"}) for n, text in enumerate(SEGMENTS)]
    return make_round(
        items,
        {"translator": list(SEGMENTS.values())},
        document="doc",
        language="he",
        input_language="en",
        guidelines="יש לדרג רק את הקטע המסומן.",
        questions=questions("מה איכות התרגום?", "האם הוא מדויק?", "מה לא בסדר?", "מדוע?"),
    )


class Keyboard:
    device = {"viewport": {"width": 1280, "height": 720}}

    def __init__(self, page):
        self.page = page

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def begin(self):
        self.press("7", "5", "ArrowDown", "2")

    def finish(self):
        self.press("1", "2", "ArrowDown")
        self.page.keyboard.type(COMMENT)

    def go_on(self):
        self.press("Control+Enter")

    def use(self, key):
        self.press("Escape", key)

    def skip_anyway(self):
        self.press("Tab", "Enter")

    def write(self, name, text):
        expect(self.page.locator(f"[name={name}]")).to_be_focused()
        self.page.keyboard.type(text)


class Phone(Keyboard):
    device = {"viewport": PHONE, "has_touch": True, "is_mobile": True}

    def tap(self, *selectors):
        for selector in selectors:
            self.page.locator(selector).tap()

    def begin(self):
        self.write("q_score", "75")
        self.tap("label:has([value=no])")

    def finish(self):
        self.tap("label:has([value=style])", "label:has([value=facts])")
        self.write("q_why", COMMENT)

    def go_on(self):
        self.tap(".onward .primary")

    def use(self, key):
        control = self.page.locator(f"[data-key={key}]")
        assert min(control.bounding_box()[side] for side in ("width", "height")) >= 44
        control.tap()

    def skip_anyway(self):
        self.tap("[value=skip-anyway]")

    def write(self, name, text):
        self.tap(f"[name={name}]")
        self.page.keyboard.type(text)


def ready(page, key=None):
    """Waits for a task, which is another than that of `key`, and returns its own key."""
    other = f":not([data-draft='{key}'])" if key else ""
    page.wait_for_selector(f"form{other}:not([aria-busy]) .question.active")
    return page.locator("form").get_attribute("data-draft")


def filled(page):
    ready(page)
    return page.evaluate("""() => {
        const form = new FormData(document.querySelector("form"));
        const names = [...form.keys()].filter((name) => name.startsWith("q_") && form.get(name));
        return Object.fromEntries(names.map((name) => [name, form.getAll(name)]));
    }""")


@pytest.mark.skipif(not AXE.exists(), reason="axe-core is missing; `make test` installs it.")
@pytest.mark.parametrize("way", [Keyboard, Phone])
@pytest.mark.parametrize(("work", "locale"), [(conversations, "en"), (hebrew_document, "he")])
def test_nothing_is_lost_through_any_interruption(
    make_round, link_to, browser, browser_page, stored, tmp_path, way, work, locale
):
    link, errors = link_to(work(make_round)), []
    context = browser.new_context(locale=locale, **way.device)
    context.on("weberror", lambda error: errors.append(error.error))

    def new_tab():
        tab = context.new_page()
        tab.goto(link)
        return tab, way(tab)

    def check(name):
        page.evaluate(AXE.read_text())
        assert (page.evaluate(RUN_AXE, None), page.evaluate(_OVERFLOW)) == ([], 0), name
        page.screenshot(path=tmp_path / f"{name}.png")

    def is_at(selector):
        page.wait_for_selector(selector)
        page.wait_for_load_state()

    page, hand = new_tab()
    expect(page.locator("html")).to_have_css("direction", "rtl" if locale == "he" else "ltr")
    hand.go_on()
    first = ready(page)
    expect(
        page.locator(".segment.current [lang=he]" if locale == "he" else ".judged math").first
    ).to_be_visible()
    hand.begin()
    page.reload()
    assert filled(page) == {"q_score": ["75"], "q_right": ["no"]}
    hand.finish()
    check("task")

    for come_back in (page.go_back, hand.go_on):
        hand.use("g")
        is_at("article.guidelines")
        come_back()
        assert filled(page) == FILLED

    # The network fails while the answer is sent, and the tab is closed.
    context.set_offline(True)
    hand.go_on()
    expect(page.locator(".offline")).to_be_in_viewport(ratio=1)
    check("offline")
    # Closing a page ends its simulated network cut first, and a last try could get through.
    page.evaluate("() => { window.fetch = () => new Promise(() => {}); }")
    page.close()
    context.set_offline(False)
    page, hand = new_tab()
    assert (filled(page), stored()) == (FILLED, [])

    hand.use("l")
    second = ready(page, first)
    assert filled(page) == {}
    hand.begin()
    hand.use("s")
    expect(page.locator("[value=skip-anyway]")).to_be_in_viewport()
    check("skip")
    hand.skip_anyway()
    third = ready(page, second)

    # A flag with half an answer, then a second note, sent with Next through a short cut.
    hand.begin()
    hand.use("f")
    hand.write("note", "Cut off.")
    hand.press("Control+Enter") if way is Keyboard else hand.tap("[value=flag]")
    is_at(".faulty.active")
    check("flag")
    hand.finish()
    hand.use("f")
    hand.write("note", "Rude, too.")
    hand.press("Escape")
    context.set_offline(True)
    hand.press("Shift+Tab", "Shift+Tab", "Shift+Tab", "Enter") if way is Keyboard else hand.go_on()
    expect(page.locator(".offline")).to_be_visible()
    context.set_offline(False)
    assert ready(page, third) == first and filled(page) == FILLED
    assert Flag.objects.get().note == "Cut off.\n\nRude, too."

    # Another tab answers first. This one then shows that answer, and replaces it.
    other, other_hand = new_tab()
    ready(other)
    other.locator("[name=q_why]").fill("From the other tab")
    other_hand.go_on()
    other.wait_for_selector("[data-idle=finished]")
    page.bring_to_front()
    hand.go_on()
    expect(page.locator(".earlier")).to_contain_text("From the other tab")
    page.reload()
    assert filled(page) == FILLED
    check("conflict")
    hand.go_on()
    is_at("[data-idle=finished]")
    expect(page.get_by_role("status")).to_be_visible()
    check("finished")
    page.goto(f"{link}history/")
    page.locator(".languages summary").click()
    check("history")

    assert [value for _question, value in stored()] == STORED * 2
    assert errors == []
    context.close()


def test_a_plain_task_takes_under_40_kB(make_round, link_to, browser_page):
    responses = []
    browser_page.on("response", lambda response: responses.append(response))
    browser_page.goto(link_to(make_round()), wait_until="networkidle")
    sizes = [response.request.sizes() for response in responses]
    total = sum(size["responseHeadersSize"] + size["responseBodySize"] for size in sizes)
    assert len(sizes) > 3 and total < 40_000


def test_a_draft_is_saved_without_javascript(make_round, link_to, browser, browser_page):
    link = link_to(make_round(questions=questions("?", "?", "?", "Why?")))
    page = browser.new_page(java_script_enabled=False)
    page.goto(link)
    page.get_by_role("textbox", name="Why?").fill(COMMENT)
    with page.context.expect_page():
        page.get_by_role("link", name="Guidelines").click()
    page.get_by_role("button", name="Save a draft").click()
    expect(page.get_by_role("status")).to_have_text("Your draft is saved.")
    page.goto(link)
    expect(page.get_by_role("textbox", name="Why?")).to_have_value(COMMENT)
    page.close()
