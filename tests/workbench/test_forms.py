"""The annotator's pages as plain forms."""

import pytest
from django.template.loader import render_to_string

from annotation.rounds import work_page
from annotation.rounds.amendments import revise_guidelines
from annotation.rounds.lifecycle import close_round, pause_round
from annotation.rounds.models import Flag, Judgment
from metaphorum.tables.records import ItemRecord
from tests.workbench.pages import judged_text, submission_key


def answer(client, link, page, value, **more):
    key = submission_key(page)
    return client.post(link, {"submission": key, "q_quality": value} | more, follow=True)


def test_a_form_that_is_sent_twice_stores_one_answer(make_round, link_to, client, stored):
    link = link_to(make_round())
    first = client.get(link)
    second = answer(client, link, first, 2)
    assert judged_text(answer(client, link, first, 2)) == judged_text(second) != judged_text(first)
    assert stored() == [("quality", "2")]


def test_a_late_retry_never_overwrites_a_correction(make_round, link_to, client, stored):
    link = link_to(make_round())
    first = client.get(link)
    answer(client, link, first, 2)
    answer(client, link, client.get(f"{link}history/last/"), 4)
    assert "The later answer stands" in answer(client, link, first, 2).text
    assert stored() == [("quality", "4")]
    assert Judgment.objects.count() == 2


def test_an_answer_off_the_scale_is_refused_on_the_same_task(make_round, link_to, client, stored):
    link = link_to(make_round())
    page = client.get(link)
    refused = answer(client, link, page, 9)
    assert refused.status_code == 400
    assert "from 1 to 4" in refused.text
    assert judged_text(refused) == judged_text(page)
    assert stored() == []


def test_another_annotator_s_form_is_refused(make_round, link_to, client, stored):
    round = make_round()
    mine, theirs = link_to(round), link_to(round)
    client.get(mine)
    assert answer(client, mine, client.get(theirs), 2).status_code == 400
    assert stored() == []


def test_new_guidelines_come_before_the_next_task_and_are_recorded(make_round, link_to, client):
    round = make_round(guidelines="Be *fair*. <script>x()</script>")
    link = link_to(round)
    shown = client.get(link).text
    assert "<em>fair</em>" in shown
    assert "<script>x()" not in shown
    task = client.post(link, {"guidelines": 1}, follow=True)
    revise_guidelines(round=round, text="Be strict.", reason="Too lenient.")
    assert "have changed" in answer(client, link, task, 2, guidelines=1).text
    answer(client, link, client.post(link, {"guidelines": 2}, follow=True), 3, guidelines=2)
    versions = Judgment.objects.order_by("id").values_list("value", "guidelines_version")
    assert list(versions) == [("2", 1), ("3", 2)]


def test_a_flag_keeps_its_note_and_the_answer(make_round, link_to, client, stored):
    link = link_to(make_round())
    answer(client, link, client.get(link), 1, do="flag", note="Cut off.")
    assert Flag.objects.get().note == "Cut off."
    assert stored() == [("quality", "1")]


def test_each_reason_for_having_no_task_has_its_own_message(make_round, link_to, client):
    round = make_round(2, annotators_per_unit=1, max_tasks_per_annotator=1)
    first, second, third = (link_to(round) for _ in range(3))
    assert "reached the limit" in answer(client, first, client.get(first), 1).text
    task = client.get(second)
    assert "Nothing is free right now" in client.get(third).text
    answer(client, second, task, 1)
    assert "You have finished" in client.get(third).text
    pause_round(round=round)
    assert "is paused" in client.get(third).text
    close_round(round=round)
    assert "is closed" in client.get(third).text


@pytest.mark.parametrize("path", ["", "history/", "history/last/"])
def test_texts_stay_text(make_round, link_to, client, path):
    link = link_to(make_round(["<img src=x> 月亮", "<img src=y> 太阳"]))
    answer(client, link, client.get(link), 1)
    page = client.get(link + path).text
    assert "&lt;img src=" in page
    assert "<img" not in page
    assert 'lang="zh-Hans"' in page


def test_annotators_who_share_a_stencil_see_only_their_own_link_and_task(
    make_round, link_to, client
):
    round = make_round(annotators_per_unit=1)
    links = link_to(round), link_to(round)
    pages = [client.get(link) for link in links]
    secrets = [link.split("/")[-2] for link in links]
    assert [[secret in page.text for secret in secrets] for page in pages] == [
        [True, False],
        [False, True],
    ]
    assert judged_text(pages[0]) != judged_text(pages[1])


@pytest.mark.parametrize("language", ["en", "zh-hans"])
def test_a_filled_stencil_is_the_page_that_django_would_draw(
    make_round, link_to, client, monkeypatch, language
):
    """Drawn with the real request and round, so that a name which the stencil lacks shows."""
    drawn, fill = [], work_page.fill

    def fill_and_draw(template, *, fixed, holes):
        drawn.append((template, {**fixed, **holes}))
        return fill(template, fixed=fixed, holes=holes)

    def check(page):
        request, (template, values) = page.wsgi_request, drawn.pop()
        assert page.text == render_to_string(
            template, values | {"round": request.participant.round}, request
        )
        return page

    monkeypatch.setattr(work_page, "fill", fill_and_draw)
    items = [
        ItemRecord(key, f"<b>{key}</b> 100% {{x}}", fields={"<genre>": "诗 & prose"})
        for key in "ab"
    ]
    round = make_round(items, {"free": ["", "月亮"]}, title="<i>月</i> %s", show_fields=["<genre>"])
    link = link_to(round)
    first = check(client.get(link, {"lang": language}))
    assert "&lt;genre&gt;" in first.text
    assert "&lt;i&gt;月" in first.text
    check(answer(client, link, first, 9))
    check(answer(client, link, first, 2, do="flag"))
    check(answer(client, link, first, 3))
    check(client.get(f"{link}history/last/"))


def test_later_tasks_draw_no_template(make_round, link_to, client):
    """Drawing the whole page would take longer than storing the answer."""
    link = link_to(make_round())
    second = answer(client, link, client.get(link), 2)
    third = answer(client, link, second, 3)
    assert judged_text(third) != judged_text(second)
    assert third.templates == []
