"""The annotator's page in Chromium."""

from playwright.sync_api import expect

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
