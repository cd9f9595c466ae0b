"""Workers and a manager in Chromium, against the live test server."""

import json
import shutil
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from annotation.recruiting.models import GoldAnswer
from annotation.recruiting.screening.pools import pool_of
from annotation.recruiting.sync_schedule import sync_due_campaigns
from annotation.rounds.lifecycle import launch_round
from tests.recruiting.working import GOLD, ratings_per_task, synced


@pytest.fixture
def live_publish(publish, settings, live_server):
    settings.BASE_URL = live_server.url
    return publish


@pytest.fixture
def page_without_cookies(browser, tmp_path):
    """Chromium with "block all cookies" set, as in its own preferences."""
    preferences = tmp_path / "profile" / "Default" / "Preferences"
    preferences.parent.mkdir(parents=True)
    blocked = {"profile": {"default_content_setting_values": {"cookies": 2}}}
    preferences.write_text(json.dumps(blocked))
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    with browser.browser_type.launch_persistent_context(
        tmp_path / "profile", executable_path=path
    ) as context:
        context.set_default_timeout(60_000)
        yield context.new_page()


def rate(screen, text, value):
    expect(screen.locator(".judged")).to_contain_text(text)
    screen.get_by_role("radio", name=str(value)).check()
    screen.get_by_role("button", name="Next").click()


def consent_and_start(screen):
    screen.get_by_role("button", name="I agree").click()
    expect(screen.get_by_text("Be fair.")).to_be_visible()
    screen.get_by_role("button", name="Start").click()


def test_a_worker_qualifies_and_rates_in_a_cross_site_frame_without_cookies(
    mturk, make_round, live_publish, live_server, page_without_cookies
):
    assert urlsplit(live_server.url).hostname != urlsplit(mturk.origin).hostname
    round = make_round(2, guidelines="Be fair.", screening={"gold": GOLD[:2]})
    screening, worker = live_publish(round, "mturk", "screening"), mturk.add_worker()
    page, complaints = page_without_cookies, []
    page.on("pageerror", lambda error: complaints.append(error))
    frame = page.frame_locator("iframe")

    def accept():
        work = mturk.accept(worker, mturk.hits_for(worker)[0])
        page.goto(f"{mturk.origin}/work/{work.hit.id}/{work.id}")
        return work

    def submit():
        frame.get_by_role("button", name="Submit the HIT").click()
        expect(frame.get_by_text("HIT submitted")).to_be_visible()

    page.goto(f"{mturk.origin}/work/{mturk.hits_for(worker)[0].id}")
    expect(frame.get_by_text("Accept the HIT to start.")).to_be_visible()
    try_cookie = "document.cookie = 'a=b; SameSite=None; Secure', document.cookie"
    assert [each.evaluate(try_cookie) for each in page.frames] == ["", ""]

    test = accept()
    consent_and_start(frame)
    for item in GOLD[:2]:
        rate(frame, item["input"], item["quality"])
    submit()
    synced(screening)
    rating = live_publish(round, "mturk", tasks_per_hit=2)
    work = accept()
    for done in range(2):
        expect(frame.get_by_text(f"{done} done")).to_be_visible()
        rate(frame, "Plain sentence", 3)
    submit()
    synced(rating)
    assert (test.status, work.status, ratings_per_task(round)) == ("Approved", "Approved", {1: 2})
    assert page.context.cookies() == [] and complaints == []


def test_the_test_keeps_drafts_and_retries_in_a_frame_without_storage(
    mturk, make_round, live_publish, page_without_cookies
):
    practice = [{"input": "Practice text.", "quality": 1}]
    round = make_round(guidelines="Be fair.", screening={"gold": GOLD[:2], "practice": practice})
    live_publish(round, "mturk", "screening")
    worker, page = mturk.add_worker(), page_without_cookies
    work, frame = mturk.accept(worker, mturk.hits_for(worker)[0]), page.frame_locator("iframe")
    page.goto(address := f"{mturk.origin}/work/{work.hit.id}/{work.id}")
    consent_and_start(frame)
    rate(frame, "Practice text.", 1)
    expect(frame.get_by_text("as we expected")).to_be_visible()
    frame.get_by_role("button", name="Next").click()
    assert page.frames[1].evaluate("() => { try { localStorage } catch { return true } }")

    with page.expect_response(lambda response: response.status == 204):
        frame.get_by_role("radio", name="3").check()
    page.close()
    page = page.context.new_page()
    page.goto(address)
    frame = page.frame_locator("iframe")
    expect(frame.get_by_role("radio", name="3")).to_be_checked()

    page.context.set_offline(True)
    rate(frame, GOLD[0]["input"], 1)
    expect(frame.get_by_text("being sent again")).to_be_visible()
    page.context.set_offline(False)
    expect(frame.get_by_text("Test item 2 of 2")).to_be_visible()
    assert frame.get_by_role("radio", checked=True).count() == 0
    assert [answer.values for answer in GoldAnswer.objects.all()] == [{"quality": "1"}] * 2


def test_feedback_and_a_language_outlast_a_reload_and_back(make_round, live_publish, browser_page):
    practice = [{"input": "Practice text.", "quality": 1}]
    round = make_round(guidelines="Be fair.", screening={"gold": GOLD[:1], "practice": practice})
    page = browser_page
    page.goto(live_publish(round, "link").postings.get().url)
    page.get_by_role("button", name="Start").click()
    consent_and_start(page)
    rate(page, "Practice text.", 1)
    expect(page.get_by_text("as we expected")).to_be_visible()
    page.reload()
    for language in ("de", "ar"):
        page.locator(".languages summary").click()
        page.locator(f"a[lang={language}]").click()
        expect(page.locator(f"html[lang={language}] .notice.success")).to_be_visible()
        page.wait_for_load_state()
    page.locator("button.primary").click()
    expect(page.locator(".judged")).to_contain_text(GOLD[0]["input"])
    assert round.participants.get().language == "ar" and "lang=" not in page.url
    page.go_back()
    expect(page.locator("html[lang=ar] .notice.success")).to_be_visible()
    assert "lang=" not in page.url


def test_a_participant_completes_a_prolific_study(prolific, make_round, live_publish, browser_page):
    round = make_round(2, guidelines="Be fair.", screening={})
    campaign, person = live_publish(round, "prolific"), prolific.add_person()
    work = prolific.start(person, prolific.studies_for(person)[0])
    browser_page.goto(f"{prolific.origin}/start/{work.id}")
    consent_and_start(browser_page)
    for done in range(2):
        expect(browser_page.get_by_text(f"{done} done")).to_be_visible()
        browser_page.wait_for_load_state()
        browser_page.keyboard.press("4")
    browser_page.get_by_role("link", name="Complete the study on Prolific").click()
    expect(browser_page.get_by_text("Submission received")).to_be_visible()
    synced(campaign)
    assert (work.status, prolific.earnings(person)) == ("APPROVED", 2)
    assert work.code == work.study.fields["completion_codes"][0]["code"]
    assert ratings_per_task(round) == {1: 2}


def test_a_manager_goes_from_a_gold_file_to_a_published_study(
    prolific, make_round, manager, sign_in, tmp_path
):
    round, page = make_round(launch=False), sign_in(manager)
    (gold := tmp_path / "gold.csv").write_text("text,quality\nA fine one.,4\nA poor one.,1\n")
    page.goto(round.get_absolute_url())
    page.get_by_role("link", name="People").click()
    page.locator("[name=gold_file]").set_input_files(gold)
    page.get_by_label("Pool").fill("raters")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("Items: 2")).to_be_visible()
    launch_round(round=round)
    assert pool_of(round).name == "raters"

    page.get_by_role("link", name="Recruiting").click()
    expect(page.get_by_text("30 September 2026")).to_be_visible()
    page.get_by_label("Budget, with fees").fill("20")
    page.get_by_role("button", name="Save").click()
    page.get_by_role("link", name="Screen people").first.click()
    page.get_by_label("Number of people").fill("10")
    page.get_by_role("button", name="Get a quote").click()
    page.get_by_label("I agree to spend 6.70 USD.").check()
    assert not prolific.studies
    page.get_by_role("button", name="Publish").click()
    expect(page.get_by_text("Running", exact=True)).to_be_visible()
    sync_due_campaigns()
    assert [(each.status, each.places) for each in prolific.studies.values()] == [("ACTIVE", 10)]
