"""Marking spans in Chromium."""

import pytest
from playwright.sync_api import expect

from annotation.rounds.spans import span_rows
from metaphorum.tables.records import ItemRecord
from tests.routes.test_accessibility import AXE, RUN_AXE

# Before and in each span stands something that the browser counts otherwise than code points.
FAMILY, CAFE, RIVER, ARABIC = "👨‍👩‍👧", "cafe\u0301", "一条𠮷河", "مَرْحَبًا بِكُمْ"
MIXED = f"𝒳 🇫🇷 {FAMILY} at the {CAFE}\r\n时间是{RIVER}。 {ARABIC} end"
WANTED = [f"{FAMILY} at", CAFE, RIVER, ARABIC]
WORDS = {"name": "q", "type": "spans", "prompt": "Mark."}
ERRORS = WORDS | {
    "categories": {"fact": ["name", "date"], "style": []},
    "severities": {"minor": 1, "major": 5},
    "omissions": True,
    "notes": True,
}
PLAIN = "The old cat sat on the red mat."
_CENTRE = """(text, [from, to]) => {
    const range = new Range();
    range.setStart(text.firstChild, from);
    range.setEnd(text.firstChild, to);
    const { x, y, width, height } = range.getBoundingClientRect();
    return [x + width / 2, y + height / 2];
}"""


def centre(page, words, nth=0):
    text = page.locator(".surface .text").nth(nth)
    start = len(text.text_content().partition(words)[0].encode("utf-16-le")) // 2
    return text.evaluate(_CENTRE, [start, start + len(words.encode("utf-16-le")) // 2])


def drag(page, first, last):
    page.mouse.move(*centre(page, first))
    page.mouse.down()
    page.mouse.move(*centre(page, last), steps=3)
    page.mouse.up()


def press(page, keys):
    for key in keys.split():
        name, _times, count = key.partition("*")
        for _each in range(int(count or 1)):
            page.keyboard.press(name)


def opened(page, link):
    page.goto(link)
    page.wait_for_selector(".question.active, .part.active")
    return page


def send(page):
    """Waits for what follows: the next screen, the end or a fault."""
    page.get_by_role("button", name="Next").click()
    page.locator(".ending, .errorlist, .advance:has-text('1 done')").wait_for()


def stored(round):
    return [
        (row.output[row.start : row.end] if row.end else None, row.category, row.severity, row.note)
        for row in span_rows(round)
    ]


def by_mouse(page):
    drag(page, FAMILY, "at")
    page.mouse.click(*centre(page, CAFE))
    drag(page, "河", "一")
    drag(page, *ARABIC.split())


def by_keyboard(page):
    press(page, "ArrowRight*3 Shift+ArrowRight Space ArrowRight*2 Space")
    press(page, "ArrowRight*4 Shift+ArrowRight*3 Space ArrowRight*2 Shift+ArrowRight Enter")


@pytest.mark.parametrize("marking", [by_mouse, by_keyboard])
def test_spans_across_emoji_accents_chinese_and_arabic_survive_a_reload_and_export_rightly(
    marking, make_round, link_to, browser_page, exported
):
    page = opened(browser_page, link_to(make_round([MIXED], questions=[WORDS])))
    marking(page)
    expect(page.locator(".marked-list .words")).to_have_text(WANTED)
    page.reload()
    expect(page.locator(".marked-list .words")).to_have_text(WANTED)
    send(page)
    offsets = [(MIXED.index(words), MIXED.index(words) + len(words)) for words in WANTED]
    assert exported("output start end") == [(MIXED, str(start), str(end)) for start, end in offsets]


def test_labels_overlaps_omissions_and_notes_by_keyboard(make_round, link_to, browser_page):
    round = make_round([PLAIN] * 2, questions=[ERRORS])
    page = opened(browser_page, link_to(round))
    press(page, "ArrowRight*2 Shift+ArrowRight 1 2 2 n")
    page.keyboard.type("so 1 said\n")
    press(page, "2 Shift+ArrowRight 1 m 2 2 End Space Escape Home 2 1 Delete Control+z Enter")
    expect(page.locator(".advance")).to_contain_text("1 done")
    page.wait_for_selector(".question.active")
    press(page, "Enter 0 Enter")
    expect(page.locator(".ending")).to_be_visible()
    assert set(stored(round)) == {
        ("The", "style", "minor", ""),
        ("old cat", "fact/date", "major", "so 1 said"),
        ("cat sat", "style", "minor", ""),
        (None, "style", "major", ""),
        (None, "", "", ""),
    }


def test_the_mouse_labels_resizes_and_cannot_send_an_unlabelled_span(
    make_round, link_to, browser_page
):
    round = make_round([PLAIN], questions=[ERRORS])
    page, chooser = opened(browser_page, link_to(round)), browser_page.locator(".chooser")
    page.mouse.click(*centre(page, "old"))
    page.locator(".handle.end").hover()
    page.mouse.down()
    page.mouse.move(*centre(page, "sat"), steps=3)
    page.mouse.up()
    backdrop = chooser.evaluate("box => getComputedStyle(box, '::backdrop').backgroundColor")
    assert backdrop == "rgba(0, 0, 0, 0)", "The text must stay readable."
    for label in ("major", "fact", "name"):
        chooser.get_by_role("button", name=label).click()
    expect(chooser).to_be_hidden()
    drag(page, "red", "mat")
    page.locator(".advance").click()
    page.get_by_role("button", name="Next").click()
    expect(chooser).to_contain_text("red mat")
    for label in ("style", "minor"):
        chooser.get_by_role("button", name=label).click()
    page.get_by_label("Nothing to mark").check()
    expect(page.locator(".marked-list li")).to_have_count(0)
    page.get_by_label("Nothing to mark").uncheck()
    send(page)
    assert stored(round) == [
        ("old cat sat", "fact/name", "major", ""),
        ("red mat", "style", "minor", ""),
    ]


def test_two_taps_mark_a_phrase_on_a_phone(make_round, link_to, browser_page):
    round = make_round([PLAIN], questions=[ERRORS])
    phone = {"viewport": {"width": 360, "height": 640}, "has_touch": True, "is_mobile": True}
    with browser_page.context.browser.new_context(**phone) as context:
        page = opened(context.new_page(), link_to(round))
        page.touchscreen.tap(*centre(page, "The"))
        page.touchscreen.tap(*centre(page, "sat"))
        for label in ("style", "major"):
            page.locator(".chooser").get_by_role("button", name=label).tap()
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        send(page)
    assert stored(round) == [("The old cat sat", "style", "major", "")]


def test_a_span_in_two_scripts_has_a_handle_on_each_side_and_the_sheet_keeps_its_head(
    make_round, link_to, browser_page
):
    round = make_round(["إلى مدرسة Oxford في"], preset="mqm", guidelines="")
    browser_page.set_viewport_size({"width": 360, "height": 640})
    page = opened(browser_page, link_to(round))
    press(page, "ArrowLeft*2 Shift+ArrowLeft Space 2 2")
    start, end = (page.locator(f".handle.{side}").bounding_box()["x"] for side in ("start", "end"))
    assert end < centre(page, "Oxford")[0] < centre(page, "مدرسة")[0] < start
    for name in ("Close", "major"):
        expect(page.locator(".chooser").get_by_role("button", name=name)).to_be_in_viewport(ratio=1)


def test_the_arrows_follow_a_right_to_left_text_by_characters(make_round, link_to, browser_page):
    round = make_round([ARABIC], questions=[WORDS | {"snap": "characters"}], language="ar")
    page = opened(browser_page, link_to(round))
    press(page, "ArrowLeft*2 Shift+ArrowLeft Space")
    send(page)
    assert stored(round) == [("رْحَ", "", "", "")]


def test_markdown_is_marked_in_its_source_inside_its_document(
    make_dataset, make_round, link_to, browser_page
):
    items = [ItemRecord(key, f"Source {key}.", fields={"document": "d"}) for key in "12"]
    dataset = make_dataset(items, {"first": ["A **bold** claim.", "More."]})
    round = make_round(dataset=dataset, questions=[WORDS], display={"output": "markdown"})
    page = opened(browser_page, link_to(round))
    expect(page.locator(".segment.current .surface")).to_have_text("A **bold** claim.")
    page.mouse.click(*centre(page, "bold"))
    send(page)
    assert [(row.start, row.end) for row in span_rows(round)] == [(4, 8)]


def test_each_output_of_a_lineup_is_marked_where_it_stands(
    make_dataset, make_round, link_to, browser_page
):
    dataset = make_dataset(1, {"first": ["A cat ran."], "second": ["The old cat ran."]})
    round = make_round(dataset=dataset, questions=[WORDS | {"each": True}])
    for _turn in range(2):
        page = opened(browser_page, link_to(round))
        expect(page.locator(".unit .surface")).to_have_count(2)
        for nth, text in enumerate(page.locator(".surface .text").all_text_contents()):
            page.mouse.click(*centre(page, "old" if "old" in text else "ran", nth))
        send(page)
    marked = [(row.system, row.output[row.start : row.end]) for row in span_rows(round)]
    assert sorted(marked) == [("first", "ran")] * 2 + [("second", "old")] * 2


def test_spans_are_marked_without_javascript(make_round, link_to, browser_page):
    round = make_round([MIXED], questions=[ERRORS])
    with browser_page.context.browser.new_context(java_script_enabled=False) as context:
        page = context.new_page()
        page.goto(link_to(round))
        page.get_by_label("Words").first.fill("3-4, 6")
        page.get_by_role("combobox", name="Category").first.select_option("style")
        send(page)
        expect(page.locator(".errorlist")).to_have_text("Give each span a severity.")
        for row in range(2):
            page.get_by_role("combobox", name="Severity").nth(row).select_option("minor")
        page.get_by_role("button", name="Next").click()
        expect(page.locator(".ending")).to_be_visible()
    assert stored(round) == [(words, "style", "minor", "") for words in WANTED[:2]]


def test_a_manager_settles_by_marking(make_round, mark, browser_page, sign_in, manager, exported):
    round = make_round([PLAIN], questions=[WORDS])
    mark(round, lambda text: [[4, 7]])
    sign_in(manager)
    browser_page.goto("/p/study/rounds/pilot/spans/")
    browser_page.get_by_role("link", name="Settle", exact=True).click()
    for word in ("old", "red"):
        browser_page.mouse.click(*centre(browser_page, word))
    browser_page.get_by_role("button", name="Settle and go on").click()
    expect(browser_page.locator(".badge.success").last).to_have_text("Settled")
    assert exported("annotator start end", "--settled") == [("settled", "23", "26")]


def test_other_rounds_load_neither_the_script_nor_the_styles(make_round, link_to, client):
    assert "spans" not in client.get(link_to(make_round())).text


def test_a_second_and_conditional_question_marks_its_own_copy(make_round, link_to, browser_page):
    more = {"name": "more", "type": "choice", "prompt": "More?", "options": ["yes", "no"]}
    second = WORDS | {"name": "second", "ask_if": {"question": "more", "answers": ["yes"]}}
    round = make_round([PLAIN] * 2, questions=[WORDS, more, second])
    page = opened(browser_page, link_to(round))
    press(page, "0 ArrowDown 2")
    send(page)
    page.wait_for_selector(".question.active")
    page.mouse.click(*centre(page, "old"))
    page.get_by_label("yes").check()
    page.mouse.click(*centre(page, "red", 1))
    page.get_by_role("button", name="Next").click()
    expect(page.locator(".ending")).to_be_visible()
    found = {(row.criterion, row.start) for row in span_rows(round)}
    assert found == {("q", None), ("q", 4), ("second", 23)}


@pytest.mark.skipif(not AXE.exists(), reason="axe-core is missing; `make test` installs it.")
def test_the_chooser_and_the_overlay_are_accessible(
    make_round, mark, link_to, browser_page, sign_in, manager
):
    def faults():
        page.evaluate(AXE.read_text())
        found = page.evaluate(RUN_AXE, None)
        page.emulate_media(color_scheme="dark")
        found += page.evaluate(RUN_AXE, ["color-contrast"])
        page.emulate_media(color_scheme="light")
        return found

    round = make_round([PLAIN], questions=[ERRORS])
    mark(round, lambda text: [[4, 11, "style", "minor", "Odd"]])
    page = opened(browser_page, link_to(round))
    press(page, "ArrowRight 2 1 End 1")
    assert faults() == []
    sign_in(manager)
    page.goto("/p/study/rounds/pilot/spans/settle/?unit=u1")
    page.wait_for_selector(".surface")
    assert faults() == []
