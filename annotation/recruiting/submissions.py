"""Matching what a marketplace reports with our own receipts, and what follows for the answers."""

from collections.abc import Iterable
from typing import Any

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils.crypto import constant_time_compare

from annotation.recruiting.channel import Channel
from annotation.recruiting.ledger import record_payment, require_room
from annotation.recruiting.models import Admission, Bonus, Campaign, Posting, Submission, Visit
from annotation.recruiting.remote import RemoteSubmission, Status
from annotation.recruiting.screening.pools import enter_result, withdraw_result
from annotation.rounds.engine.locks import lock_round
from annotation.rounds.engine.reservations import confirm_visit, discard_visit, release_reservation
from annotation.rounds.models import Assignment, Participant, Round, Unit
from metaphorum.projects.credentials import digest_of

Match = Submission.Match
Decision = Submission.Decision

HANDED_IN = (Status.SUBMITTED, Status.APPROVED)
_NO_RECEIPT = "We have no record of finished work from your account for this submission."
_LATE = "Your time ran out, but you finished the work. This is the reward for it."


def submissions_of(campaign: Campaign) -> QuerySet[Submission]:
    return Submission.objects.filter(posting__campaign=campaign)


def paid_as_late(campaign: Campaign) -> QuerySet[Submission]:
    """Those whose reward goes, or has gone, as a bonus. Approving one would pay it twice."""
    late = Bonus.objects.filter(kind=Bonus.Kind.LATE).exclude(state=Bonus.State.CANCELLED)
    return submissions_of(campaign).filter(pk__in=late.values("submission"))


def rewarded(campaign: Campaign) -> QuerySet[Submission]:
    """Those whose reward was paid by approving them, or goes as a bonus."""
    return submissions_of(campaign).filter(
        Q(status=Status.APPROVED) | Q(pk__in=paid_as_late(campaign))
    )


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
    submission.status, submission.decision = status, ""
    if not submission.match:
        _match(channel, submission, receipt)
    elif submission.match == Match.UNFINISHED and submission.visit is not None:
        # A review carries no receipt. It was checked at submission, so only the extent is new.
        submission.match = _extent_of(submission.visit)
    if status in (*HANDED_IN, Status.REJECTED):
        _cancel_unsent_late_pay(submission)
    _decide(channel, submission)
    submission.save()
    if status is Status.APPROVED:
        record_payment(submission=submission)
    if status is Status.TIMED_OUT and submission.match == Match.COMPLETE:
        _pay_late_work(channel, submission)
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


def _decide(channel: Channel[Any], submission: Submission) -> None:
    review = channel.campaign.settings.get("review", "manual")
    if submission.status != Status.SUBMITTED or review == "manual":
        return
    if submission.match == Match.COMPLETE and not _is_paid_as_late(submission):
        submission.decision = Decision.APPROVE
    elif submission.match == Match.NONE and review == "automatic":
        submission.decision, submission.reason = Decision.REJECT, _NO_RECEIPT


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


def _pay_late_work(channel: Channel[Any], submission: Submission) -> None:
    """A timed-out submission cannot be approved, so its reward goes as a bonus."""
    require_room(channel.round, submission.amount + submission.fee)
    submission.bonuses.get_or_create(
        kind=Bonus.Kind.LATE,
        defaults={
            "amount_cents": submission.amount_cents,
            "fee_cents": submission.fee_cents,
            "reason": _LATE,
        },
    )


def _cancel_unsent_late_pay(submission: Submission) -> None:
    """Timed-out work that is handed in after all is paid, or not, by its review."""
    late = submission.bonuses.filter(kind=Bonus.Kind.LATE)
    late.filter(state=Bonus.State.PENDING, alike_before=None).update(state=Bonus.State.CANCELLED)


def _is_paid_as_late(submission: Submission) -> bool:
    return paid_as_late(submission.posting.campaign).filter(pk=submission.pk).exists()


def _settle_answers(submission: Submission, visit: Visit) -> None:
    if (participant := visit.participant) is None:
        return
    status, match = submission.status, submission.match
    if match == Match.NONE:
        counts = False
    elif status in (Status.REJECTED, Status.RETURNED):
        # If a bonus has paid for the work, this status only prevents a second payment.
        counts = _is_paid_as_late(submission)
    elif match in (Match.UNFINISHED, Match.SKIPPED):
        if status == Status.SUBMITTED:
            # Partial work waits for a manager, whose approval makes it count.
            return
        counts = status == Status.APPROVED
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
