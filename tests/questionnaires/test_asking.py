import csv
import io
import re

import pytest
from django.test import Client
from playwright.sync_api import expect
from rest_framework.test import APIClient

from annotation.protocol.questionnaire import DECLINED
from annotation.rounds.lifecycle import close_round, launch_round
from annotation.rounds.models import Annotator, Judgment, QuestionnaireReply
from annotation.rounds.people import join_round, link_path
from metaphorum.errors import InputError
from metaphorum.operations.erasure import erase_annotator
from tests.questionnaires.asking import NATIVE, ONLY_NATIVES, REMARKS, Respondent, new_link, stored

YEARS = {"name": "years", "type": "slider", "max": 50, "prompt": "Years of study?"}
SPEAKS = {"name": "speaks", "type": "choice", "multiple": True, "prompt": "You speak?"}
SPEAKS |= {"options": ["Arabic", "Hindi"]}


def test_a_person_is_asked_before_and_after_and_the_answers_are_exported(
    make_round, cli, api_of, client_of, researcher
):
    round = make_round(2, questionnaire=[NATIVE, REMARKS])
    person, link = Respondent(native="no"), new_link(round)
    page = person.work(link)
    assert (person.asked, len(person.real_units), page.notice) == (1, 2, "finished")
    assert "needs an answer" in person.send(page).html
    assert "Any remarks?" not in person.send(page, q_remarks="=1+1 مرحبا").html
    person.send(page, q_remarks="Sent twice")
    assert stored(round) == [{"native": "no"}, {"remarks": "=1+1 مرحبا"}]
    assert set(Judgment.objects.values_list("question", flat=True)) == {"quality"}

    rows = list(csv.DictReader(io.StringIO(cli("export", "questionnaire", "study/pilot").stdout)))
    assert [(r["annotator"], r["when"], r["question"]) for r in rows] == [
        ("A001", "before", "native"),
        ("A001", "after", "remarks"),
    ]
    assert rows[0]["value"] == "no" and not rows[1]["value"].startswith("=")
    for response in (
        api_of(researcher).get("/api/v1/projects/study/rounds/pilot/questionnaire/"),
        client_of(researcher).get("/p/study/rounds/pilot/export/questionnaire/"),
    ):
        assert "مرحبا" in b"".join(response.streaming_content).decode()


def test_a_member_is_asked_once_whatever_the_link(make_round, annotator_user):
    round, person = make_round(2, questionnaire=[NATIVE]), Respondent(native="yes")
    for _ in range(2):
        person.work(link_path(join_round(round=round, user=annotator_user)))
    assert (person.asked, len(person.real_units)) == (1, 2)


@pytest.mark.parametrize("answer", ["no", DECLINED])
def test_a_condition_of_entry_is_hidden_and_a_second_try_changes_nothing(make_round, answer):
    open_round = make_round(name="open", questionnaire=[NATIVE])
    round, person = make_round(questionnaire=[ONLY_NATIVES]), Respondent()
    page = person.open(link := new_link(round))
    without_keys = lambda page: re.sub(r'/w/\w+|data-draft=".*?"', "", page.html)  # noqa: E731
    assert without_keys(page) == without_keys(person.open(new_link(open_round)))
    refused = person.send(page, q_native=answer)
    assert refused.notice == "turned-away" and "Native?" not in refused.html
    assert person.send(page, q_native="yes").notice == person.open(link).notice == "turned-away"
    assert stored(round) == [{"native": answer}]
    assert not round.participants.get().assignments.exists()


def test_consent_comes_first_and_a_closed_round_asks_nothing(make_round):
    round = make_round(questionnaire=[NATIVE], screening={"consent": "Do you agree?"})
    person = Respondent()
    page = person.open(link := new_link(round))
    person.client.post(link, {"questionnaire": "before", "q_native": "yes"})
    assert "Do you agree?" in page.html and not round.replies.exists()
    assert "Native?" in person.send(page).html

    plain = make_round(name="plain", questionnaire=[NATIVE])
    link = new_link(plain)
    close_round(round=plain)
    assert person.open(link).notice == "closed" and not plain.participants.get().admitted


def test_any_question_can_be_declined_and_a_draft_is_kept_but_is_no_answer(make_round):
    follow_up = YEARS | {"name": "more", "ask_if": {"question": "speaks", "answers": ["Hindi"]}}
    round, person = make_round(questionnaire=[SPEAKS, YEARS, follow_up]), Respondent()
    page = person.open(link := new_link(round))
    assert page.html.count("Prefer not to say") == 3
    draft = {"questionnaire": "before", "do": "draft", "q_years": "17"}
    assert Client().post(link, draft).status_code == 204
    assert 'value="17"' in person.open(link).html and stored(round) == []
    person.send(page, q_speaks=["Hindi", DECLINED], q_years=["17", DECLINED])
    assert stored(round) == [{"speaks": DECLINED, "years": DECLINED, "more": None}]
    assert round.replies.get().draft is None


def test_erasure_removes_the_answers_and_keeps_the_ratings(make_round):
    round = make_round(2, questionnaire=[NATIVE, REMARKS])
    for _ in range(2):
        person = Respondent(native="yes")
        person.send(person.work(new_link(round)), q_remarks="I live in Oslo.")
    erased, other = Annotator.objects.all()
    erase_annotator(annotator=erased, keep_text=True)
    assert [reply.annotator for reply in QuestionnaireReply.objects.all()] == [other, other]
    assert Judgment.objects.count() == 4


def test_the_api_asks_the_same_and_keeps_the_condition_back(make_round):
    round = make_round(1, questionnaire=[ONLY_NATIVES, REMARKS])
    url = "/api/v1/work/questionnaire/"

    def reply(api, when, **answers):
        return api.post(url, {"when": when, "answers": answers}, format="json")

    native, learner = (
        APIClient(headers={"Authorization": f"Bearer {new_link(round).split('/')[-2]}"})
        for _ in range(2)
    )
    assert "admit" not in native.get(url).text and native.get(url).json()["after"] == []
    assert native.get("/api/v1/work/task/").status_code == 403
    assert reply(native, "before", native="maybe").status_code == 400
    assert reply(native, "after", remarks="Too early").status_code == 400
    assert reply(native, "before", native="yes").json()["before"] == []
    key = native.get("/api/v1/work/task/").json()["task"]["submission"]
    native.post("/api/v1/work/answers/", {"submission": key, "answers": {"quality": "1"}}, "json")
    assert reply(native, "after", remarks=DECLINED).status_code == 200
    for answer in ("no", "yes"):
        assert reply(learner, "before", native=answer).json()["turned_away"]
    assert learner.get("/api/v1/work/task/").status_code == 403
    assert stored(round) == [{"native": "yes"}, {"remarks": DECLINED}, {"native": "no"}]


@pytest.mark.parametrize(
    ("tables", "cause"),
    [
        ([NATIVE, NATIVE | {"when": "after"}], "two questions are named 'native'"),
        ([NATIVE | {"when": "during"}], "when"),
        ([NATIVE | {"admit": ["Yes"]}], "admit names 'Yes'"),
        ([ONLY_NATIVES | {"when": "after"}], "admit needs"),
        ([ONLY_NATIVES | {"required": False}], "admit needs"),
        ([{"name": "x", "type": "preference", "prompt": "?"}], "shows no text"),
        ([{"name": "x", "type": "spans", "prompt": "?", "categories": ["a"]}], "shows no text"),
        ([NATIVE, REMARKS | {"ask_if": {"question": "native", "answers": ["no"]}}], "ask_if"),
        ([{"preset": "census"}], "Choose from: background"),
        (["background"], "as a table"),
    ],
)
def test_a_faulty_questionnaire_is_refused_with_the_cause(make_round, tables, cause):
    with pytest.raises(InputError, match=cause):
        make_round(questionnaire=tables)


def test_from_the_drafts_form_to_the_last_page_in_a_browser(make_round, manager, sign_in):
    round, page = make_round(1, launch=False), sign_in(manager)
    page.goto(round.get_absolute_url())
    page.get_by_role("link", name="Ask who they are").click()
    page.get_by_role("button", name="Start from “background”").click()
    page.get_by_text("How well do you know").click()
    page.locator("[name$='-0-admit']").fill("native\nfluent")
    page.get_by_text("Add a question").click()
    typed = {"prompt": "You speak?", "name": "speaks", "answers": "العربية\nहिन्दी"}
    for name, value in typed.items():
        page.locator(f"[name$='-5-{name}']").fill(value)
    page.locator("[name$='-5-multiple']").check()
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.get_by_text("Admit only people who answer: native, fluent")).to_be_visible()
    page.get_by_role("link", name="Preview as an annotator").click()
    page.get_by_role("link", name="Before the work").click()
    expect(page.get_by_text("Prefer not to say")).to_have_count(5)

    round.refresh_from_db()
    launch_round(round=round)
    page.goto(link := new_link(round))
    page.get_by_label("fluent").check()
    page.get_by_label("हिन्दी").check()
    page.reload()
    expect(page.get_by_label("हिन्दी")).to_be_checked()
    page.get_by_role("button", name="Next").click()
    expect(page.get_by_text("This question needs an answer.")).to_have_count(3)
    for place in range(1, 5):
        page.get_by_label("Prefer not to say").nth(place).check()
    expect(page.get_by_label("हिन्दी")).not_to_be_checked()
    page.get_by_role("button", name="Next").click()
    page.locator("[name=q_quality]").first.check()
    page.get_by_role("button", name="Next").click()
    expect(page.get_by_text("You have finished")).to_be_visible()
    page.locator("textarea").fill("All clear.")
    page.get_by_role("button", name="Send these answers").click()
    expect(page.get_by_role("status")).to_contain_text("Your answers are saved.")
    page.goto(link)
    expect(page.locator("textarea")).to_have_count(0)
    declined = dict.fromkeys(["age", "gender", "expertise", "speaks"], DECLINED)
    assert stored(round) == [{"proficiency": "fluent"} | declined, {"comments": "All clear."}]


def test_a_wrong_key_does_not_turn_somebody_away(make_round, browser_page):
    round = make_round(1, questionnaire=[ONLY_NATIVES])
    browser_page.goto(new_link(round))
    expect(browser_page.locator(".question")).to_be_focused()
    for key, answer in (("2", "no"), ("1", "yes")):
        browser_page.keyboard.press(key)
        expect(browser_page.locator(f"[value={answer}]")).to_be_checked()
    browser_page.keyboard.press("Enter")
    expect(browser_page.get_by_text("How good?")).to_be_visible()
    assert stored(round) == [{"native": "yes"}]
