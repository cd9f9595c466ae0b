"""The annotator's page in Chromium."""

from django.template import engines
from playwright.sync_api import expect

from annotation.protocol import screens
from annotation.protocol.questions.text import Text
from annotation.rounds.models import Assignment

QUESTIONS = [
    {"name": "metaphor", "type": "choice", "prompt": "A metaphor?", "options": ["yes", "no"]},
    {
        "name": "creativity",
        "type": "scale",
        "prompt": "How new?",
        "min": 1,
        "max": 5,
        "ask_if": {"question": "metaphor", "answers": ["yes"]},
    },
    {"name": "quality", "type": "slider", "prompt": "How good?"},
    {"name": "comment", "type": "text", "prompt": "Anything else?", "required": False},
]
FAULTS = {
    "name": "faults",
    "type": "choice",
    "multiple": True,
    "prompt": "What is wrong?",
    "options": ["grammar", "facts"],
}


def has_done(page, count):
    expect(page.locator(".advance")).to_contain_text(f"{count} done")
    page.wait_for_selector(".question.active")


def test_every_type_of_question_is_answered_by_keyboard(make_round, link_to, browser_page, stored):
    page = browser_page
    page.goto(link_to(make_round(3, questions=QUESTIONS)))
    page.keyboard.type("1475")
    page.keyboard.press("Tab")
    page.keyboard.type("so 1 said")
    page.keyboard.press("Control+Enter")
    has_done(page, 1)
    page.keyboard.type("20\n")
    has_done(page, 2)
    values = [value for _question, value in stored()]
    assert values == ["yes", "4", "75", "so 1 said", "no", None, "0", None]


def test_one_key_answers_puts_off_or_corrects(make_round, link_to, browser_page, stored):
    page, text = browser_page, browser_page.locator(".judged")
    page.goto(link_to(make_round(2)))
    put_off = text.inner_text()
    page.keyboard.press("l")
    expect(text).not_to_have_text(put_off)
    page.keyboard.press("2")
    expect(text).to_have_text(put_off)
    page.keyboard.press("u")
    expect(page.get_by_role("button", name="Save correction")).to_be_visible()
    page.wait_for_load_state()
    page.keyboard.press("4")
    expect(page.get_by_role("status")).to_have_text("Your correction is saved.")
    assert stored() == [("quality", "4")]


def test_an_answer_whose_reply_is_lost_is_sent_again(make_round, link_to, browser_page, stored):
    page, link = browser_page, link_to(make_round())
    notice, sent, outage = page.get_by_text("being sent again"), [], True

    def lose_the_reply(route):
        if is_answer := route.request.method == "POST":
            sent.append(route.request.post_data)
        if is_answer and outage:
            route.fetch()
            route.abort()
        else:
            route.continue_()

    # Before the page loads, because Chromium may let an open page's next request slip past.
    page.route(link, lose_the_reply)
    page.goto(link)
    page.keyboard.press("3")
    expect(notice).to_be_visible()
    assert stored() == [("quality", "3")]
    outage = False
    has_done(page, 1)
    expect(notice).to_be_hidden()
    assert len(sent) > 1 and len(set(sent)) == 1
    assert stored() == [("quality", "3")]


def test_a_phone_in_chinese_needs_no_javascript(make_round, link_to, browser_page, browser, stored):
    link = link_to(make_round(["月亮像一只小船。"], preset="cmc-labelling"))
    phone = {"viewport": {"width": 360, "height": 640}, "has_touch": True, "is_mobile": True}
    page = browser.new_page(locale="zh-CN", java_script_enabled=False, **phone)
    page.goto(link)
    page.get_by_role("button", name="开始").tap()
    page.get_by_text("是比喻 · Metaphor").tap()
    assert page.locator("main").bounding_box()["width"] <= 360
    page.get_by_role("button", name="下一个").tap()
    expect(page.locator("h1")).to_have_text("您已完成")
    assert stored() == [("metaphor", "metaphor")]
    page.close()


def focused_prompt(page):
    """Also checks that the highlight is where the focus is."""
    (highlighted,) = page.locator(".question.active").all()
    assert highlighted.evaluate("question => question.contains(document.activeElement)")
    return highlighted.locator("legend").inner_text()


def test_typing_fires_no_shortcut(make_round, link_to, browser_page):
    page = browser_page
    page.goto(link_to(make_round(6, questions=[QUESTIONS[0], QUESTIONS[3]])))
    page.wait_for_selector(".question.active")
    page.keyboard.type("loses 2 details", delay=30)
    assert page.get_by_role("radio", checked=True).count() == 0
    page.get_by_role("radio", name="yes").click()
    page.keyboard.type("loses details")
    expect(page.locator("[name=q_comment]")).to_have_value("loses details")
    page.wait_for_timeout(500)
    assert list(Assignment.objects.values_list("state", flat=True)) == ["leased"]


def test_keys_go_to_the_question_that_has_the_focus(make_round, link_to, browser_page, stored):
    page, questions = browser_page, [QUESTIONS[2], QUESTIONS[0], FAULTS]
    page.goto(link_to(make_round(["A long line.\n" * 200], questions=questions)))
    page.wait_for_selector(".question.active")
    page.keyboard.type("75")
    page.keyboard.press("PageDown")
    page.wait_for_function("() => scrollY > 300")
    page.keyboard.press("ArrowDown")
    assert focused_prompt(page) == "A metaphor?"
    page.keyboard.press("Tab")
    page.keyboard.press("Tab")
    assert focused_prompt(page) == "What is wrong?"
    page.keyboard.type("021")
    page.keyboard.press("ArrowUp")
    page.keyboard.type("2\n")
    expect(page.locator("h1")).to_have_text("You have finished")
    assert [value for _question, value in stored()] == ["75", "no", '["facts","grammar"]']


def test_a_double_tap_skips_one_task(make_round, link_to, browser_page):
    page = browser_page
    page.goto(link_to(make_round(4)))
    page.wait_for_selector(".question.active")
    # The second tap comes just after the next screen.
    page.evaluate("""() => document.addEventListener("screen", () => setTimeout(() => {
        document.querySelector("[value=skip]").click();
        document.body.dataset.tapped = "twice";
    }), {once: true})""")
    page.get_by_role("button", name="Skip").click()
    page.wait_for_selector("[data-tapped] form:not([aria-busy])")
    assert Assignment.objects.filter(state="skipped").count() == 1


def test_a_question_s_own_script_gets_its_hidden_input_back(
    make_round, link_to, browser_page, monkeypatch
):
    script = """
        const input = () => document.querySelector("[name=q_comment]");
        const output = () => document.querySelector("output");
        document.addEventListener("screen", () => output().value = `drawn: ${input().value}`);
        document.addEventListener("keydown", (event) => {
            if (event.key !== "s") return;
            event.preventDefault();
            input().value += "s";
            input().dispatchEvent(new Event("input", {bubbles: true}));
        });"""
    own = engines["django"].from_string(
        '<input type="hidden" name="{{ field }}" value="{{ widget.value }}"><output></output>'
        '<script type="module" src="/own.js"></script>'
    )
    monkeypatch.setattr(Text, "template", own)
    monkeypatch.setattr(screens, "_blank_screens", {})
    page = browser_page
    page.route("/own.js", lambda route: route.fulfill(body=script, content_type="text/javascript"))
    page.goto(link_to(make_round(2, questions=[QUESTIONS[0], QUESTIONS[3] | {"prompt": "Own?"}])))
    expect(page.locator("output")).to_have_text("drawn:")
    page.keyboard.type("1ss")
    page.reload()
    expect(page.locator("output")).to_have_text("drawn: ss")
    page.keyboard.press("Enter")
    has_done(page, 1)
    expect(page.locator("output")).to_have_text("drawn:")
