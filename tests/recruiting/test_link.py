import re
from decimal import Decimal
from functools import partial

import pytest

from annotation.recruiting import campaigns
from annotation.recruiting.ledger import spending_of
from annotation.recruiting.listings import ledger_table, public_url, submissions_table
from annotation.recruiting.models import Standing, Submission, Visit
from annotation.recruiting.reviews import approve_submissions, reject_submissions
from annotation.rounds.exports import judgments_table
from annotation.rounds.lifecycle import close_round
from annotation.rounds.models import Annotator, Participant
from annotation.rounds.people import invite
from tests.engine.driving import recording, statements
from tests.engine.test_concurrency import at_once
from tests.recruiting.working import GOLD, Person, let_pass, ratings_per_task, synced


def rows_of(campaign):
    columns, rows = submissions_table(campaign)
    return [dict(zip(columns, row, strict=True)) for row in rows]


def test_everyone_gets_a_code_of_their_own_and_no_budget_is_needed(make_round, publish):
    campaign = publish(round := make_round(annotators_per_unit=2), "link", budget=None)
    url = public_url(campaign)
    assert "Welcome" in Person().open(url).html and not Participant.objects.exists()
    codes = [Person().work(url + query).code for query in ("?worker=W+17", "")]
    assert [(row["worker_id"], row["reference"], row["status"]) for row in rows_of(campaign)] == [
        ("W 17", codes[0], "approved"),
        (None, codes[1], "approved"),
    ]
    assert codes[0] != codes[1] and ratings_per_task(round) == {2: 4}
    assert Person().work(url).notice == "closed"
    for _columns, rows in (judgments_table(round), ledger_table(round)):
        assert "W 17" not in str(list(rows))


def test_only_the_browser_that_took_an_id_can_go_on_under_it(make_round, publish):
    given = {"worker_parameter": "pid", "completion_url": "https://panel.invalid/?c={code}"}
    url = public_url(publish(round := make_round(), "link", **given))
    person = Person()
    person.work(url + "?pid=7", tasks=2)
    assert Person().work(url + "?pid=7").notice == "id-in-use"
    page = person.work(url + "?pid=7")
    assert page.link == f"https://panel.invalid/?c={page.code}" and len(person.seen) == 4
    assert person.work(url + "?pid=8").code != page.code, "A classroom's computer is shared."
    assert ratings_per_task(round) == {2: 4}


@pytest.mark.parametrize("query", ["", "?worker=1"])
def test_start_takes_one_place_however_often_it_is_sent(make_round, publish, query):
    """A second click drops the first one's reply, with or without its cookie."""
    url, person = public_url(publish(make_round(), "link", places=1)) + query, Person()
    welcome = person.open(url)
    first = Person().send(welcome)
    assert first.questions
    for _click in range(2):
        assert person.send(welcome).action == first.action
    assert Annotator.objects.count() == Visit.objects.count() == 1
    assert person.work(url).code and Person().work(url).notice in ("closed", "id-in-use")


def test_a_welcome_page_opens_no_seat_of_another_id(make_round, publish):
    url = public_url(publish(make_round(), "link", require_worker_id=True))
    welcome = Person().open(url)
    assert len({Person().send(welcome, worker=worker).action for worker in "121"}) == 2
    assert Person().send(Person().open(url), worker="1").notice == "id-in-use"


def test_start_in_a_second_tab_asks_before_it_takes_another_place(make_round, publish):
    url, person = public_url(publish(make_round(), "link")), Person()
    tab, other_tab = person.open(url), person.open(url)
    task, question = person.send(tab), person.send(other_tab)
    assert "Was that you?" in question.html and Visit.objects.count() == 1
    assert person.send(question, do="return").action == task.action


@pytest.mark.postgres
@pytest.mark.django_db(transaction=True)
def test_a_crowd_that_double_clicks_at_once_fills_exactly_the_places(make_round, publish):
    url = public_url(publish(make_round(annotators_per_unit=20), "link", places=3, reward="1.00"))
    welcomes = [Person().open(url + f"?worker={n}" * (n % 2)) for n in range(8)]
    pages = at_once([partial(Person().send, welcome) for welcome in welcomes * 2])
    ends = [page.notice or page.action for page in pages]
    assert ends[:8] == ends[8:] and ends[:8].count("closed") == 5
    assert Annotator.objects.count() == Visit.objects.count() == 3


def test_a_class_can_be_asked_for_its_ids(make_round, publish):
    campaign, person = publish(make_round(), "link", require_worker_id=True), Person()
    welcome = person.open(public_url(campaign))
    assert 'name="worker"' in person.send(welcome).html and not Participant.objects.exists()
    assert person.work(person.send(welcome, worker="s1234").action).code
    assert rows_of(campaign)[0]["worker_id"] == "s1234"


def test_whoever_fails_the_test_still_gets_a_code_to_be_paid(make_round, publish):
    campaign = publish(round := make_round(screening={"gold": GOLD}), "link", reward="1.50")
    person, url = Person((2,) * 10), public_url(campaign) + "?worker=1"
    page = person.work(url)
    assert "not qualified" in page.html and person.work(url).code == page.code
    assert person.real_units == [] and len(person.seen) == 10
    approve_submissions(campaign=campaign, ids=[Submission.objects.get(match="complete").pk])
    assert synced(campaign) and spending_of(round).paid == Decimal("1.50")


def test_a_newcomer_passes_the_test_in_a_few_plain_statements_a_page(make_round, publish):
    """A crowd arrives all at once, and the ORM takes several times as long over each."""
    practice = [{"input": "Practice text.", "quality": 2}]
    round = make_round(guidelines="Read **all**.", screening={"gold": GOLD, "practice": practice})
    url, person, counts = public_url(publish(round, "link", places=5, reward="1.00")), Person(), []
    page = person.open(url + "?worker=1")
    while page.notice != "passed":
        with recording() as queries:
            page = person.step(page)
        assert not [text for text in statements(queries) if re.match(r'\w+( INTO)? "', text)]
        counts.append(len(queries))
    assert len(counts) == 15 and counts[0] <= 26 and max(counts[1:]) <= 22
    assert Standing.objects.get().passed


def test_a_step_of_the_test_shows_its_place_and_the_guidelines(make_round, publish):
    round = make_round(guidelines="Read **all** <b>.", screening={"gold": GOLD}, title="<i>T</i>")
    url, person = public_url(publish(round, "link")), Person()
    page = person.open(url + "?worker=a%26b&lang=en")
    assert 'href="?worker=a%26b&amp;lang=ar" lang="ar"' in page.html
    while "step" not in page.fields:
        page = person.step(page)
    second = person.step(page)
    assert "This short test" in page.html and "This short test" not in second.html
    for part in ("Test item 2 of 10", 'value="1" max="10"', "<strong>all</strong> &lt;b&gt;"):
        assert part in second.html
    assert "&lt;i&gt;T" in second.html and 'href="?lang=ar"' in second.html


def test_places_are_limited_and_a_rejection_frees_one(make_round, publish):
    campaign = publish(round := make_round(), "link", places=1, reward="2.00")
    url = public_url(campaign)
    Person().work(url)
    assert Person().work(url).notice == "closed"
    reject_submissions(campaign=campaign, ids=[Submission.objects.get().pk], reason="A bot.")
    assert synced(campaign) and ratings_per_task(round) == {0: 4}
    assert Person().work(url).code
    campaigns.extend_campaign(campaign=campaign, places=2)
    campaigns.pause_campaign(campaign=campaign)
    assert synced(campaign) and Person().work(url).notice == "closed"
    campaigns.resume_campaign(campaign=campaign)
    assert Person().work(url).code and spending_of(round).held == 4


def test_stopping_waits_for_people_at_work_and_keeps_what_they_are_owed(make_round, publish):
    campaign = publish(round := make_round(), "link", reward="2.00")
    person, url = Person(), public_url(campaign)
    person.work(url, tasks=1)
    campaigns.stop_campaign(campaign=campaign)
    assert synced(campaign).state == "stopping" and Person().work(url).notice == "closed"
    close_round(round=round)
    assert synced(campaign).state == "finished" and spending_of(round).held == 2
    (row,) = rows_of(campaign)
    assert (row["match"], row["tasks"], row["reference"]) == (
        "unfinished",
        1,
        person.work(url).code,
    )
    approve_submissions(campaign=campaign, ids=[row["id"]])
    assert synced(campaign) and spending_of(round).paid == 2
    assert ratings_per_task(round) == {0: 3, 1: 1}, "Paying for answers keeps them."


def test_a_place_that_was_left_without_an_answer_goes_to_the_next_person(make_round, publish):
    campaign = publish(round := make_round(), "link", places=2, reward="2.00")
    url, idler, starter = public_url(campaign), Person(), Person()
    left_open = idler.send(idler.open(url + "?worker=1"))
    starter.work(url, tasks=1)
    assert Person().work(url).notice == "closed"
    let_pass(hours=1)
    assert Person().work(url).code and Person().work(url).notice == "closed"
    assert idler.step(left_open).response.status_code == 404
    assert idler.work(url + "?worker=1").notice == "closed"
    assert starter.work(url).code and spending_of(round).held == 4

    campaigns.extend_campaign(campaign=campaign, places=3)
    assert synced(campaign) and idler.work(url + "?worker=1").code
    assert ratings_per_task(round) == {3: 4} and spending_of(round).held == 6


def test_a_slow_starter_keeps_a_place_that_nobody_needs(make_round, publish):
    url, slow = public_url(publish(make_round(), "link", places=2)), Person()
    left_open = slow.send(slow.open(url))
    let_pass(hours=1)
    assert Person().work(url).code and slow.step(left_open).questions
    assert len(slow.real_units) == 1


def test_a_test_that_was_begun_cannot_be_started_afresh(make_round, publish):
    url = public_url(publish(make_round(screening={"gold": GOLD}), "link")) + "?worker=1"
    person = Person()
    page = person.open(url)
    while not person.seen:
        page = person.step(page)
    let_pass(hours=1)
    assert Person().work(url).notice == "id-in-use"


def test_a_language_chosen_on_the_welcome_page_stays(make_round, publish):
    url, person = public_url(publish(make_round(), "link")), Person()
    assert 'href="?worker=7&amp;lang=ko"' in person.open(f"{url}?worker=7").html
    page = person.work(f"{url}?worker=7&lang=ko")
    assert page.code and "완료 코드" in page.html


def test_practice_asks_before_skipping_and_repeats_lost_feedback(make_round, publish):
    practice = [{"input": "Practice text.", "quality": 1}]
    url, person = (
        public_url(publish(make_round(screening={"practice": practice}), "link")),
        Person(),
    )
    step = person.send(person.send(person.open(url)))
    assert "Skip it anyway" in person.send(step, do="skip", q_quality=2).html
    for _try in range(2):
        assert "You answered 2" in person.send(step, q_quality=2).html


def test_only_answered_practice_has_feedback_at_an_address(make_round, publish):
    screening = {"gold": GOLD[:2], "practice": [{"input": "Practice text.", "quality": 1}]}
    url, person = public_url(publish(make_round(screening=screening), "link")), Person()

    def feedback_on(step):
        return person.open(f"{step.action}?feedback={step.fields['step']}").html

    practice = person.send(person.send(person.open(url)))
    assert "You answered" not in feedback_on(practice)
    person.step(test := person.send(person.step(practice)))
    assert "You answered 3" in feedback_on(practice) and "You answered" not in feedback_on(test)


@pytest.mark.parametrize("screening", [{}, {"screening": {"gold": GOLD[:1]}}])
def test_a_rejected_worker_reads_the_managers_reason(make_round, publish, screening):
    campaign, person = publish(make_round(**screening), "link", reward="2"), Person()
    code = person.work(url := public_url(campaign) + "?worker=1").code
    ids = [Submission.objects.get().pk]
    reject_submissions(campaign=campaign, ids=ids, reason="Every answer was <3>.")
    page = synced(campaign) and person.work(url)
    assert "Every answer was &lt;3&gt;." in page.html and page.code == code
    assert "not qualified" not in page.html and "You have finished" not in page.html
    approve_submissions(campaign=campaign, ids=ids)
    assert synced(campaign) and "You have finished" in person.work(url).html


@pytest.mark.parametrize("comes_free", [True, False])
def test_a_newcomer_waits_for_tasks_that_others_hold(make_round, publish, comes_free):
    round = make_round(1, annotators_per_unit=1, screening={"gold": GOLD[:1]})
    campaign, holder, newcomer = publish(round, "link", reward="2"), Person(), Person()
    held = holder.open(url := public_url(campaign))
    while not held.questions or held.text.startswith("Gold"):
        held = holder.step(held)
    page = newcomer.work(url)
    assert (page.notice, page.code) == ("nothing-free", None) and rows_of(campaign) == []
    let_pass(hours=1) if comes_free else holder.step(held)
    page = newcomer.work(url)
    assert ("You have finished" in page.html) == comes_free
    (row,) = (row for row in rows_of(campaign) if row["reference"] == page.code)
    assert (row["match"], row["tasks"]) == (("complete", 1) if comes_free else ("empty", 0))


def test_a_row_follows_work_that_is_done_after_the_code(make_round, publish):
    round = make_round(1, annotators_per_unit=1, screening={"gold": GOLD[:1]})
    campaign, first, late = publish(round, "link", reward="2"), Person(), Person()
    consent = late.send(late.open(url := public_url(campaign)))
    first.work(url)
    code = late.work(consent.action).code
    assert [row["match"] for row in rows_of(campaign)] == ["complete", "empty"]
    reject_submissions(campaign=campaign, ids=[rows_of(campaign)[0]["id"]], reason="A bot.")
    assert synced(campaign) and late.work(consent.action).code == code
    assert (rows_of(campaign)[1]["match"], rows_of(campaign)[1]["tasks"]) == ("complete", 1)


def test_nobody_has_finished_who_found_no_task(make_round, publish):
    url = public_url(publish(round := make_round(1, annotators_per_unit=1), "link"))
    holder, newcomer = Person(), Person()
    held = holder.open(*invite(round=round, count=1).values())
    assert newcomer.work(url).notice == "nothing-free"
    holder.step(held)
    assert newcomer.work(url).notice == "no-work" and not Submission.objects.exists()


def test_students_share_a_computer(make_round, publish):
    campaign, computer = publish(round := make_round(annotators_per_unit=4), "link"), Person()
    first = computer.work(url := public_url(campaign)).code
    welcome = computer.open(url)
    assert first not in welcome.html and computer.send(welcome, do="return").code == first
    computer.work(url, tasks=1)
    third = computer.work(computer.send(computer.open(url), do="new").action).code
    assert third != first and ratings_per_task(round) == {2: 3, 3: 1}


def test_each_student_with_an_id_finds_their_seat_on_a_shared_computer(make_round, publish):
    url, computer = public_url(publish(round := make_round(), "link")), Person()
    computer.work(url + "?worker=1", tasks=1)
    second = computer.work(url + "?worker=2").code
    assert computer.work(url + "?worker=1").code not in (None, second)
    assert ratings_per_task(round) == {2: 4}


@pytest.mark.parametrize("steps", [0, 3])
@pytest.mark.parametrize("sync_first", [True, False])
def test_closing_a_round_leaves_someone_in_the_test_a_code(make_round, publish, steps, sync_first):
    campaign = publish(round := make_round(screening={"gold": GOLD}), "link", reward="2")
    person = Person()
    page = person.send(person.send(person.open(public_url(campaign))))
    for _ in range(steps):
        page = person.step(page)
    close_round(round=round)
    if sync_first:
        synced(campaign)
    page = person.step(page)
    (row,) = rows_of(synced(campaign))
    assert (row["reference"], row["match"]) == (page.code, "unfinished")
    assert "Your time counts" in page.html and "not qualified" not in page.html
    approve_submissions(campaign=campaign, ids=[row["id"]])
    assert synced(campaign) and spending_of(round).paid == 2
