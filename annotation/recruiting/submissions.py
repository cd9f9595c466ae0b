"""Matching what a marketplace reports with our own receipts, and what follows for the answers."""

from collections.abc import Iterable
from math import ceil
from typing import Any

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone
from django.utils.crypto import constant_time_compare

from annotation.recruiting import pace
from annotation.recruiting.channel import Channel
from annotation.recruiting.ledger import record_payment
from annotation.recruiting.models import (
    Admission,
    Bonus,
    Campaign,
    GoldAnswer,
    Posting,
    Standing,
    Submission,
    Visit,
)
from annotation.recruiting.remote import RemoteSubmission, Status
from annotation.recruiting.screening.pools import enter_result, withdraw_result
from annotation.rounds.engine.locks import lock_round
from annotation.rounds.engine.reservations import confirm_visit, discard_visit, release_reservation
from annotation.rounds.models import Assignment, Participant, Round, Unit
from metaphorum.projects.credentials import digest_of

Match = Submission.Match
Decision = Submission.Decision

HANDED_IN = (Status.SUBMITTED, Status.APPROVED)
_UNPROVEN = (Assignment.State.PROVISIONAL, Assignment.State.DISCARDED, Assignment.State.CHECKED)
_BORROWED = "The receipt that you handed in was issued to another worker's account."
_NO_RECORD = (
    "We have no answers from you, perhaps because our site failed. If you did answer, "
    "do not return this: write to us, and we will pay you."
)
_PAID_ALREADY = "Your time ran out, so we have paid for this work as a bonus."


def submissions_of(campaign: Campaign) -> QuerySet[Submission]:
    return Submission.objects.filter(posting__campaign=campaign)


def paid_as_late(campaign: Campaign) -> QuerySet[Submission]:
    """Those whose reward goes, or has gone, as a bonus. Approving one would pay it twice."""
    late = Bonus.objects.filter(kind__in=Bonus.FOR_THE_REWARD).exclude(state=Bonus.State.CANCELLED)
    return submissions_of(campaign).filter(Q(pk__in=late.values("submission")) | Q(due_cents__gt=0))


def rewarded(campaign: Campaign) -> QuerySet[Submission]:
    """Those whose reward was paid by approving them, or goes as a bonus."""
    return submissions_of(campaign).filter(
        Q(status=Status.APPROVED) | Q(pk__in=paid_as_late(campaign))
    )


def turned_away(campaign: Campaign) -> QuerySet[Submission]:
    """Those whose author did not meet a condition of entry."""
    refused = campaign.round.replies.filter(turned_away=True)
    return submissions_of(campaign).filter(annotator__in=refused.values("annotator"))


def tasks_answered(participant: Participant) -> int:
    """Without hidden gold."""
    return _real_tasks(participant).filter(revision__gt=0).count()


def record_submissions(
    *, channel: Channel[Any], posting: Posting, found: Iterable[RemoteSubmission]
) -> None:
    known = {submission.remote_id: submission for submission in posting.submissions.all()}
    for remote in found:
        # Erasure leaves only a digest of the ID.
        submission = known.get(remote.id) or known.get(digest_of(remote.id))
        if submission is None:
            submission, _ = posting.submissions.get_or_create(
                remote_id=remote.id,
                defaults={
                    "annotator": channel.annotator_of(remote.worker),
                    "amount_cents": posting.reward_cents,
                    "fee_cents": posting.fee_cents,
                },
            )
        if submission.status != remote.status:
            with channel.step():
                record_status(
                    channel=channel,
                    submission=submission,
                    status=remote.status,
                    receipt=remote.receipt,
                )


@transaction.atomic
def record_status(
    *, channel: Channel[Any], submission: Submission, status: Status, receipt: str = ""
) -> None:
    """The status, the answers' fate and the ledger change in one commit."""
    lock_round(channel.round)
    submission.refresh_from_db()
    if not _is_news(submission.status, status):
        return
    before, submission.status, submission.decision = submission.status, status, ""
    if before == Status.WORKING:
        submission.left_at = timezone.now()
    if not submission.match:
        _match(channel, submission, receipt)
    elif submission.match == Match.UNFINISHED and submission.visit is not None:
        # A review carries no receipt. It was checked at submission, so only the extent is new.
        submission.match = _extent_of(submission.visit)
    if status in (*HANDED_IN, Status.REJECTED):
        _cancel_unsent_late_pay(submission)
    elif _is_left_unpaid(submission, before):
        submission.due_cents = _cents_earned(channel, submission)
    _decide(channel, submission, receipt)
    submission.save()
    if status is Status.APPROVED:
        record_payment(submission=submission)
    if submission.visit is not None:
        _settle_answers(submission, submission.visit)


def match_again(*, channel: Channel[Any]) -> None:
    """People can go on working after they have handed in, as when the site comes back."""
    lacking = submissions_of(channel.campaign).filter(
        status__in=HANDED_IN,
        match__in=[Match.EMPTY, Match.SKIPPED, Match.UNFINISHED],
        visit__participant__finished=False,
    )
    for submission in lacking.select_related("visit__participant"):
        assert submission.visit is not None
        if (match := _extent_of(submission.visit)) == submission.match:
            continue
        with transaction.atomic():
            lock_round(channel.round)
            submission.refresh_from_db()
            submission.match = match
            if not submission.decision:
                _decide(channel, submission)
            submission.save()
            _settle_answers(submission, submission.visit)


@transaction.atomic
def close_posting(*, posting: Posting) -> None:
    """No more work can arrive: free its places and money, and drop what nobody handed in."""
    lock_round(posting.campaign.round)
    for visit in posting.visits.filter(submission=None, participant__is_visit=True):
        assert visit.participant is not None
        discard_visit(participant=visit.participant)
    if posting.reservation is not None:
        release_reservation(reservation=posting.reservation)
    posting.store(closed=True)


def _is_news(old: str, new: Status) -> bool:
    """A list that was fetched just before a review must not undo that review."""
    if old == Status.REJECTED:
        return new is Status.APPROVED
    return old not in (new, Status.APPROVED) and new is not Status.WORKING


def _decide(channel: Channel[Any], submission: Submission, receipt: str = "") -> None:
    """That we have no record of someone's work may be our own fault, so it rejects nobody."""
    review = channel.campaign.settings.get("review", "manual")
    if submission.status != Status.SUBMITTED or review == "manual":
        return
    is_paid = _has_late_bonus(submission)
    if submission.match == Match.COMPLETE and not is_paid:
        submission.decision, submission.reason = Decision.APPROVE, ""
    elif review != "automatic":
        return
    elif not channel.can_ask_for_return:
        if submission.match == Match.NONE and _is_anothers(submission, receipt):
            submission.decision, submission.reason = Decision.REJECT, _BORROWED
    elif is_paid:
        submission.decision, submission.reason = Decision.RETURN, _PAID_ALREADY
    elif submission.match in (Match.NONE, Match.UNFINISHED) and not _steps_done(submission):
        submission.decision, submission.reason = Decision.RETURN, _NO_RECORD


def _is_anothers(submission: Submission, receipt: str) -> bool:
    others = Visit.objects.filter(posting__campaign=submission.posting.campaign_id, receipt=receipt)
    return bool(receipt) and others.exclude(annotator=submission.annotator_id).exists()


def _match(channel: Channel[Any], submission: Submission, receipt: str) -> None:
    """The marketplace's worker and submission IDs must both be the ones that the visitor gave."""
    visit = submission.visit = submission.posting.visits.filter(
        remote_id=submission.remote_id, annotator=submission.annotator_id
    ).first()
    if visit is None or (
        channel.receipts_are_personal and not constant_time_compare(visit.receipt, receipt)
    ):
        submission.match = Match.NONE
    else:
        submission.match = _extent_of(visit)


def _extent_of(visit: Visit) -> Submission.Match:
    """How much of the work was done. Hidden gold is left out, since it fills no place."""
    if visit.finished_at is None or (participant := visit.participant) is None:
        return Match.UNFINISHED
    if not participant.admitted:
        # The round's end sends people to the last page from the middle of the test.
        is_cut_short = not participant.is_visit and participant.round.status == Round.Status.CLOSED
        untested = Admission.objects.filter(participant=participant, tested_at=None)
        return Match.UNFINISHED if is_cut_short and untested.exists() else Match.COMPLETE
    if not (answered := tasks_answered(participant)):
        return Match.EMPTY
    skipped = _real_tasks(participant).filter(state=Assignment.State.SKIPPED).count()
    return Match.SKIPPED if skipped > answered else Match.COMPLETE


def _real_tasks(participant: Participant) -> QuerySet[Assignment]:
    return participant.assignments.exclude(task__wave=Unit.GOLD_WAVE)


def _is_left_unpaid(submission: Submission, before: str) -> bool:
    """Of work that timed out or was returned. Finished work is returned after review for cause."""
    if before == Status.SUBMITTED:
        return submission.match == Match.UNFINISHED and not _has_late_bonus(submission)
    return before == Status.WORKING


def _steps_done(submission: Submission) -> int:
    """Tasks, and screens of practice and the test, that were answered."""
    if submission.visit is None or (participant := submission.visit.participant) is None:
        return 0
    gold = GoldAnswer.objects.filter(admission__participant=participant, values__isnull=False)
    return tasks_answered(participant) + gold.count()


def _cents_earned(channel: Channel[Any], submission: Submission) -> int:
    """The reward's share for the expected time of the reading, and of each task that was begun."""
    if submission.match == Match.COMPLETE:
        return submission.amount_cents
    done = _steps_done(submission)
    if pace.seconds_left_open(submission):
        done += 1
    if submission.match == Match.NONE or not done:
        return 0
    assert submission.visit is not None and submission.visit.participant is not None
    round, usual = channel.round, channel.settings.seconds_per_task
    if (reservation := submission.visit.participant.reservation) is None:
        whole = pace.screening_seconds(round, usual)
    else:
        whole = pace.seconds_before_tasks(round, usual) + reservation.size * usual
    seconds = min(pace.reading_seconds(round) + done * usual, whole)
    return ceil(submission.amount_cents * seconds / whole)


def _cancel_unsent_late_pay(submission: Submission) -> None:
    """Timed-out work that is handed in after all is paid, or not, by its review.

    The person's top-up was worked out from the late pay, so it goes too.
    """
    unsent = Bonus.objects.filter(state=Bonus.State.PENDING, alike_before=None)
    late = unsent.filter(submission=submission, kind__in=Bonus.FOR_THE_REWARD)
    if late.update(state=Bonus.State.CANCELLED) or submission.due_cents:
        theirs = submissions_of(submission.posting.campaign).filter(annotator=submission.annotator)
        top_ups = unsent.filter(submission__in=theirs, kind=Bonus.Kind.TOP_UP)
        top_ups.update(state=Bonus.State.CANCELLED)
    submission.due_cents = 0


def _has_late_bonus(submission: Submission) -> bool:
    late = submission.bonuses.filter(kind__in=Bonus.FOR_THE_REWARD)
    return late.exclude(state=Bonus.State.CANCELLED).exists()


def _settle_answers(submission: Submission, visit: Visit) -> None:
    if (participant := visit.participant) is None:
        return
    status, match = submission.status, submission.match
    if match == Match.NONE:
        counts = False
    elif status in (Status.REJECTED, Status.RETURNED):
        # Returning can withdraw consent. But answers that counted when their time ran out, and
        # that a bonus pays for, stay: this status then only prevents a second payment.
        kept = participant.assignments.exclude(state__in=_UNPROVEN).filter(revision__gt=0)
        was_kept = kept.exists() or Standing.objects.filter(admission__participant=participant)
        counts = bool(was_kept) and (_has_late_bonus(submission) or submission.due_cents > 0)
    elif match in (Match.UNFINISHED, Match.SKIPPED) and status == Status.SUBMITTED:
        # Partial work waits for a manager, whose approval makes it count.
        return
    else:
        counts = True
    if not counts:
        discard_visit(participant=participant)
        withdraw_result(participant=participant)
    elif participant.is_visit or participant.finished:
        confirm_visit(participant=participant)
        enter_result(participant=participant)
    reservation = participant.reservation
    if reservation is not None and reservation.pk != submission.posting.reservation_id:
        release_reservation(reservation=reservation)
