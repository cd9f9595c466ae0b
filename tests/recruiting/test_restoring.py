"""A backup that is restored after the marketplace has gone on without it."""

import zipfile
from datetime import timedelta
from decimal import Decimal

import pytest
from django.core.management import call_command
from django.db.migrations.loader import MigrationLoader
from django.db.models import F, Q

from annotation.recruiting.after_restore import hold_campaigns
from annotation.recruiting.bonuses import grant_bonus, resend_bonus
from annotation.recruiting.campaigns import pause_campaign, resume_campaign
from annotation.recruiting.fair_pay import pay_of, quote_top_up, top_up
from annotation.recruiting.models import Bonus, Campaign, Submission, Visit
from annotation.recruiting.reviews import approve_submissions
from annotation.recruiting.sync import sync_campaign
from metaphorum.operations.backups.layout import read_manifest
from metaphorum.operations.backups.restore import restore_backup
from metaphorum.operations.backups.snapshot import write_backup
from tests.recruiting.simulators.mturk import DAY
from tests.recruiting.working import (
    Person,
    assert_ledger_agrees,
    do_hits,
    do_study,
    let_pass,
    synced,
)
from tests.releases import fixtures

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def back_up(tmp_path):
    """Takes a backup, and returns what loses the site, restores it and gives its campaign."""

    def restore():
        call_command("flush", interactive=False, verbosity=0)
        held = restore_backup(path=tmp_path / "site.zip").held_campaigns
        campaign = Campaign.objects.get()
        assert list(held) == ([f"study/pilot {campaign.name}"] if campaign.sync_due else [])
        return campaign

    def take():
        write_backup(path=tmp_path / "site.zip", with_files=False)
        return restore

    return take


@pytest.fixture(params=["mturk", "prolific"])
def channel(request):
    return request.param


@pytest.fixture
def service(request, channel):
    return request.getfixturevalue(channel)


@pytest.fixture
def do_work(service, channel):
    """One new person's work, and a function that gives what they have earned."""

    def work():
        if channel == "mturk":
            do_hits(service, [person := service.add_worker()])
        else:
            do_study(service, person := service.add_person())
        return lambda: service.earnings(person)

    return work


def grant(campaign, times=1):
    for _ in range(times):
        ids = [Submission.objects.get().pk]
        grant_bonus(campaign=campaign, ids=ids, amount="1.00", reason="Thanks.")


def test_bonuses_paid_since_are_not_paid_again(
    service, channel, do_work, make_round, publish, back_up
):
    campaign = publish(make_round(1, annotators_per_unit=1), channel, reward="2")
    earned = do_work()
    grant(synced(campaign))
    grant(synced(campaign), times=2)
    restore = back_up()
    assert synced(campaign) and earned() == 5
    service.advance(2 * DAY)
    campaign = synced(restore())
    assert earned() == 5 and set(Bonus.objects.values_list("state", flat=True)) == {"paid"}
    assert_ledger_agrees(campaign.round, service)


def test_bonuses_not_paid_since_wait_for_a_manager(
    service, channel, do_work, make_round, publish, back_up
):
    campaign = publish(make_round(1, annotators_per_unit=1), channel, reward="2")
    earned = do_work()
    grant(synced(campaign))
    grant(synced(campaign), times=2)
    sync_campaign(campaign=(campaign := back_up()()))
    waiting = list(Bonus.objects.filter(state="unconfirmed"))
    assert earned() == 3 and len(waiting) == 2
    for bonus in waiting:
        resend_bonus(campaign=campaign, bonus_id=bonus.pk)
    assert synced(campaign) and earned() == 5
    assert_ledger_agrees(campaign.round, service)


def test_work_done_since_is_not_rejected_as_forged(channel, do_work, make_round, publish, back_up):
    publish(make_round(1), channel, reward="2")
    restore = back_up()
    earned = do_work()
    campaign = synced(restore())
    submission = Submission.objects.get()
    assert (campaign.state, submission.status, submission.match) == ("paused", "submitted", "none")
    approve_submissions(campaign=campaign, ids=[submission.pk])
    assert synced(campaign) and earned() == 2


def test_a_campaign_that_was_paused_since_resumes_and_pays_by_itself(
    channel, do_work, make_round, publish, back_up
):
    campaign = publish(make_round(1), channel, reward="2")
    restore = back_up()
    pause_campaign(campaign=campaign)
    synced(campaign)
    resume_campaign(campaign=synced(campaign := restore()))
    synced(campaign)
    earned = do_work()
    assert synced(campaign) and earned() == 2


def test_late_work_paid_since_is_not_paid_again(prolific, make_round, publish, back_up):
    campaign = publish(make_round(1, annotators_per_unit=1), "prolific")
    work = prolific.start(prolific.add_person(), *prolific.studies.values())
    Person().work(prolific.study_url(work))
    let_pass(days=1)
    restore = back_up()
    prolific.advance(3600)
    assert synced(campaign) and prolific.earnings(work.person) == 2
    campaign = synced(restore())
    assert prolific.earnings(work.person) == 2 and campaign.round.ledger.get().amount == Decimal(2)


@pytest.mark.parametrize("sync_first", [True, False])
def test_a_top_up_paid_since_is_not_paid_again(
    service, channel, do_work, make_round, publish, back_up, sync_first
):
    campaign = publish(make_round(1, annotators_per_unit=1), channel, reward="2")
    earned = do_work()
    Visit.objects.update(started_at=F("finished_at") - timedelta(minutes=18))
    assert synced(campaign).state == "finished"
    restore = back_up()
    top_up(campaign=campaign, confirmed_total=(total := quote_top_up(campaign).total))
    assert synced(campaign) and earned() == 3
    service.advance(2 * DAY)
    campaign = restore()
    if not sync_first:
        top_up(campaign=campaign, confirmed_total=total)
    assert not pay_of(synced(campaign)).shortfalls and earned() == 3
    assert_ledger_agrees(campaign.round, service)


def test_more_of_the_work_paid_since_is_not_paid_again(prolific, make_round, publish, back_up):
    campaign = publish(make_round(annotators_per_unit=1), "prolific")
    work = prolific.start(prolific.add_person(), *prolific.studies.values())
    Person().work(prolific.study_url(work), tasks=1)
    restore = back_up()
    Person().work(prolific.study_url(work), tasks=2)
    prolific.give_back(work)
    assert synced(campaign) and prolific.earnings(work.person) == Decimal("1.78")
    campaign = synced(restore())
    assert prolific.earnings(work.person) == campaign.round.ledger.get().amount == Decimal("1.78")


def test_a_waiting_hit_that_was_published_since_is_found(mturk, make_round, publish, back_up):
    campaign = publish(make_round(2), "mturk", sync=False)
    mturk.fail("CreateHIT", when="before", how="500", times=4)
    sync_campaign(campaign=campaign)
    restore = back_up()
    assert synced(campaign) and len(mturk.hits) == 2
    mturk.advance(2 * DAY)
    resume_campaign(campaign=synced(campaign := restore()))
    assert synced(campaign) and len(mturk.hits) == len(mturk.hits_for(mturk.add_worker())) == 2


def test_campaigns_are_held_with_no_field_that_a_later_release_adds(
    channel, do_work, make_round, publish, monkeypatch
):
    campaign = publish(make_round(1, annotators_per_unit=2), channel, reward="2")
    do_work()
    grant(synced(campaign))
    with zipfile.ZipFile(fixtures.FOLDER / "0.1.0" / fixtures.BACKUP) as archive:
        then = read_manifest(archive)
    monkeypatch.setattr(Campaign, "UNSETTLED", Q(added_later=True))
    apps = MigrationLoader(None).project_state(then.migrations).apps
    assert hold_campaigns(apps=apps, taken_at=then.taken_at) == [f"study/pilot {campaign.name}"]
    campaign.refresh_from_db()
    assert (campaign.state, campaign.settings["review"]) == (Campaign.State.PAUSED, "approve-only")
    assert Bonus.objects.get().state == Bonus.State.UNCONFIRMED
