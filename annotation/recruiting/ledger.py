"""A round's hard budget, and what has been paid or promised from it.

Money is promised only under the round's lock, in the transaction that stores the intent and
checks the room for it.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from decimal import Decimal

from django.db import transaction
from django.db.models import Count, F, Q, Sum
from django.utils.translation import gettext as _

from annotation.recruiting.models import Bonus, Budget, Campaign, LedgerEntry, Posting, Submission
from annotation.recruiting.money import ZERO, from_cents, parse_amount, to_cents
from annotation.recruiting.remote import Status
from annotation.rounds.engine.locks import lock_round
from annotation.rounds.models import Round
from metaphorum.errors import InputError
from metaphorum.projects.audit import audit
from metaphorum.projects.models import User


@dataclass(frozen=True)
class Spending:
    currency: str
    limit: Decimal
    hourly_target: Decimal
    paid: Decimal
    """To workers, without fees."""
    fees: Decimal
    held: Decimal
    """For open places, work under review and bonuses on their way, with fees."""

    @property
    def spent(self) -> Decimal:
        return self.paid + self.fees

    @property
    def left(self) -> Decimal:
        return self.limit - self.spent - self.held


def budget_of(round: Round) -> Budget:
    return Budget.objects.filter(round=round).first() or Budget(round=round)


def spending_of(round: Round) -> Spending:
    budget = budget_of(round)
    # Read held money before paid: a payment between the two reads counts twice, and is not missed.
    held = _held_by_postings(round) + _held_by_bonuses(round)
    sums = round.ledger.aggregate(
        paid=Sum("amount_cents", default=0), fees=Sum("fee_cents", default=0)
    )
    return Spending(
        currency=budget.currency,
        limit=budget.limit,
        hourly_target=budget.hourly_target,
        paid=from_cents(sums["paid"]),
        fees=from_cents(sums["fees"]),
        held=from_cents(held),
    )


@transaction.atomic
def set_budget(
    *,
    round: Round,
    limit: Decimal | str,
    currency: str | None = None,
    hourly_target: Decimal | str | None = None,
    user: User | None = None,
) -> Spending:
    lock_round(round)
    budget, spending = budget_of(round), spending_of(round)
    budget.limit_cents = to_cents(parse_amount(limit))
    if budget.limit < (committed := spending.spent + spending.held):
        raise InputError(
            _("%(amount)s is paid or promised already. Stop a campaign to free what it holds.")
            % {"amount": f"{committed} {budget.currency}"}
        )
    if currency and currency.upper() != budget.currency:
        if not re.fullmatch("[A-Za-z]{3}", currency):
            raise InputError(_("Name the currency by its three letters, such as USD or GBP."))
        if round.campaigns.exclude(state=Campaign.State.DRAFT).exists():
            raise InputError(_("The currency cannot change once a campaign has been published."))
        budget.currency = currency.upper()
    if hourly_target is not None:
        budget.hourly_target_cents = to_cents(parse_amount(hourly_target))
    budget.save()
    audit("budget.set", project=round.project, user=user, round=round.name, limit=str(budget.limit))
    return spending_of(round)


def require_room(round: Round, cost: Decimal) -> None:
    if cost > (left := spending_of(round).left):
        raise over_budget(round, cost, left)


@contextmanager
def within_budget(round: Round) -> Iterator[None]:
    """A transaction under the round's lock, which is undone if it promises more than is left."""
    with transaction.atomic():
        lock_round(round)
        left = spending_of(round).left
        yield
        if (cost := left - spending_of(round).left) > max(left, ZERO):
            raise over_budget(round, cost, left)


def over_budget(round: Round, cost: Decimal, left: Decimal) -> InputError:
    return InputError(
        _("This needs %(cost)s %(currency)s, and %(left)s of the budget is left. Raise the budget.")
        % {"cost": cost, "left": left, "currency": budget_of(round).currency}
    )


def record_payment(*, submission: Submission, bonus: Bonus | None = None) -> None:
    priced = bonus or submission
    LedgerEntry.objects.get_or_create(
        submission=submission,
        bonus=bonus,
        defaults={
            "round_id": submission.posting.campaign.round_id,
            "amount_cents": priced.amount_cents,
            "fee_cents": priced.fee_cents,
        },
    )


def _held_by_postings(round: Round) -> int:
    overturned = Q(
        submissions__status=Status.REJECTED, submissions__decision=Submission.Decision.APPROVE
    )
    postings = Posting.objects.filter(campaign__round=round).annotate(
        owed=Count("submissions", filter=Q(submissions__status=Status.SUBMITTED) | overturned),
        approved=Count("submissions", filter=Q(submissions__status=Status.APPROVED)),
        rejected=Count("submissions", filter=Q(submissions__status=Status.REJECTED) & ~overturned),
    )
    cents = 0
    for posting in postings.filter(Q(closed=False) | Q(owed__gt=0)):
        payable = posting.places + max(0, posting.replacements - posting.rejected)
        still_open = 0 if posting.closed else payable - posting.approved
        cents += max(still_open, posting.owed) * (posting.reward_cents + posting.fee_cents)
    return cents


def _held_by_bonuses(round: Round) -> int:
    bonuses = Bonus.objects.filter(
        submission__posting__campaign__round=round, state__in=Bonus.UNSETTLED
    )
    return int(bonuses.aggregate(cents=Sum(F("amount_cents") + F("fee_cents"), default=0))["cents"])
