"""Drafting, publishing and steering campaigns. `sync` tells the marketplace afterwards."""

from collections.abc import Mapping
from datetime import timedelta
from decimal import Decimal
from itertools import count
from math import ceil
from typing import Any

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _
from pydantic import ValidationError

from annotation.recruiting.address import check_public_address
from annotation.recruiting.audience import is_in_english, listing_of
from annotation.recruiting.campaign_settings import MOST_DAYS, MOST_PLACES
from annotation.recruiting.channel import channel_of, channel_type
from annotation.recruiting.ledger import budget_of, require_room
from annotation.recruiting.models import Campaign
from annotation.recruiting.money import ZERO, Quote, parse_amount, pay_for
from annotation.recruiting.pace import expected_pace, screening_seconds
from annotation.recruiting.screening.pools import has_test
from annotation.rounds.engine.locks import lock_round
from annotation.rounds.models import Round
from metaphorum.errors import InputError, describe_faults
from metaphorum.projects.audit import audit
from metaphorum.projects.models import User
from metaphorum.projects.names import check_name

State = Campaign.State
Purpose = Campaign.Purpose


def default_settings(round: Round, channel: str, purpose: str) -> dict[str, Any]:
    """The settings that apply to this kind of campaign, with their defaults."""
    kind = channel_type(channel)
    defaults = {name: field.default for name, field in kind.settings_type.model_fields.items()}
    defaults["seconds_per_task"] = expected_pace(round)
    if kind.is_marketplace:
        defaults["title"], defaults["description"] = listing_of(round)
        defaults["countries"] = defaults["countries"] if is_in_english(round) else []
    defaults |= kind.defaults_for(round, defaults["seconds_per_task"])
    if purpose == Purpose.RATING:
        return {k: v for k, v in defaults.items() if k != "places" or not kind.is_marketplace}
    if purpose != Purpose.SCREENING:
        raise InputError(_("A campaign's purpose is rating or screening."))
    if not kind.is_marketplace:
        raise InputError(_("An open link screens people as they come. Its purpose is rating."))
    minutes = ceil(screening_seconds(round, defaults["seconds_per_task"]) / 60)
    defaults["reward"] = pay_for(60 * minutes, budget_of(round).hourly_target)
    defaults["title"] = f"Qualify to {defaults['title'][0].lower()}{defaults['title'][1:]}"
    return {k: v for k, v in defaults.items() if k not in kind.settings_type.rating_only}


@transaction.atomic
def draft_campaign(
    *,
    round: Round,
    channel: str,
    purpose: str = Purpose.RATING,
    settings: Mapping[str, Any] | None = None,
    name: str = "",
    user: User | None = None,
) -> Campaign:
    lock_round(round)
    if round.imported:
        raise InputError(_("This round's judgments were imported, so it takes no annotators."))
    defaults, given = default_settings(round, channel, purpose), dict(settings or {})
    if stray := given.keys() - defaults.keys():
        raise InputError(
            _("This campaign has no setting “%(name)s”. Its settings: %(known)s.")
            % {"name": min(stray), "known": ", ".join(defaults)}
        )
    try:
        checked = channel_type(channel).settings_type.model_validate(defaults | given)
    except ValidationError as error:
        raise InputError(describe_faults(error) + ".") from None
    taken = set(round.campaigns.values_list("name", flat=True))
    if name in taken:
        raise InputError(_("The round has a campaign named “%(name)s” already.") % {"name": name})
    stem = channel if purpose == Purpose.RATING else f"{channel}-screening"
    names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    campaign = round.campaigns.create(
        name=check_name(name or next(each for each in names if each not in taken)),
        channel=channel,
        purpose=purpose,
        settings=checked.model_dump(mode="json"),
        places=checked.places if "places" in defaults else None,
    )
    _require_test(campaign)
    _audit("drafted", campaign, user)
    return campaign


@transaction.atomic
def delete_campaign(*, campaign: Campaign, user: User | None = None) -> None:
    _lock(campaign, State.DRAFT)
    _audit("deleted", campaign, user)
    campaign.delete()


def quote_campaign(campaign: Campaign) -> Quote:
    _require_test(campaign)
    return channel_of(campaign).quote()


def publish_campaign(
    *, campaign: Campaign, confirmed_total: Decimal | str, user: User | None = None
) -> None:
    """`confirmed_total` is the quote that the manager has seen and agreed to."""
    round, channel = campaign.round, channel_of(campaign)
    _require_state(campaign, State.DRAFT)
    if round.status != Round.Status.OPEN:
        raise InputError(_("The round is not open. Launch or resume it first."))
    channel.require_permission()
    endpoint, simulated = channel.connection()
    quote = quote_campaign(campaign)
    if not quote.places:
        raise InputError(_("The round has no free place to recruit for."))
    if parse_amount(confirmed_total) != quote.total:
        raise InputError(
            _("The cost is now %(total)s. Confirm that amount to go on.") % {"total": quote.total}
        )
    if quote.balance is not None and quote.balance < quote.total:
        raise InputError(
            _("This costs %(total)s, and the marketplace account holds %(balance)s. Add funds.")
            % {"total": quote.total, "balance": quote.balance}
        )
    check_public_address(may_be_local=simulated or not channel.is_marketplace)
    with transaction.atomic():
        _lock(campaign, State.DRAFT)
        if quote.currency != budget_of(round).currency:
            raise InputError(
                _("This channel charges in %(currency)s. Set the round's budget in that currency.")
                % {"currency": quote.currency}
            )
        require_room(round, quote.total)
        _require_no_rival(campaign)
        campaign.endpoint, campaign.simulated = endpoint, simulated
        campaign.ends_at = timezone.now() + timedelta(days=channel.settings.days)
        _change(campaign, State.RUNNING)
        _audit("published", campaign, user, total=str(quote.total))


@transaction.atomic
def pause_campaign(*, campaign: Campaign, user: User | None = None) -> None:
    """Nobody new can start. Work under way can be finished, and is paid."""
    _lock(campaign, State.RUNNING, State.PAUSED)
    _change(campaign, State.PAUSED)
    _audit("paused", campaign, user)


@transaction.atomic
def resume_campaign(*, campaign: Campaign, user: User | None = None) -> None:
    _lock(campaign, State.RUNNING, State.PAUSED)
    _change(campaign, State.RUNNING)
    _audit("resumed", campaign, user)


@transaction.atomic
def stop_campaign(*, campaign: Campaign, user: User | None = None) -> None:
    """Like a pause, but for good: unused money returns to the budget."""
    _lock(campaign, State.RUNNING, State.PAUSED, State.STOPPING, State.FINISHED)
    if campaign.state != State.FINISHED:
        _change(campaign, State.STOPPING)
        _audit("stopped", campaign, user)


def extend_campaign(
    *, campaign: Campaign, places: int | None = None, days: int = 0, user: User | None = None
) -> None:
    """Stay open `days` longer, or take more people, which also reopens a finished campaign.

    `places` is the new total, so that a request that is sent twice buys nothing twice.
    """
    if not 0 <= days <= MOST_DAYS or (places is None and not days):
        raise InputError(_("Add some places, or from 1 to %(most)d days.") % {"most": MOST_DAYS})
    channel_of(campaign).require_permission()
    price = ZERO if places is None else _price_of_place(campaign, places)
    with transaction.atomic():
        ended = () if places is None else (State.STOPPING, State.FINISHED)
        _lock(campaign, State.RUNNING, State.PAUSED, *ended)
        if places is not None and campaign.places is not None:
            if places < campaign.places:
                raise InputError(
                    _("The campaign has %(places)d places, and places cannot be taken away.")
                    % {"places": campaign.places}
                )
            require_room(campaign.round, (places - campaign.places) * price)
            campaign.places = places
        now = timezone.now()
        if campaign.is_overdue:
            days = days or campaign.settings["days"]
        ends_at = max(campaign.ends_at or now, now) + timedelta(days=days)
        campaign.ends_at = min(ends_at, now + timedelta(days=MOST_DAYS))
        _change(campaign, State.PAUSED if campaign.state == State.PAUSED else State.RUNNING)
        _audit("extended", campaign, user, places=places, days=days)


def _price_of_place(campaign: Campaign, places: int) -> Decimal:
    if campaign.places is None:
        raise InputError(_("This campaign grows by itself to fill the round's free places."))
    if places > MOST_PLACES:
        raise InputError(_("A campaign has at most %(most)d places.") % {"most": MOST_PLACES})
    channel = channel_of(campaign)
    reward: Decimal = channel.settings.reward
    return reward + channel.fee(reward, places=places)


def _require_test(campaign: Campaign) -> None:
    if campaign.only_screens and not has_test(campaign.round):
        raise InputError(_("The round has no screening test. Add gold items to its draft."))


def _require_no_rival(campaign: Campaign) -> None:
    """Two campaigns that each fill all free places would pay for the same places twice."""
    rivals = campaign.round.campaigns.filter(places=None, state__in=[State.RUNNING, State.PAUSED])
    if campaign.places is None and (rival := rivals.first()):
        raise InputError(
            _("The campaign “%(name)s” is filling this round. Stop it first.")
            % {"name": rival.name}
        )


def _lock(campaign: Campaign, *states: Campaign.State) -> None:
    lock_round(campaign.round)
    campaign.refresh_from_db(fields=["state", "places", "ends_at"])
    _require_state(campaign, *states)


def _require_state(campaign: Campaign, *states: Campaign.State) -> None:
    if campaign.state not in states:
        raise InputError(
            _("That cannot be done to this campaign now. Its state: %(state)s.")
            % {"state": campaign.get_state_display()}
        )


def _change(campaign: Campaign, state: Campaign.State) -> None:
    campaign.state, campaign.sync_due, campaign.paused_there = state, True, False
    changed = ("state", "sync_due", "paused_there", "places", "ends_at", "endpoint", "simulated")
    campaign.save(update_fields=changed)


def _audit(event: str, campaign: Campaign, user: User | None, **details: object) -> None:
    round = campaign.round
    details |= {"round": round.name, "campaign": campaign.name}
    audit(f"campaign.{event}", project=round.project, user=user, **details)
