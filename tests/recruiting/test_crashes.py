"""Each call that costs money, with the process killed or the reply lost, before it and after."""

import multiprocessing
import os
import signal
from datetime import timedelta
from decimal import Decimal

import pytest
from django.db import connections
from django.db.models import F
from django.utils import timezone

from annotation.recruiting import campaigns
from annotation.recruiting.bonuses import cancel_bonus, grant_bonus, resend_bonus
from annotation.recruiting.ledger import spending_of
from annotation.recruiting.models import Bonus, Campaign, Posting, Submission
from annotation.recruiting.reviews import approve_submissions, reject_submissions
from annotation.recruiting.sync import sync_campaign
from annotation.recruiting.sync_schedule import sync_due_campaigns
from annotation.rounds.exclusions import exclude_annotator
from tests.recruiting.simulators.mturk import DAY
from tests.recruiting.working import (
    Person,
    assert_ledger_agrees,
    do_hits,
    do_study,
    ratings_per_task,
    synced,
)

FAULTS = [
    pytest.param(when, how, marks=pytest.mark.django_db(transaction=how == "kill"))
    for when in ("before", "after")
    for how in ("kill", "drop", "500")
]
BOTO_ATTEMPTS = 4


def broken_sync(service, campaign, operation, when, how, times=1):
    calls = service.calls[operation]
    if how == "kill":
        connections.close_all()
        process = multiprocessing.get_context("fork").Process(target=sync_due_campaigns)
        service.fail(operation, when=when, how=lambda: os.kill(process.pid, signal.SIGKILL))
        process.start()
        process.join()
        assert process.exitcode == -signal.SIGKILL
        assert not sync_campaign(campaign=campaign), "The dead process still holds the lease."
        Campaign.objects.update(syncing_until=timezone.now())
    else:
        service.fail(operation, when=when, how=how, times=times)
        sync_campaign(campaign=campaign)
        assert campaign.problems
    assert service.calls[operation] > calls
    service.mend()


def ids_of(*works):
    return [Submission.objects.get(remote_id=work.id).pk for work in works]


@pytest.mark.parametrize(("when", "how"), FAULTS)
def test_mturk(mturk, make_round, publish, when, how):
    round = make_round(1, annotators_per_unit=2)
    campaign = publish(round, "mturk", review="manual", sync=False)

    def survive(*operations):
        for operation in operations:
            broken_sync(mturk, campaign, operation, when, how, BOTO_ATTEMPTS)
        synced(campaign)
        assert_ledger_agrees(round, mturk)

    survive("CreateQualificationType", "CreateHIT")
    campaigns.pause_campaign(campaign=campaign)
    synced(campaign)
    campaigns.resume_campaign(campaign=campaign)
    survive("UpdateExpirationForHIT")
    good, wronged = do_hits(mturk, [mturk.add_worker(), mturk.add_worker()])
    reject_submissions(campaign=synced(campaign), ids=ids_of(wronged), reason="A mistake.")
    survive("RejectAssignment", "CreateAdditionalAssignmentsForHIT")
    (replacement,) = do_hits(mturk, [mturk.add_worker()])
    approve_submissions(campaign=synced(campaign), ids=ids_of(good, replacement))
    survive("ApproveAssignment")
    approve_submissions(campaign=campaign, ids=ids_of(wronged))
    survive("ApproveAssignment")
    grant_bonus(campaign=campaign, ids=ids_of(good), amount="1.00", reason="Thank you.")
    survive("SendBonus")

    assert [hit.places for hit in mturk.hits.values()] == [3] and len(mturk.qualifications) == 1
    earned = [mturk.earnings(work.worker) * 100 for work in (good, wronged, replacement)]
    assert earned == [108, 8, 8] and ratings_per_task(round) == {2: 1}
    assert (campaign.state, spending_of(round).spent) == ("finished", 1000 - mturk.balance)


@pytest.mark.parametrize(("when", "how"), FAULTS)
def test_prolific(prolific, make_round, publish, when, how):
    round = make_round(1, annotators_per_unit=2)
    campaign = publish(round, "prolific", sync=False)

    def survive(*operations):
        for operation in operations:
            broken_sync(prolific, campaign, operation, when, how)
        synced(campaign)

    survive("draft", "transition")
    first = do_study(prolific, prolific.add_person())
    survive("review")
    exclude_annotator(round=round, pseudonym="simulated-001", reason="A bot.")
    survive("grow")
    assert_ledger_agrees(round, prolific)
    others = [do_study(prolific, prolific.add_person()) for _ in range(2)]
    synced(campaign)
    (bonus,) = grant_bonus(campaign=campaign, ids=ids_of(first), amount="1.00", reason="Thanks.")
    survive("prepare_bonus", "pay_bonus")
    if when == "before":
        # Prolific cannot say whether it is still on its way, so only a manager may send it again.
        Bonus.objects.update(sent_at=F("sent_at") - timedelta(hours=2))
        sync_campaign(campaign=campaign)
        assert "never arrived" in campaign.problems[0] and first.bonuses == []
        resend_bonus(campaign=campaign, bonus_id=bonus.pk)
        synced(campaign)

    (study,) = (study for study in prolific.studies.values() if study.status != "UNPUBLISHED")
    assert study.places == 3 and ratings_per_task(round) == {2: 1}
    assert [prolific.earnings(work.person) for work in (first, *others)] == [3, 2, 2]
    assert (campaign.state, spending_of(round).spent) == ("finished", 1000 - prolific.balance)


def test_mturk_after_its_tokens_have_lapsed(mturk, make_round, publish):
    campaign = publish(round := make_round(1), "mturk", sync=False)
    broken_sync(mturk, campaign, "CreateHIT", "after", "drop", BOTO_ATTEMPTS)
    # A worker finds the HIT before we know its ID.
    (work,) = do_hits(mturk, [mturk.add_worker()])
    mturk.advance(2 * DAY)
    Posting.objects.update(first_sent_at=F("first_sent_at") - timedelta(days=2))
    synced(synced(campaign))
    grant_bonus(campaign=campaign, ids=ids_of(work), amount="1.00", reason="Thank you.")
    broken_sync(mturk, campaign, "SendBonus", "after", "drop", BOTO_ATTEMPTS)
    mturk.advance(2 * DAY)
    synced(campaign)
    assert len(mturk.hits) == 1 and mturk.earnings(work.worker) == Decimal("1.08")
    assert_ledger_agrees(round, mturk)


@pytest.mark.parametrize("when", ["before", "after"])
def test_stopping_leaves_no_hit_whose_reply_was_lost(mturk, make_round, publish, when):
    campaign = publish(round := make_round(2), "mturk", sync=False)
    broken_sync(mturk, campaign, "CreateHIT", when, "drop", BOTO_ATTEMPTS)
    campaigns.stop_campaign(campaign=campaign)
    synced(campaign)
    Posting.objects.update(first_sent_at=F("first_sent_at") - timedelta(hours=1))
    assert synced(campaign).state == "finished" and mturk.hits_for(mturk.add_worker()) == []
    assert (mturk.balance, spending_of(round).held) == (1000, 0)


def test_equal_bonuses_that_arrive_late_are_told_apart(prolific, make_round, publish):
    campaign = publish(round := make_round(1), "prolific")
    work, prolific.bonus_delay = do_study(prolific, prolific.add_person()), 60
    synced(campaign)
    for key in ("first", "first", "second"):
        grant_bonus(campaign=campaign, ids=ids_of(work), amount="1", reason="Thanks.", key=key)
    broken_sync(prolific, campaign, "pay_bonus", "after", "drop")
    Bonus.objects.update(sent_at=F("sent_at") - timedelta(hours=2))
    sync_campaign(campaign=campaign)
    prolific.advance(61)
    # The manager asks for it again just as it arrives.
    resend_bonus(campaign=campaign, bonus_id=Bonus.objects.get(state="unconfirmed").pk)
    synced(campaign)
    prolific.advance(61)
    assert synced(campaign) and work.bonuses == [100, 100]
    assert set(Bonus.objects.values_list("state", flat=True)) == {"paid"}
    assert_ledger_agrees(round, prolific)


@pytest.mark.parametrize("channel", ["mturk", "prolific"])
def test_a_bonus_that_the_account_cannot_cover_waits(request, make_round, publish, channel):
    service = request.getfixturevalue(channel)
    campaign = publish(round := make_round(1), channel)
    if channel == "mturk":
        (work,) = do_hits(service, [service.add_worker()])
    else:
        work = do_study(service, service.add_person(), Person())
    synced(campaign)
    service.funds -= service.balance
    (bonus,) = grant_bonus(campaign=campaign, ids=ids_of(work), amount="1", reason="Thanks.")
    sync_campaign(campaign=campaign)
    assert "insufficient funds" in campaign.problems[0]
    cancel_bonus(campaign=campaign, bonus_id=bonus.pk)
    assert_ledger_agrees(synced(campaign).round, service)
    assert not round.ledger.exclude(bonus=None).exists()


def test_a_bonus_that_is_unanswered_and_then_refused_can_be_cancelled(mturk, make_round, publish):
    campaign = publish(round := make_round(1), "mturk")
    (work,) = do_hits(mturk, [mturk.add_worker()])
    synced(campaign)
    (bonus,) = grant_bonus(campaign=campaign, ids=ids_of(work), amount="1", reason="Thanks.")
    broken_sync(mturk, campaign, "SendBonus", "before", "throttle", BOTO_ATTEMPTS)
    mturk.funds -= mturk.balance
    sync_campaign(campaign=campaign)
    assert "insufficient funds" in campaign.problems[0] and Bonus.objects.get().state == "sent"
    Bonus.objects.update(sent_at=F("sent_at") - timedelta(hours=2))
    for _ in range(2):
        sync_campaign(campaign=campaign)
        assert "never arrived" in campaign.problems[0]
    cancel_bonus(campaign=campaign, bonus_id=bonus.pk)
    assert synced(campaign) and mturk.bonuses == []
    assert_ledger_agrees(round, mturk)
