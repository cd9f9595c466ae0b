"""What people really earned per hour, and the bonus that brings it up to the target."""

from collections import defaultdict
from dataclasses import dataclass
from decimal import Decimal
from statistics import median

from django.db import transaction
from django.db.models import F, QuerySet, Sum
from django.utils.translation import gettext as _

from annotation.recruiting.bonuses import bonuses_of, promise_bonuses
from annotation.recruiting.channel import channel_of
from annotation.recruiting.ledger import budget_of
from annotation.recruiting.models import Bonus, Campaign, Submission
from annotation.recruiting.money import ZERO, from_cents, hourly_pay, parse_amount, pay_for
from annotation.recruiting.submissions import rewarded
from annotation.rounds.engine.locks import lock_round
from metaphorum.errors import InputError
from metaphorum.projects.models import User

_REASON = "The work took longer than we expected. This brings your pay up to our hourly rate."


@dataclass(frozen=True)
class Pay:
    submissions: int
    median_seconds: float
    """From arrival to the last page, so reading the guidelines counts as work."""
    hourly: Decimal
    """With top-ups, but without bonuses for merit."""
    target: Decimal
    shortfalls: dict[Submission, Decimal]
    """What each person lacks in all, under their latest submission."""

    @property
    def shortfall(self) -> Decimal:
        return sum(self.shortfalls.values(), ZERO)


@dataclass(frozen=True)
class TopUp:
    pay: Pay
    fees: dict[Decimal, Decimal]

    @property
    def total(self) -> Decimal:
        return self.pay.shortfall + sum(self.fees[each] for each in self.pay.shortfalls.values())


def top_ups_of(campaign: Campaign) -> QuerySet[Bonus]:
    return bonuses_of(campaign).filter(kind=Bonus.Kind.TOP_UP).exclude(state=Bonus.State.CANCELLED)


def pay_of(campaign: Campaign) -> Pay | None:
    """None until some finished work has been paid for."""
    paid = list(
        rewarded(campaign)
        .filter(match=Submission.Match.COMPLETE, amount_cents__gt=0)
        .annotate(time=F("visit__finished_at") - F("visit__started_at"))
    )
    if not paid:
        return None
    seconds = max(1.0, round(median(submission.time.total_seconds() for submission in paid), 1))
    top_ups = top_ups_of(campaign).values_list("submission__annotator")
    topped = dict(top_ups.annotate(Sum("amount_cents")))
    by_annotator: dict[int, list[Submission]] = defaultdict(list)
    for submission in paid:
        by_annotator[submission.annotator_id].append(submission)
    target, channel = budget_of(campaign.round).hourly_target, channel_of(campaign)
    payable = channel.worker_ids(by_annotator) if channel.is_marketplace else by_annotator
    total, shortfalls = ZERO, {}
    for annotator, theirs in by_annotator.items():
        earned = from_cents(sum(each.amount_cents for each in theirs) + topped.get(annotator, 0))
        total += earned
        lacking = pay_for(round(seconds * len(theirs), 1), target) - earned
        if lacking > 0 and annotator in payable:
            shortfalls[theirs[-1]] = lacking
    return Pay(len(paid), seconds, hourly_pay(total, seconds * len(paid)), target, shortfalls)


def quote_top_up(campaign: Campaign) -> TopUp:
    pay = pay_of(campaign)
    if pay is None:
        raise InputError(_("No finished work has been paid for yet."))
    channel = channel_of(campaign)
    return TopUp(pay, {amount: channel.fee(amount) for amount in set(pay.shortfalls.values())})


def top_up(
    *, campaign: Campaign, confirmed_total: Decimal | str, user: User | None = None
) -> list[Bonus]:
    """Everyone is paid for the median time, so working slowly earns nothing more."""
    quote = quote_top_up(campaign)
    if not quote.pay.shortfalls:
        raise InputError(_("Nobody has been paid less than the hourly target."))
    with transaction.atomic():
        lock_round(campaign.round)
        if parse_amount(confirmed_total) != quote.total or pay_of(campaign) != quote.pay:
            raise InputError(
                _("The cost is now %(total)s. Confirm that amount to go on.")
                % {"total": quote.total}
            )
        amounts, kind = quote.pay.shortfalls, Bonus.Kind.TOP_UP
        return promise_bonuses(campaign, amounts, quote.fees, kind, _REASON, "", user)
