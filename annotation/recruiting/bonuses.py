"""Bonuses: promised under the budget here, and sent by the channel at the next sync."""

from collections import Counter
from collections.abc import Collection, Mapping
from datetime import timedelta
from decimal import Decimal
from math import ceil
from typing import Any

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from annotation.recruiting.channel import Channel, channel_of
from annotation.recruiting.ledger import record_payment, require_room
from annotation.recruiting.models import Bonus, Campaign, Submission
from annotation.recruiting.money import ZERO, from_cents, parse_amount, to_cents
from annotation.recruiting.remote import Status
from annotation.recruiting.reviews import check_message, find_submissions, require_reachable
from annotation.recruiting.submissions import submissions_of
from annotation.rounds.engine.locks import lock_round
from metaphorum.errors import InputError
from metaphorum.projects.audit import audit
from metaphorum.projects.credentials import digest_of, new_secret
from metaphorum.projects.models import User

State = Bonus.State

_PATIENCE = timedelta(hours=1)
_LATE = "You finished the work, but could not hand it in. This is the reward for it."
_PARTIAL = "You did not reach the end. This is the pay for the part that you did."


def bonuses_of(campaign: Campaign) -> QuerySet[Bonus]:
    return Bonus.objects.filter(submission__posting__campaign=campaign)


def grant_bonus(
    *,
    campaign: Campaign,
    ids: Collection[int],
    amount: Decimal | str,
    reason: str,
    key: str = "",
    user: User | None = None,
) -> list[Bonus]:
    """`amount` goes to each of the submissions. A request that repeats its `key` pays once."""
    if not (amount := parse_amount(amount)):
        raise InputError(_("A bonus must be at least 0.01."))
    reason, channel = check_message(reason), channel_of(campaign)
    submissions = find_submissions(campaign, ids)
    require_reachable(campaign, submissions)
    fees = {amount: channel.fee(amount)}
    with transaction.atomic():
        lock_round(campaign.round)
        amounts = dict.fromkeys(submissions, amount)
        return promise_bonuses(campaign, amounts, fees, Bonus.Kind.BONUS, reason, key, user)


def promise_bonuses(
    campaign: Campaign,
    amounts: Mapping[Submission, Decimal],
    fees: Mapping[Decimal, Decimal],
    kind: Bonus.Kind,
    reason: str,
    key: str,
    user: User | None,
) -> list[Bonus]:
    """The caller holds the round's lock, and has asked the marketplace for `fees` before."""
    channel_of(campaign).require_permission()
    round, key = campaign.round, key or new_secret()
    bonuses = [
        Bonus(
            submission=submission,
            kind=kind,
            reason=reason,
            token=digest_of(f"{key}/{submission.posting.token}/{submission.pk}/{amount}")[:32],
            amount_cents=to_cents(amount),
            fee_cents=to_cents(fees[amount]),
        )
        for submission, amount in amounts.items()
    ]
    promised = Bonus.objects.filter(token__in=[bonus.token for bonus in bonuses])
    repeated = set(promised.values_list("token", flat=True))
    if new := [bonus for bonus in bonuses if bonus.token not in repeated]:
        cost = sum((bonus.amount + bonus.fee for bonus in new), ZERO)
        require_room(round, cost)
        Bonus.objects.bulk_create(new)
        Campaign.objects.filter(pk=campaign.pk).update(sync_due=True)
        audit("bonus.granted", project=round.project, user=user, round=round.name, cost=str(cost))
    return list(promised.all())


@transaction.atomic
def promise_due_pay(*, submission: Submission) -> None:
    """Work that timed out or was returned is not approved, so its pay goes as a bonus."""
    round = submission.posting.campaign.round
    lock_round(round)
    submission.refresh_from_db()
    if not (cents := submission.due_cents):
        return
    fee_cents = ceil(submission.fee_cents * cents / submission.amount_cents)
    require_room(round, from_cents(cents + fee_cents))
    is_whole = submission.match == Submission.Match.COMPLETE
    kind, reason = (Bonus.Kind.LATE, _LATE) if is_whole else (Bonus.Kind.PARTIAL, _PARTIAL)
    submission.bonuses.create(kind=kind, reason=reason, amount_cents=cents, fee_cents=fee_cents)
    submission.due_cents = 0
    submission.save(update_fields=["due_cents"])


def reconcile_bonuses(*, channel: Channel[Any], annotator_id: int) -> None:
    """Enter in the ledger what the marketplace has paid someone without our knowledge.

    That happens after a restore, or on its own site. Such money is taken off what we still owe.
    """
    if not channel.worker_ids([annotator_id]):
        return
    theirs = submissions_of(channel.campaign).filter(annotator=annotator_id)
    for submission in theirs.exclude(status=Status.WORKING):
        there = Counter(channel.bonuses_paid(submission))
        asked_for = Q(state=State.PAID) | Q(state__in=Bonus.UNSETTLED, sent_at__isnull=False)
        unknown = there - Counter(bonus.amount for bonus in submission.bonuses.filter(asked_for))
        for amount in unknown.elements():
            _enter_found(submission, to_cents(amount), to_cents(channel.fee(amount)))


@transaction.atomic
def _enter_found(submission: Submission, cents: int, fee_cents: int) -> None:
    campaign = submission.posting.campaign
    lock_round(campaign.round)
    submission.refresh_from_db()
    unsent = bonuses_of(campaign).filter(
        submission__annotator=submission.annotator_id, state=State.PENDING, sent_at=None
    )
    owed = unsent.exclude(kind=Bonus.Kind.BONUS).order_by("id").first()
    found = Bonus(kind=Bonus.Kind.FOUND)
    if owed is None:
        submission.due_cents = max(0, submission.due_cents - cents)
        submission.save(update_fields=["due_cents"])
    elif owed.amount_cents > cents:
        owed.fee_cents = max(owed.fee_cents - fee_cents, 0)
        owed.amount_cents -= cents
        owed.save()
    elif owed.submission_id == submission.pk or owed.kind == Bonus.Kind.TOP_UP:
        found = owed
    found.submission, found.amount_cents, found.fee_cents = submission, cents, fee_cents
    found.save()
    mark_paid(found)


def resend_bonus(*, campaign: Campaign, bonus_id: int, user: User | None = None) -> None:
    """For a bonus that never arrived. The channel looks for it once more before sending."""
    late = bonuses_of(campaign).filter(pk=bonus_id, kind__in=Bonus.FOR_THE_REWARD)
    if late.filter(submission__status=Status.APPROVED).exists():
        raise InputError(_("This late work has been approved and paid since. Cancel the bonus."))
    if not _move(campaign, bonus_id, [State.UNCONFIRMED], State.PENDING, user):
        raise InputError(_("Only a bonus that never arrived can be sent again."))


def cancel_bonus(*, campaign: Campaign, bonus_id: int, user: User | None = None) -> None:
    if not _move(campaign, bonus_id, [State.PENDING, State.UNCONFIRMED], State.CANCELLED, user):
        raise InputError(_("Only a bonus that is waiting, or never arrived, can be cancelled."))


def twins_of(bonus: Bonus) -> QuerySet[Bonus]:
    """The submission's other bonuses of the same amount, which Prolific does not tell apart."""
    return bonus.submission.bonuses.filter(amount_cents=bonus.amount_cents).exclude(pk=bonus.pk)


def mark_sent(bonus: Bonus, **fields: int) -> bool:
    """Claim a pending bonus just before paying it. False: it was cancelled or claimed."""
    claimed = Bonus.objects.filter(pk=bonus.pk, state=State.PENDING).update(
        state=State.SENT, sent_at=timezone.now(), **fields
    )
    bonus.refresh_from_db()
    return bool(claimed)


def mark_refused(bonus: Bonus) -> None:
    """It is certain that no money moved, so it can be sent again or cancelled."""
    sent = Bonus.objects.filter(pk=bonus.pk, state=State.SENT)
    sent.update(state=State.PENDING, alike_before=None)


def report_if_lost(bonus: Bonus) -> None:
    """A bonus that was sent long ago, and is still not seen, is left to a manager."""
    if bonus.sent_at and bonus.sent_at < timezone.now() - _PATIENCE:
        Bonus.objects.filter(pk=bonus.pk, state=State.SENT).update(state=State.UNCONFIRMED)
        raise InputError(_("A bonus never arrived. Send it again, or cancel it."))


@transaction.atomic
def mark_paid(bonus: Bonus) -> None:
    lock_round(bonus.submission.posting.campaign.round)
    Bonus.objects.filter(pk=bonus.pk).update(state=State.PAID)
    record_payment(submission=bonus.submission, bonus=bonus)


@transaction.atomic
def _move(
    campaign: Campaign, bonus_id: int, old: list[Bonus.State], new: Bonus.State, user: User | None
) -> bool:
    if not bonuses_of(campaign).filter(pk=bonus_id, state__in=old).update(state=new):
        return False
    Campaign.objects.filter(pk=campaign.pk).update(sync_due=True)
    round = campaign.round
    audit(f"bonus.{new.value}", project=round.project, user=user, round=round.name, id=bonus_id)
    return True
