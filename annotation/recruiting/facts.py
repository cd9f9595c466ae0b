"""How a round's people were screened and paid, for its report. Nothing here names a person."""

from typing import Any

from django.db.models import Q, Sum

from annotation.recruiting.audience import language_name
from annotation.recruiting.channel import channel_of
from annotation.recruiting.fair_pay import pay_of, top_ups_of
from annotation.recruiting.ledger import spending_of
from annotation.recruiting.models import (
    Admission,
    Bonus,
    Campaign,
    GoldAnswer,
    GoldItem,
    Submission,
    Visit,
)
from annotation.recruiting.money import from_cents
from annotation.recruiting.remote import Status
from annotation.recruiting.screening.pools import has_test, pool_of
from annotation.recruiting.screening.settings import screening_of
from annotation.recruiting.submissions import rewarded, submissions_of
from annotation.rounds.models import Assignment, Round


def recruiting_facts(round: Round) -> dict[str, Any]:
    """Plain JSON, with money as strings. Annotators are those whose answers count."""
    spending, published = spending_of(round), round.campaigns.exclude(state=Campaign.State.DRAFT)
    work = Assignment.objects.filter(participant__round=round)
    counted = set(
        work.filter(state=Assignment.State.COUNTED).values_list("annotator", flat=True).distinct()
    )
    admissions = Admission.objects.filter(participant__round=round)
    consented = set(admissions.values_list("participant__annotator", flat=True))
    practice = GoldAnswer.objects.filter(
        admission__in=admissions, item__use=GoldItem.Use.PRACTICE, values__isnull=False
    ).values_list("admission__participant__annotator", "item")
    practised = [(annotator, item) for annotator, item in practice if annotator in counted]
    checks = work.filter(state=Assignment.State.CHECKED)
    return {
        "screening": _screening_facts(round, counted),
        "consented": len(consented & counted),
        "practised": len({annotator for annotator, _item in practised}),
        "practice_items": len({item for _annotator, item in practised}),
        "hidden_gold_items": checks.values("task__unit").distinct().count(),
        "hidden_checks": checks.count(),
        "campaigns": list(map(_campaign_facts, published)),
        "currency": spending.currency,
        "hourly_target": str(spending.hourly_target),
        "paid": str(spending.paid),
        "fees": str(spending.fees),
    }


def _screening_facts(round: Round, counted: set[int]) -> dict[str, Any] | None:
    """The counts are the pool's. A round with no test of its own gives the pool's first rule."""
    if (pool := pool_of(round)) is None:
        return None
    tested = pool.standings.exclude(admission=None)
    first = tested.values_list("admission__participant__round", flat=True).first()
    examiner = round if has_test(round) or first is None else Round.objects.get(pk=first)
    gold = examiner.gold_items.filter(use=GoldItem.Use.TEST).values_list("answers", flat=True)
    screening = screening_of(examiner)
    assert screening is not None
    rule = screening.rule(len(gold))
    numeric = {each.name for each in examiner.protocol.questions if each.distance_in_points}
    criteria = {name for answers in gold for name in answers}
    # A manager's decision changes who is a member, and not who passed.
    overruled = Admission.objects.filter(
        pk__in=tested.exclude(manager_reason="").values("admission")
    )
    passed = tested.filter(passed=True, manager_reason="").count()
    return {
        "pool": pool.name,
        "gold_items": len(gold),
        "min_completed": rule.min_completed if gold else None,
        "mean_error_below": rule.mean_error_below if criteria & numeric else None,
        "max_error": rule.max_error if criteria & numeric else None,
        "min_accuracy": rule.min_accuracy if criteria - numeric else None,
        "applied": tested.count(),
        "passed": passed + sum(admission.passed for admission in overruled),
        "tested_elsewhere": tested.exclude(admission__participant__round=round).count(),
        "members": len(
            counted & set(pool.standings.filter(passed=True).values_list("annotator", flat=True))
        ),
        "overruled": pool.standings.exclude(manager_reason="").count(),
    }


def _campaign_facts(campaign: Campaign) -> dict[str, Any]:
    pay = pay_of(campaign)
    accepted = Q(match=Submission.Match.SKIPPED, status=Status.APPROVED)
    finished = submissions_of(campaign).filter(Q(match=Submission.Match.COMPLETE) | accepted)
    # Answers that came by an open link count though their author never reaches the last page.
    people = Visit.objects.filter(
        Q(submission__in=finished) | Q(participant__assignments__state=Assignment.State.COUNTED),
        posting__campaign=campaign,
    )
    paid = finished.filter(pk__in=rewarded(campaign), visit__participant__answered__gt=0)
    totals = paid.aggregate(cents=Sum("amount_cents"), tasks=Sum("visit__participant__answered"))
    per_task = from_cents(totals["cents"]) / totals["tasks"] if totals["cents"] else None
    unfinished = rewarded(campaign).filter(match=Submission.Match.UNFINISHED, amount_cents__gt=0)
    # Only their names: a filter's values can be participants' IDs.
    filters = [part.partition("=")[0] for part in campaign.settings.get("filters", "").split(";")]
    return {
        "channel": campaign.channel,
        "purpose": campaign.purpose,
        "simulated": campaign.simulated,
        "countries": campaign.settings.get("countries", []),
        "min_approval_rate": campaign.settings.get("min_approval_rate"),
        "min_approved": campaign.settings.get("min_approved", 0),
        "languages": list(map(language_name, campaign.settings.get("languages", []))),
        "filters": [part.strip() for part in filters if part.strip()],
        "rejected": submissions_of(campaign).filter(status=Status.REJECTED).count(),
        "paid_unfinished": unfinished.count(),
        "people": people.values("annotator").distinct().count(),
        "reward": f"{channel_of(campaign).settings.reward:.2f}",
        "pay_per_task": None if per_task is None else f"{per_task:.3f}".removesuffix("0"),
        "median_seconds": pay and pay.median_seconds,
        "hourly_pay": pay and str(pay.hourly),
        "topped_up": top_ups_of(campaign).exists(),
        "top_up_owed": top_ups_of(campaign).filter(state__in=Bonus.UNSETTLED).exists(),
    }
