"""What managers are shown of campaigns and money, alike in pages, commands and the API."""

from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from django.db.models import Count, Exists, OuterRef, Q, QuerySet, Subquery
from django.utils.translation import gettext as _

from annotation.recruiting.audience import is_in_english
from annotation.recruiting.channel import CHANNELS, channel_of, channel_type
from annotation.recruiting.fair_pay import Pay
from annotation.recruiting.ledger import budget_of, spending_of
from annotation.recruiting.models import Campaign, LedgerEntry, Submission
from annotation.recruiting.money import Quote
from annotation.recruiting.remote import Status
from annotation.recruiting.screening.pools import pool_of
from annotation.recruiting.submissions import submissions_of
from annotation.rounds.exports import Table
from annotation.rounds.models import AnnotatorIdentity, Round
from annotation.rounds.questionnaire import replies_in
from metaphorum.errors import InputError

_SUBMISSION_COLUMNS = (
    *("id", "annotator", "worker_id", "reference", "status", "match", "decision", "tasks"),
    *("reward", "reason", "test", "owed", "return_asked_at", "turned_away"),
)
_LEDGER_COLUMNS = (
    *("paid_at", "campaign", "annotator", "submission", "kind", "amount", "fee", "currency"),
    "simulated",
)


@dataclass(frozen=True)
class ChannelEntry:
    name: str
    label: str
    summary: str
    warning: str
    screens_apart: bool
    """Screening is a campaign of its own, before the one for rating."""
    missing: str
    """What must be set before it can be used."""


def channel_entries() -> Iterator[ChannelEntry]:
    """Those that come with a warning are last."""
    for name in sorted(CHANNELS.all(), key=lambda name: bool(channel_type(name).warning)):
        kind, missing = channel_type(name), ""
        try:
            kind.connection()
        except InputError as error:
            missing = str(error)
        words = (str(kind.label), str(kind.summary), str(kind.warning))
        yield ChannelEntry(name, *words, kind.is_marketplace, missing)


def campaigns_of(round: Round) -> QuerySet[Campaign]:
    """Each with the numbers of submissions that are `approved`, and `waiting` for a manager."""
    status = "postings__submissions__status"
    undecided = Q(**{status: Status.SUBMITTED}, postings__submissions__decision="")
    return round.campaigns.annotate(
        approved=Count("postings__submissions", filter=Q(**{status: Status.APPROVED})),
        waiting=Count("postings__submissions", filter=undecided),
    ).order_by("id")


def public_url(campaign: Campaign) -> str | None:
    """The address to hand out, where no marketplace does that."""
    if channel_type(campaign.channel).is_marketplace:
        return None
    posting = campaign.postings.first()
    return posting.url if posting else None


def advice_on(campaign: Campaign, quote: Quote) -> Iterator[str]:
    """What a manager should know before confirming a quote."""
    round, channel = campaign.round, channel_of(campaign)
    spending, hourly = spending_of(round), quote.expected_hourly_pay
    if channel.warning:
        yield str(channel.warning)
    if round.status != Round.Status.OPEN:
        yield _("The round is not open. Launch or resume it first.")
    if quote.total > spending.left:
        yield _("%(left)s of the budget is left. Raise the budget first.") % {"left": spending.left}
    if hourly is not None and hourly < spending.hourly_target:
        yield _("This pays about %(hourly)s an hour, below the target of %(target)s.") % {
            "hourly": hourly,
            "target": spending.hourly_target,
        }
    asks_for_fluency = campaign.settings.get("languages") or campaign.settings.get("filters")
    if channel.is_marketplace and not (asks_for_fluency or is_in_english(round)):
        yield _("The texts are not in English, and no filter asks for people who can read them.")
    pool = pool_of(round)
    if pool is not None and channel.is_marketplace and not campaign.only_screens:
        # A draft learns only when it is published whether it is simulated.
        source = channel.source_for(simulated=channel.connection()[1])
        here = pool.standings.filter(passed=True, annotator__identities__source=source)
        if (members := here.count()) < (needed := channel.fewest_people(quote)):
            yield _(
                "This needs %(needed)d people, and the pool “%(pool)s” has %(members)d from this "
                "channel. Screen more people, or give each more work."
            ) % {"pool": pool.name, "members": members, "needed": needed}


def listed_submissions(campaign: Campaign, status: str = "") -> QuerySet[Submission]:
    """Newest first, each with its `worker_id` and whether its author was `turned_away`."""
    identity = AnnotatorIdentity.objects.filter(
        annotator=OuterRef("annotator"), source=channel_of(campaign).source
    )
    refused = replies_in(campaign.round).filter(annotator=OuterRef("annotator"), turned_away=True)
    found = submissions_of(campaign).filter(Q(status=status) if status else Q())
    return (
        found.annotate(worker_id=Subquery(identity.values("external_id")[:1]))
        .annotate(turned_away=Exists(refused))
        .select_related("annotator", "visit__participant__admission")
        .prefetch_related("bonuses")
        .order_by("-id")
    )


def listed_shortfalls(campaign: Campaign, pay: Pay) -> list[tuple[Submission, Decimal]]:
    """Who gets how much of a top-up. On an open link, the manager pays these by hand."""
    owed = pay.shortfalls
    return [(each, owed[each]) for each in listed_submissions(campaign) if each in owed]


def submissions_table(campaign: Campaign, status: str = "") -> Table:
    """It names workers, so it is for paying them and not for sharing."""
    found: QuerySet[Any] = listed_submissions(campaign, status).reverse()
    rows = (
        (
            *(each.pk, each.annotator.pseudonym, each.worker_id, each.remote_id, each.status),
            *(each.match, each.decision, each.tasks, str(each.amount), each.reason),
            *(each.test, str(each.owed), each.return_asked_at, each.turned_away),
        )
        for each in found.iterator(chunk_size=500)
    )
    return _SUBMISSION_COLUMNS, rows


def ledger_entries(round: Round) -> QuerySet[LedgerEntry]:
    related = ("bonus", "submission__annotator", "submission__posting__campaign")
    return round.ledger.select_related(*related)


def ledger_table(round: Round) -> Table:
    currency = budget_of(round).currency
    rows = (
        (
            entry.paid_at,
            entry.submission.posting.campaign.name,
            entry.submission.annotator.pseudonym,
            entry.submission_id,
            entry.bonus.kind if entry.bonus else "reward",
            *(str(entry.amount), str(entry.fee), currency),
            entry.submission.posting.campaign.simulated,
        )
        for entry in ledger_entries(round).iterator()
    )
    return _LEDGER_COLUMNS, rows
