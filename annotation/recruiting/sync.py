"""Keeping a marketplace in step with a campaign.

A sync compares what is stored with what the marketplace reports, so it can stop anywhere, by a
crash or a lost reply, and the next one finishes the work.
"""

from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext as _

from annotation.recruiting.bonuses import bonuses_of, promise_due_pay, reconcile_bonuses
from annotation.recruiting.channel import SYNC_LEASE, Channel, channel_of, channel_type
from annotation.recruiting.demand import lacks_answers
from annotation.recruiting.models import Bonus, Campaign, Submission
from annotation.recruiting.remote import Status
from annotation.recruiting.submissions import (
    HANDED_IN,
    match_again,
    paid_as_late,
    record_status,
    submissions_of,
    turned_away,
)
from annotation.rounds.engine.locks import lock_round
from annotation.rounds.models import Round
from metaphorum.errors import InputError
from metaphorum.jobs.attempt import RunningJob
from metaphorum.jobs.queue import submit_job
from metaphorum.projects.models import User

State = Campaign.State

_MOST_PROBLEMS = 10
# Timed-out work can still be handed in, and a bonus cannot be taken back.
_LATE_PAY_DELAY = timedelta(days=1)


def sync_campaign(*, campaign: Campaign) -> bool:
    """Returns False if another sync is under way. What went wrong is in `campaign.problems`."""
    now, row = timezone.now(), Campaign.objects.filter(pk=campaign.pk)
    free = row.filter(Q(syncing_until=None) | Q(syncing_until__lt=now)).exclude(state=State.DRAFT)
    if not free.update(syncing_until=now + SYNC_LEASE, sync_due=False):
        return False
    channel, settled = channel_of(row.select_related("round__project").get()), False
    channel.is_syncing = True
    try:
        channel.require_same_connection()
        channel.collect()
        for stage in (_review, _pay_bonuses, _steer):
            try:
                stage(channel)
            except InputError as error:
                channel.problems.append(str(error))
        settled = not channel.problems and _is_settled(channel.campaign)
    except InputError as error:
        channel.problems.append(str(error))
    finally:
        problems = list(dict.fromkeys(channel.problems))[:_MOST_PROBLEMS]
        still_due = {} if settled else {"sync_due": True}
        row.update(syncing_until=None, synced_at=timezone.now(), problems=problems, **still_due)
    campaign.refresh_from_db()
    return True


def sync_soon(*, campaign: Campaign, user: User) -> None:
    """For pages and the API, which must not wait for a marketplace."""
    if not channel_type(campaign.channel).is_marketplace:
        sync_campaign(campaign=campaign)
    elif not campaign.is_draft:
        submit_job(
            project=campaign.round.project,
            kind="recruiting.sync",
            title=_("Sync %(name)s") % {"name": f"{campaign.round.name}/{campaign.name}"},
            params={"campaign": campaign.pk},
            user=user,
        )


def run_sync(job: RunningJob) -> dict[str, str]:
    campaign = Campaign.objects.get(pk=job.params["campaign"])
    if sync_campaign(campaign=campaign) and campaign.problems:
        # Researchers can read jobs, and a marketplace's words may name a worker.
        raise InputError(_("The sync met problems. The campaign's page lists them."))
    return {"url": campaign.get_absolute_url()}


def _review(channel: Channel[Any]) -> None:
    match_again(channel=channel)
    for submission in submissions_of(channel.campaign).exclude(decision=""):
        with channel.step():
            submission.refresh_from_db()
            if submission.decision:
                status = channel.review(submission)
                if submission.decision == Submission.Decision.RETURN:
                    row = Submission.objects.filter(pk=submission.pk, decision=submission.decision)
                    row.update(decision="", return_asked_at=timezone.now())
                record_status(channel=channel, submission=submission, status=status)
    for submission in paid_as_late(channel.campaign).filter(status=Status.SUBMITTED):
        channel.problems.append(
            _(
                "%(name)s was paid for late work and has now handed it in. Ask them to return it, "
                "or reject it, before the marketplace pays it again. The answers still count."
            )
            % {"name": submission.annotator.pseudonym}
        )


def _pay_bonuses(channel: Channel[Any]) -> None:
    submissions = submissions_of(channel.campaign)
    for submission in submissions.filter(due_cents__gt=0):
        with channel.step():
            promise_due_pay(submission=submission)
    if channel.campaign.synced_at is None:
        for annotator_id in set(submissions.values_list("annotator", flat=True)):
            with channel.step():
                reconcile_bonuses(channel=channel, annotator_id=annotator_id)
    unsettled = bonuses_of(channel.campaign).filter(state__in=Bonus.UNSETTLED)
    for bonus in unsettled:
        if _must_wait(channel.campaign, bonus):
            continue
        with channel.step():
            if bonus.sent_at is None and bonus.kind != Bonus.Kind.BONUS:
                reconcile_bonuses(channel=channel, annotator_id=bonus.submission.annotator_id)
                bonus.refresh_from_db()
            if bonus.state in Bonus.UNSETTLED:
                channel.pay(bonus)


def _must_wait(campaign: Campaign, bonus: Bonus) -> bool:
    """Timed-out work that is handed in earns the whole reward, until its late pay has been sent."""
    since = timezone.now() - _LATE_PAY_DELAY
    recent = Q(visit__started_at__gt=since) | Q(visit__participant__last_active_at__gt=since)
    timed_out = submissions_of(campaign).filter(status=Status.TIMED_OUT)
    if bonus.kind in Bonus.FOR_THE_REWARD:
        return timed_out.filter(recent, pk=bonus.submission_id).exists()
    if bonus.kind != Bonus.Kind.TOP_UP or bonus.state != Bonus.State.PENDING:
        return False
    unsent = Q(bonuses__kind__in=Bonus.FOR_THE_REWARD, bonuses__state=Bonus.State.PENDING)
    theirs = timed_out.filter(annotator=bonus.submission.annotator_id)
    return theirs.filter(unsent | Q(due_cents__gt=0)).exists()


def _steer(channel: Channel[Any]) -> None:
    campaign = channel.campaign
    with transaction.atomic():
        lock_round(channel.round)
        campaign.refresh_from_db(fields=["state", "places", "ends_at"])
        is_over = channel.round.status == Round.Status.CLOSED or _has_all_it_wants(campaign)
        if is_over and campaign.state != State.FINISHED:
            campaign.state = State.STOPPING
            campaign.save(update_fields=["state"])
    channel.steer()
    if not campaign.postings.filter(closed=False).exists():
        Campaign.objects.filter(pk=campaign.pk, state=State.STOPPING).update(state=State.FINISHED)


def _has_all_it_wants(campaign: Campaign) -> bool:
    submissions = submissions_of(campaign)
    if submissions.filter(status=Status.SUBMITTED).exists():
        return False
    if campaign.places is None:
        return not lacks_answers(campaign.round)
    if not campaign.only_screens:
        submissions = submissions.exclude(pk__in=turned_away(campaign))
    return submissions.filter(status__in=HANDED_IN).count() >= campaign.places


def _is_settled(campaign: Campaign) -> bool:
    return (
        Campaign.objects.filter(pk=campaign.pk, state=State.FINISHED).exists()
        and not submissions_of(campaign).filter(Submission.UNSETTLED).exists()
        and not bonuses_of(campaign).filter(state__in=Bonus.UNSETTLED).exists()
    )
