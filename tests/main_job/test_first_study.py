"""A newcomer's way through the product, in a browser alone.

With SCREENSHOTS=docs/images, this also takes the pictures of docs/first-study.md.
"""

import os
import re
from pathlib import Path

from openpyxl import Workbook
from playwright.sync_api import expect

from tests.main_job.scripts import annotate

DESKTOP = {"viewport": {"width": 1100, "height": 760}}
PHONE = {"viewport": {"width": 375, "height": 760}, "has_touch": True, "is_mobile": True}
ROWS = [
    ("月亮", "月亮像一枚被河水磨薄的硬币。", "月亮月亮在天上的。"),
    ("雨", "雨是天空写给屋檐的一封长信。", "雨下得像下雨一样。"),
    ("时间", "时间像一只不肯回头的猫。", "时间是很多的时间了。"),
    ("炊烟", "炊烟是村庄踮起的脚尖。", "炊烟在有房子上面。"),
    ("黄昏", "黄昏像一杯慢慢凉下去的茶。", "黄昏的到了晚上。"),
    ("铁轨", "铁轨是大地上拉不拢的拉链。", "铁轨有两条是铁的。"),
]


def picture(page, name):
    if folder := os.environ.get("SCREENSHOTS"):
        page.screenshot(path=Path(folder, f"{name}.png"))


def spreadsheet(path):
    book = Workbook()
    book.active.append(["Input", "Model", "Output"])
    for word, tuned, baseline in ROWS:
        book.active.append([word, "tuned", tuned])
        book.active.append([word, "baseline", baseline])
    book.save(path)
    return path


def launch(page, file):
    """Returns how many screens it took."""
    screens = []
    page.on("load", lambda page: screens.append(page.url))
    page.get_by_role("link", name="Upload texts").click()
    page.locator("[type=file]").set_input_files(file)
    page.get_by_role("button", name="Upload and preview").click()
    expect(page.locator("#records tbody tr").first).to_contain_text("tuned")
    picture(page, "preview")
    page.get_by_role("button", name="Import and set up a round").click()
    expect(page.get_by_label("Rate outputs")).to_be_checked()
    picture(page, "question")
    page.get_by_role("button", name="Create the draft").click()
    expect(page.get_by_role("button", name="Launch")).to_be_visible()
    picture(page, "draft")
    page.get_by_role("button", name="Launch").click()
    page.get_by_role("button", name="Open the round").click()
    expect(page.locator("main")).to_contain_text("The round is open.")
    page.wait_for_load_state()
    return len(screens)


def rate_on_a_phone(page, link):
    page.goto(link)
    page.get_by_role("button", name="开始").tap()
    for done in range(2 * len(ROWS)):
        expect(page.locator(".advance")).to_contain_text(f"已完成 {done} 条")
        expect(page.locator("legend").first).to_have_text("这段文本写得通顺吗？")
        is_tuned = page.locator(".judged").inner_text() in [row[1] for row in ROWS]
        # Nobody reads this fast: so soon after Next, a tap is the second half of a double tap.
        page.wait_for_timeout(500)
        for question in page.locator(".question").all():
            question.locator("label").nth(3 * is_tuned + done % 2).tap()
        if done == 1:
            page.evaluate("scrollTo(0, 0)")
            picture(page, "phone")
        page.get_by_role("button", name="下一个").tap()
    expect(page.locator("h1")).to_have_text("您已完成")


def test_from_a_spreadsheet_to_a_latex_table(cli, serve, browser, tmp_path):
    serve()
    manager = browser.new_page(**DESKTOP)
    manager.goto(serve.printed(r"Manager link.*: (\S+)"))
    manager.locator("main button.primary").click()
    manager.goto(cli.environment["METAPHORUM_BASE_URL"])
    manager.get_by_label("Name").fill("poems")
    manager.get_by_role("button", name="Create").click()
    manager.wait_for_url("**/poems/**")
    assert launch(manager, spreadsheet(tmp_path / "metaphors.xlsx")) <= 5
    manager.get_by_role("button", name="Make personal links").click()
    link = manager.locator("#links").input_value().split()[1]

    phone = browser.new_page(locale="zh-CN", **PHONE)
    rate_on_a_phone(phone, link)
    phone.close()
    invited = cli("round", "invite", "poems/metaphors-ratings", "--count", 2, "--simulated")
    for script in invited.stdout.split():
        annotate(script, lambda values: values[2])

    manager.get_by_role("link", name="Results").click()
    expect(manager.locator("main table").first).to_contain_text("baseline")
    expect(manager.locator("img.plot").first).not_to_have_js_property("naturalWidth", 0)
    picture(manager, "results")
    with manager.expect_download() as download:
        manager.get_by_role("link", name="LaTeX").first.click()
    assert re.search(r"\\begin\{tabular\}.*tuned &", Path(download.value.path()).read_text(), re.S)
    manager.close()
