"""Nobody works for nothing, or is rejected, because we failed or misjudged the time."""

import heapq
import random
from collections import Counter
from datetime import datetime, timedelta
from decimal import Decimal
from itertools import count

import pytest
from django.utils import timezone

from annotation.recruiting import campaigns
from annotation.recruiting.fair_pay import pay_of, quote_top_up, top_up
from annotation.recruiting.ledger import set_budget, spending_of
from annotation.recruiting.listings import public_url, submissions_table
from annotation.recruiting.models import Bonus, Submission
from annotation.recruiting.pace import expected_pace, reading_seconds
from annotation.recruiting.reviews import approve_submissions, ask_for_return, reject_submissions
from annotation.recruiting.sync import sync_campaign
from annotation.rounds.models import Assignment
from metaphorum.errors import InputError
from tests.recruiting.working import (
    GOLD,
    Person,
    assert_ledger_agrees,
    do_study,
    ratings_per_task,
    synced,
)

DAY = 86_400
SCALE = {"name": "quality", "type": "scale", "prompt": "How good?", "min": 1, "max": 4}
SPANS = {"name": "errors", "type": "spans", "prompt": "Mark errors.", "categories": ["wrong"]}
COMMENT = {"name": "why", "type": "text", "prompt": "Why?"}


def long_texts(number):
    return [f"{n:04} " + "word " * 278 + "ends." for n in range(number)]


@pytest.fixture
def wait(prolific, monkeypatch):
    """Stops the site's clock, and moves it and Prolific's by that many seconds."""
    began, ticks, skew = timezone.now(), count(), [0]

    class Later(datetime):
        @classmethod
        def now(cls, tz=None):
            return began + timedelta(seconds=skew[0], microseconds=next(ticks))

    def advance(seconds):
        skew[0] += seconds
        prolific.advance(seconds)

    monkeypatch.setattr(timezone, "datetime", Later)
    return advance


def start(prolific):
    person = prolific.add_person()
    return prolific.start(person, prolific.studies_for(person)[0])


def work_slowly(url, wait, seconds, tasks=None):
    person = Person()
    person.answer = lambda _text: wait(seconds) or 3
    return person.work(url, tasks=tasks)


def ids():
    return list(Submission.objects.values_list("id", flat=True))


@pytest.mark.parametrize("launch", [True, False])
@pytest.mark.parametrize(
    ("settings", "seconds"),
    [
        # 70 s to read 1,400 characters, 5 s for the screen, and 5 s for each rating.
        ({"questions": [SCALE]}, 80),
        ({"questions": [SCALE, SCALE | {"name": "other"}]}, 85),
        ({"questions": [SCALE, SCALE | {"name": "other"}], "layout": "separate"}, 80),
        # A second reading, and 30 s to mark or write.
        ({"questions": [SPANS]}, 175),
        ({"questions": [SCALE, COMMENT | {"required": True}]}, 180),
        ({"questions": [SCALE, COMMENT | {"required": False}]}, 105),
    ],
)
def test_the_estimate_follows_texts_and_questions(make_round, settings, seconds, launch):
    assert expected_pace(make_round(long_texts(2), launch=launch, **settings)) == seconds


def test_long_texts_make_a_small_bundle_with_a_generous_limit(prolific, make_round, publish):
    campaign = publish(make_round(long_texts(24), annotators_per_unit=1), "prolific")
    (study,) = prolific.studies.values()
    assert (campaign.postings.get().bundle_size, study.fields["name"]) == (7, "Rate texts")
    times = [study.fields[key] for key in ("estimated_completion_time", "maximum_allowed_time")]
    assert times == [12, 60]


def test_the_default_reward_pays_for_at_least_one_task(make_round):
    round = make_round(["word " * 4000], guidelines="word " * 1200)
    # 6 minutes for the guidelines and 17 for the task, at 10.00 an hour.
    assert campaigns.default_settings(round, "prolific", "rating")["reward"] == Decimal("3.84")


def test_a_hit_must_leave_slow_workers_time(mturk, make_round, publish):
    with pytest.raises(InputError, match="at least 64 minutes"):
        publish(make_round(long_texts(24)), "mturk", tasks_per_hit=24)


def test_bundles_shrink_to_the_measured_pace(prolific, make_round, publish, wait):
    campaign = publish(make_round(long_texts(7), annotators_per_unit=5), "prolific")
    for work in [start(prolific) for _ in range(3)]:
        prolific.complete(work, work_slowly(prolific.study_url(work), wait, 140).code)
    do_study(prolific, prolific.add_person(), person := Person())
    assert len(person.real_units) == 4 and synced(campaign).postings.get().places == 7


def test_a_new_campaign_starts_from_the_measured_pace(make_round, publish, wait):
    url = public_url(publish(round := make_round(7), "link"))
    for seconds in (40, 50, 90):
        work_slowly(url, wait, seconds)
    assert campaigns.default_settings(round, "prolific", "rating")["seconds_per_task"] in (50, 51)


def test_work_that_timed_out_is_kept_and_paid_for_its_time(prolific, make_round, publish, wait):
    campaign = publish(round := make_round(24, annotators_per_unit=1), "prolific")
    work = start(prolific)
    page = work_slowly(prolific.study_url(work), wait, 120, tasks=22)
    wait(1000)
    assert synced(campaign) and work.status == "TIMED-OUT"
    assert ratings_per_task(round) == {1: 22, 0: 2}
    assert "paid for the part that you did" in Person().open(page.action).html
    # The reading, 22 tasks and the one left open are 695 s of the 720 s that 2.00 pays for.
    columns, (row,) = submissions_table(campaign)
    assert row[columns.index("owed")] == "1.94" and pay_of(campaign).unfinished == 1
    wait(DAY)
    assert synced(campaign) and prolific.earnings(work.person) == Decimal("1.94")
    top_up(campaign=campaign, confirmed_total=quote_top_up(campaign).total)
    assert pay_of(synced(campaign)).lowest_hourly >= 10
    assert prolific.earnings(work.person) == Decimal("7.67"), "23 tasks of two minutes."
    assert_ledger_agrees(round, prolific)


@pytest.mark.parametrize(
    ("gold", "pages", "seconds", "ending", "earned"),
    [
        # The reading and one task are 145 s of the 220 s that 2.00 pays for.
        ([], 2, 4000, "time-out", "1.32"),
        ([], 2, 600, "return", "1.32"),
        ([], 2, 600, "no code", "1.32"),
        # They are 145 s of a test of 370 s, at a reward of 1.17.
        (GOLD, 2, 4000, "time-out", "0.46"),
        ([], 2, 20, "return", "0"),
        ([], 1, 4000, "time-out", "0"),
        (GOLD, 1, 4000, "time-out", "0"),
        ([], 0, 4000, "time-out", "0"),
    ],
)
def test_the_reading_and_a_first_task_that_was_cut_off_are_paid(
    prolific, make_round, publish, wait, gold, pages, seconds, ending, earned
):
    """The pages before the first task are consent and the guidelines."""
    round = make_round(
        guidelines="Read with care.", screening={"gold": gold} if gold else {"consent": "Agree?"}
    )
    campaign = publish(round, "prolific", "screening" if gold else "rating")
    person, work = Person(), start(prolific)
    page = person.open(prolific.study_url(work))
    for _ in range(pages):
        page = person.send(page)
    assert bool(page.questions) == (pages == 2)
    wait(seconds)
    if ending == "no code":
        prolific.complete(work, "NOCODE")
        assert synced(campaign) and work.asked_to_return
    if ending != "time-out":
        prolific.give_back(work)
    pay = pay_of(synced(campaign))
    assert (pay.unfinished if pay else 0) == (earned != "0")
    assert ending != "time-out" or not prolific.earnings(work.person), "It may be handed in yet."
    wait(DAY)
    assert synced(campaign) and prolific.earnings(work.person) == Decimal(earned)
    assert_ledger_agrees(round, prolific)


def test_a_link_that_opens_on_a_task_earns_nothing_by_itself(prolific, make_round, publish, wait):
    campaign = publish(make_round(), "prolific")
    assert Person().open(prolific.study_url(start(prolific))).questions
    wait(2 * DAY)
    assert pay_of(synced(campaign)) is None and not Bonus.objects.exists()


@pytest.mark.parametrize("hands_in", [True, False])
def test_a_top_up_waits_for_late_pay_and_is_dropped_with_it(
    prolific, make_round, publish, wait, hands_in
):
    campaign = publish(round := make_round(24, annotators_per_unit=1), "prolific")
    work = start(prolific)
    work_slowly(prolific.study_url(work), wait, 100, tasks=8)
    wait(3000)
    top_up(campaign=synced(campaign), confirmed_total=quote_top_up(campaign).total)
    assert synced(campaign) and prolific.earnings(work.person) == 0
    if hands_in:
        work.status = "AWAITING REVIEW"
        approve_submissions(campaign=synced(campaign), ids=ids())
        assert synced(campaign) and prolific.earnings(work.person) == 2
        assert pay_of(campaign).shortfall == Decimal("0.50")
        top_up(campaign=campaign, confirmed_total=quote_top_up(campaign).total)
    wait(DAY)
    assert synced(campaign) and prolific.earnings(work.person) == Decimal("2.50")
    assert_ledger_agrees(round, prolific)


def test_a_long_break_is_not_paid_for(prolific, make_round, publish, wait):
    campaign = publish(make_round(2, annotators_per_unit=1), "prolific", reward="0.50")
    work = start(prolific)
    Person().work(prolific.study_url(work), tasks=1)
    wait(3000)
    page = Person().work(prolific.study_url(work))
    prolific.complete(work, page.code)
    # The break counts as five tasks of 25 s, for which 0.50 is 14.40 an hour.
    assert pay_of(synced(campaign)).lowest_hourly == Decimal("14.40")


def test_returned_work_is_paid_once_the_budget_has_room(prolific, make_round, publish):
    campaign = publish(round := make_round(annotators_per_unit=1), "prolific", budget="2.67")
    Person().work(prolific.study_url(work := start(prolific)), tasks=2)
    prolific.give_back(work)
    sync_campaign(campaign=campaign)
    assert "Raise the budget" in campaign.problems[0] and ratings_per_task(round) == {0: 4}
    do_study(prolific, prolific.add_person())
    set_budget(round=round, limit="5")
    assert synced(campaign).state == "finished" and not campaign.sync_due
    assert prolific.earnings(work.person) == Decimal("1.55")
    assert_ledger_agrees(round, prolific)


def test_half_a_screening_test_is_paid(prolific, make_round, publish, wait):
    campaign = publish(make_round(screening={"gold": GOLD}), "prolific", "screening", places=1)
    person, work = Person(), start(prolific)
    page = person.open(prolific.study_url(work))
    while len(person.seen) < 5:
        page = person.step(page)
    wait(2 * DAY)
    # With the item left open, 270 s of 370 s, at a reward of 1.17.
    assert synced(campaign) and prolific.earnings(work.person) == Decimal("0.86")


@pytest.mark.parametrize("fault", ["check", "site"])
def test_our_outage_rejects_nobody(prolific, make_round, publish, fault):
    campaign, work = publish(make_round(annotators_per_unit=1), "prolific"), start(prolific)
    if fault == "check":
        prolific.fail("submission", when="before", how="500")
        assert "does not count against you" in Person().open(prolific.study_url(work)).html
    prolific.complete(work, "NOCODE")
    prolific.fail("request_return", when="after")
    sync_campaign(campaign=campaign)
    assert synced(synced(campaign)) and work.status == "AWAITING REVIEW"
    assert len(work.asked_to_return) == 1 and Submission.objects.get().return_asked_at
    assert do_study(prolific, prolific.add_person()), "Their place is not lost to the study."
    prolific.give_back(work)
    assert synced(campaign).state == "finished"


def test_mturk_work_with_no_record_waits_for_a_manager(mturk, make_round, publish):
    campaign = publish(make_round(1), "mturk")
    mturk.submit(work := mturk.accept(mturk.add_worker(), *mturk.hits.values()), {})
    assert synced(campaign) and work.status == "Submitted"
    with pytest.raises(InputError, match="Only Prolific"):
        ask_for_return(campaign=campaign, ids=ids(), reason="No answers.")


def test_work_that_is_finished_after_handing_in_is_approved(prolific, make_round, publish):
    campaign, work = publish(round := make_round(), "prolific"), start(prolific)
    Person().work(prolific.study_url(work), tasks=1)
    prolific.complete(work, "NOCODE")
    assert synced(campaign) and (work.status, work.asked_to_return) == ("AWAITING REVIEW", [])
    Person().work(prolific.study_url(work))
    assert synced(campaign) and work.status == "APPROVED" and ratings_per_task(round) == {1: 4}


@pytest.mark.parametrize("lost_reply", [False, True])
def test_a_rejection_on_prolific_is_overturned(prolific, make_round, publish, lost_reply):
    campaign = publish(round := make_round(), "prolific", review="manual")
    work = do_study(prolific, prolific.add_person())
    reject_submissions(campaign=synced(campaign), ids=ids(), reason="A mistake.")
    assert synced(campaign) and work.status == "REJECTED"
    approve_submissions(campaign=campaign, ids=ids())
    if lost_reply:
        prolific.fail("review", when="after")
        sync_campaign(campaign=campaign)
    assert synced(campaign) and work.status == "APPROVED" and ratings_per_task(round) == {1: 4}
    assert_ledger_agrees(round, prolific)


def test_a_manager_asks_for_a_return(prolific, make_round, publish, cli, manager, api_of):
    campaign = publish(make_round(), "prolific", review="manual")
    works = [do_study(prolific, prolific.add_person()) for _ in range(2)]
    first, second = synced(campaign) and ids()
    cli("campaign", "ask-return", "study/pilot", "prolific", str(first), "--reason", "Always 3.")
    url = "/api/v1/projects/study/rounds/pilot/campaigns/prolific/ask-return/"
    body = {"submissions": [second], "reason": "Always 3."}
    assert api_of(manager).post(url, body).status_code == 202
    assert synced(campaign) and [work.asked_to_return for work in works] == [["Always 3."]] * 2
    prolific.give_back(works[0])
    assert synced(campaign) and not Bonus.objects.exists()


def test_a_manager_sees_what_is_owed_and_keeps_a_refused_form(
    make_round, publish, manager, client_of
):
    round = make_round(1, screening={"gold": GOLD[:1]})
    campaign = publish(round, "link", reward="1.50", places=2, budget="3")
    for errors in (0, 2):
        Person((errors,) * 10).work(public_url(campaign))
    approve_submissions(campaign=campaign, ids=ids()[:1])
    columns, rows = submissions_table(synced(campaign))
    shown = [(row[columns.index("test")], row[columns.index("owed")]) for row in rows]
    assert shown == [("passed", "0.00"), ("failed", "1.50")]
    form = {"do": "bonus", "submission": ids()[1], "amount": "0.75", "reason": 'For "care".'}
    page = client_of(manager).post(campaign.get_absolute_url(), form)
    assert page.status_code == 400 and page.text.count(" checked") == 1
    for kept in ("Raise the budget", "Failed the test", 'value="0.75"', "For &quot;care&quot;."):
        assert kept in page.text


def test_a_campaign_of_100_people_with_time_outs_and_an_outage(prolific, make_round, publish, wait):
    """One person comes every two minutes. The site is down from minute 60 to minute 80."""
    round = make_round(long_texts(60), annotators_per_unit=5)
    campaign = publish(round, "prolific", reward="1.00", budget="900")
    rng, clock, worked, kinds = random.Random(1), 0, Counter(), Counter()

    def is_down():
        return 3600 <= clock < 4800

    def participant(number):
        """Yields the seconds until their next step."""
        work, person = start(prolific), Person()
        # The estimate is 80 s a task. Every tenth person is called away before their last task.
        seconds = rng.uniform(160, 350) if number % 4 == 0 else rng.uniform(50, 130)
        page = None if is_down() else person.open(prolific.study_url(work))
        while page and not page.is_last:
            if number % 10 == 5 and len(person.seen) == 1:
                kinds["timed out"] += 1
                return
            yield seconds
            worked[work] += seconds
            if is_down():
                break
            page = person.step(page)
        if page and page.code:
            kinds["finished"] += 1
            prolific.complete(work, page.code)
            return
        cut_off = "cut off later" if person.seen else "cut off in the first task"
        kinds[kind := cut_off if page else "locked out"] += 1
        if kinds[kind] % 2 == 0:
            prolific.give_back(work)
            return
        prolific.complete(work, "NOCODE")
        yield 3600
        if work.asked_to_return:
            prolific.give_back(work)

    def scheduler():
        while clock < 16_000:
            if not is_down():
                synced(campaign)
            yield 900

    events = [(120 * n, n, participant(n)) for n in range(100)] + [(1, 100, scheduler())]
    heapq.heapify(events)
    while events:
        due, number, actor = heapq.heappop(events)
        wait(due - clock)
        clock = due
        if (delay := next(actor, None)) is not None:
            heapq.heappush(events, (clock + delay, number, actor))

    wait(2 * DAY)
    waiting = Submission.objects.filter(posting__campaign=synced(campaign), status="submitted")
    assert {each.match for each in waiting} == {"unfinished"}
    approve_submissions(campaign=campaign, ids=[each.pk for each in waiting])
    assert pay_of(synced(campaign)).lowest_hourly < 5
    top_up(campaign=campaign, confirmed_total=quote_top_up(campaign).total)
    campaigns.stop_campaign(campaign=campaign)
    assert synced(campaign).state == "finished" and not pay_of(campaign).shortfalls

    works = list(prolific.submissions.values())
    assert len(works) == kinds.total() == 100 and len(kinds) == 5
    assert not any(work.status in ("REJECTED", "AWAITING REVIEW", "ACTIVE") for work in works)
    at_median = pay_of(campaign).median_seconds / 360
    for work in works:
        earned, due = float(prolific.earnings(work.person)), worked[work] / 360
        assert due - 0.001 <= earned <= (max(due, at_median, 1) + 0.02 if due else 0)
    kept = Assignment.objects.filter(participant__visit__submission__status="timed_out")
    assert kept.filter(state="counted").count() == kinds["timed out"]
    assert spending_of(round).held == 0 and max(ratings_per_task(round)) <= 5
    assert_ledger_agrees(round, prolific)


def test_a_questionnaire_is_paid_time(make_round):
    asked = [{"when": "before", **SCALE, "name": f"q{number}"} for number in range(6)]
    plain, asking = make_round(), make_round(name="asking", questionnaire=asked)
    assert reading_seconds(asking) - reading_seconds(plain) == 60


def test_those_who_fail_the_test_do_not_raise_the_hourly_pay(make_round, publish, wait):
    campaign = publish(make_round(2, screening={"gold": GOLD[:1]}), "link", reward="0.50")
    for _ in range(2):
        Person((2,) * 10).work(public_url(campaign))
    person = Person()
    person.answer = lambda _text: wait(100) or 1
    person.work(public_url(campaign))
    approve_submissions(campaign=campaign, ids=ids())
    pay = pay_of(synced(campaign))
    assert (pay.median_seconds, pay.hourly, pay.shortfall) == (300, 6, Decimal("0.34"))
