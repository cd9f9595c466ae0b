"""What people really earned per hour, and the bonus that brings it up to the target."""

from collections import defaultdict
from dataclasses import dataclass
from decimal import Decimal
from math import ceil
from statistics import median

from django.db import transaction
from django.db.models import QuerySet, Sum
from django.utils.translation import gettext as _

from annotation.recruiting import pace
from annotation.recruiting.bonuses import bonuses_of, promise_bonuses
from annotation.recruiting.channel import channel_of
from annotation.recruiting.ledger import budget_of
from annotation.recruiting.models import Bonus, Campaign, Submission
from annotation.recruiting.money import CENT, ZERO, from_cents, hourly_pay, parse_amount, pay_for
from annotation.recruiting.remote import Status
from annotation.recruiting.submissions import rewarded, turned_away
from annotation.rounds.engine.locks import lock_round
from metaphorum.errors import InputError
from metaphorum.projects.models import User

_REASON = "The work took longer than we expected. This brings your pay up to our hourly rate."


@dataclass(frozen=True)
class Pay:
    submissions: int
    unfinished: int
    """Those whose author was not let in, did not reach the end, or skipped most tasks."""
    median_seconds: float
    """From arrival to the last page, so reading the guidelines counts as work."""
    hourly: Decimal
    """For finished work at the median time. With top-ups, but without bonuses for merit."""
    lowest_hourly: Decimal
    """Of the worst-paid person, for their own time."""
    target: Decimal
    shortfalls: dict[Submission, Decimal]
    """What each person lacks in all, under their latest submission."""

    @property
    def shortfall(self) -> Decimal:
        return sum(self.shortfalls.values(), ZERO)


@dataclass(frozen=True)
class TopUp:
    campaign: Campaign
    pay: Pay
    fees: dict[Decimal, Decimal]

    @property
    def total(self) -> Decimal:
        return self.pay.shortfall + sum(self.fees[each] for each in self.pay.shortfalls.values())


def top_ups_of(campaign: Campaign) -> QuerySet[Bonus]:
    """With what the marketplace paid without our knowledge, as top-ups before a restore."""
    bonuses = bonuses_of(campaign).filter(kind__in=[Bonus.Kind.TOP_UP, Bonus.Kind.FOUND])
    return bonuses.exclude(state=Bonus.State.CANCELLED)


def pay_of(campaign: Campaign) -> Pay | None:
    """None until some work has been paid for."""
    paid = list(
        rewarded(campaign)
        .filter(amount_cents__gt=0, visit__participant__isnull=False)
        .exclude(match=Submission.Match.NONE)
        .select_related("visit__participant")
    )
    if not paid:
        return None
    channel, target = channel_of(campaign), budget_of(campaign.round).hourly_target
    visits = {each: each.visit for each in paid if each.visit}
    measured = pace.measured_pace(campaign.round, simulated=campaign.simulated) or 0
    usual = max(channel.settings.seconds_per_task, ceil(measured))
    worked = pace.seconds_worked(campaign.round, visits.values(), usual)
    for each, visit in visits.items():
        paid_seconds = float(3600 * each.amount / max(target, CENT))
        worked[visit.pk] += pace.seconds_cut_off(each, usual, paid_seconds)
    refused = set(turned_away(campaign))
    finished = {
        each: (visit.finished_at - visit.started_at).total_seconds()
        for each, visit in visits.items()
        if visit.finished_at
        and each.match == Submission.Match.COMPLETE
        # Someone who was let no further than the test has a short time, and a whole reward.
        and (campaign.only_screens or (visit.participant and visit.participant.admitted))
        and each not in refused
    }
    seconds = max(1.0, round(median(finished.values() or worked.values()), 1))
    by_annotator: dict[int, list[Submission]] = defaultdict(list)
    for submission in paid:
        by_annotator[submission.annotator_id].append(submission)
    payable = channel.worker_ids(by_annotator) if channel.is_marketplace else by_annotator
    rewards, top_ups = _rewards(campaign, paid), _cents_by(top_ups_of(campaign), "annotator")
    at_median, rates, shortfalls = ZERO, [], {}
    for annotator, theirs in by_annotator.items():
        topped = from_cents(top_ups.get(annotator, 0))
        earned = sum((rewards[each] for each in theirs), topped)
        own = max(1.0, round(sum(worked[visits[each].pk] for each in theirs), 1))
        rates.append(hourly_pay(earned, own))
        whole = [rewards[each] for each in theirs if each in finished]
        fair = pay_for(round(seconds * len(whole), 1), target)
        # What a slow person gets on top is not what the median pace earns.
        at_median += max(sum(whole, ZERO), min(sum(whole, topped), fair))
        if (lacking := max(fair, pay_for(own, target)) - earned) > 0 and annotator in payable:
            shortfalls[theirs[-1]] = lacking
    return Pay(
        submissions=len(paid),
        unfinished=len(paid) - len(finished),
        median_seconds=seconds,
        hourly=hourly_pay(at_median, seconds * len(finished)) if finished else median(rates),
        lowest_hourly=min(rates),
        target=target,
        shortfalls=shortfalls,
    )


def _rewards(campaign: Campaign, paid: list[Submission]) -> dict[Submission, Decimal]:
    bonuses = bonuses_of(campaign).filter(kind__in=Bonus.FOR_THE_REWARD)
    instead = _cents_by(bonuses.exclude(state=Bonus.State.CANCELLED), "id")
    return {
        each: from_cents(
            instead.get(each.pk, 0)
            + (each.amount_cents if each.status == Status.APPROVED else each.due_cents)
        )
        for each in paid
    }


def _cents_by(bonuses: QuerySet[Bonus], field: str) -> dict[int, int]:
    return dict(
        bonuses.order_by().values_list(f"submission__{field}").annotate(Sum("amount_cents"))
    )


def quote_top_up(campaign: Campaign) -> TopUp:
    pay = pay_of(campaign)
    if pay is None:
        raise InputError(_("No work has been paid for yet."))
    return TopUp(campaign, pay, channel_of(campaign).fees(set(pay.shortfalls.values())))


def top_up(
    *, campaign: Campaign, confirmed_total: Decimal | str, user: User | None = None
) -> list[Bonus]:
    """Everyone is paid for their own time, and whoever finished for no less than the median."""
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
