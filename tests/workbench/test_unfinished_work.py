"""Drafts, flags and notices, as plain forms: nothing that was typed is dropped without a word."""

import re

import pytest

from annotation.rounds.models import Annotator, Assignment, Flag
from metaphorum.operations.erasure import erase_annotator
from tests.workbench.pages import judged_text, submission_key

QUESTIONS = [
    {"name": "quality", "type": "scale", "prompt": "How good?", "min": 1, "max": 4},
    {"name": "why", "type": "text", "prompt": "Why so?"},
]
WHOLE = {"q_quality": 2, "q_why": "It loses details"}
BEGUN = {"q_why": "It loses\0 det"}


@pytest.fixture
def link(make_round, link_to):
    return link_to(make_round(2, questions=QUESTIONS))


@pytest.fixture
def send(client, link):
    return lambda page, **form: client.post(
        link, {"submission": submission_key(page)} | form, follow=True
    )


def holds_the_draft(page):
    return BEGUN["q_why"] + "</textarea>" in page.text


@pytest.mark.parametrize(("do", "status"), [("draft", 204), ("keep", 200), ("answer", 400)])
def test_a_draft_is_there_on_any_device(client, link, send, stored, do, status):
    assert send(client.get(link), do=do, note="Cut o", **BEGUN).status_code == status
    page = client.get(link)
    assert holds_the_draft(page) and "Cut o</textarea>" in page.text
    assert stored() == [] and not Flag.objects.exists()


def test_an_answer_ends_its_draft_even_if_that_arrives_late(client, link, send):
    first = client.get(link)
    send(first, do="draft", **BEGUN)
    send(first, **WHOLE)
    send(first, do="draft", **BEGUN)
    assert not Assignment.objects.exclude(draft=None).exists()


def test_erasure_takes_drafts(client, link, send):
    send(client.get(link), do="draft", **BEGUN)
    erase_annotator(annotator=Annotator.objects.get())
    assert Assignment.objects.get().draft is None


def test_a_task_that_is_put_off_comes_back_with_its_answers(client, link, send):
    second = send(client.get(link), do="later", **BEGUN)
    assert "keeps your answers" in second.text and not holds_the_draft(second)
    last = send(second, **WHOLE)
    assert holds_the_draft(last)
    again = send(last, do="later", **BEGUN)
    assert "the only task left" in again.text and holds_the_draft(again)


def test_skip_asks_where_work_was_begun_and_keeps_it(client, link, send):
    first = client.get(link)
    asked = send(first, do="skip", **BEGUN)
    assert "Skip it anyway" in asked.text and judged_text(asked) == judged_text(first)
    assert judged_text(send(asked, do="skip-anyway", **BEGUN)) != judged_text(first)
    assert holds_the_draft(client.get(f"{link}history/last/"))


@pytest.mark.parametrize("is_correction", [False, True])
def test_a_flag_leaves_incomplete_answers_on_the_screen(client, link, send, stored, is_correction):
    first = client.get(link)
    if is_correction:
        send(first, **WHOLE)
        first = client.get(f"{link}history/last/")
    page = send(first, do="flag", note="Cut off.", **BEGUN)
    assert "not complete" in page.text and "will see your flag" in page.text
    assert holds_the_draft(page) and Flag.objects.get().note == "Cut off."
    send(page, do="flag", q_quality=3, q_why="Done")
    assert stored() == [("quality", "3"), ("why", "Done")]
    assert Flag.objects.get().note == "Cut off."


@pytest.mark.parametrize("form", [WHOLE, {"do": "later"}, {"do": "skip"}, {"do": "flag"}])
def test_a_note_is_kept_with_any_button_and_joins_the_earlier_one(client, link, send, form):
    first = client.get(link)
    for note in ("Cut off.", "Cut off.", "Rude,\r\n\r\ntoo.", "Rude,\r\n\r\ntoo."):
        assert "will see your flag" in send(first, note=note, **form).text
    assert Flag.objects.get().note == "Cut off.\n\nRude,\n\ntoo."


def test_a_correction_is_confirmed_after_the_last_task(client, link, send):
    send(send(client.get(link), **WHOLE), **WHOLE)
    for _retry in range(2):
        page = send(client.get(f"{link}history/last/"), q_quality=4, q_why="Fine")
        assert "You have finished" in page.text and "Your correction is saved." in page.text


def test_a_conflict_shows_the_earlier_answer_and_keeps_the_new_one(client, link, send):
    first = client.get(link)
    send(first, **WHOLE)
    conflict = send(first, q_quality=4, **BEGUN)
    assert conflict.status_code == 409
    for page in (conflict, client.get(f"{link}history/last/")):
        earlier = re.search(r'<div class="earlier.*?</div>', page.text, re.S)[0]
        assert "Why so?" in earlier and "It loses details" in earlier
        assert holds_the_draft(page)
    assert not holds_the_draft(send(conflict, **WHOLE))
    assert not holds_the_draft(client.get(f"{link}history/last/"))


def test_the_history_names_questions_by_their_prompts(client, link, send):
    send(client.get(link), **WHOLE)
    page = client.get(f"{link}history/").text
    assert "How good?" in page and "quality" not in page


@pytest.mark.parametrize(("items", "systems"), [(4, ()), (2, ["free", "controlled"])])
def test_the_bar_shows_the_share_that_is_done(make_round, link_to, client, items, systems):
    link = link_to(make_round(items, systems))
    page, shares = client.get(link), []
    for _task in range(4):
        shares.append(int(re.search(r'<progress value="(\d+)"', page.text)[1]))
        page = client.post(link, {"submission": submission_key(page), "q_quality": 1})
    assert shares == [0, 25, 50, 75]
