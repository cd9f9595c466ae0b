"""`metaphorum campaign`: recruiting through MTurk, Prolific or an open link."""

from typing import TYPE_CHECKING, Annotated, Literal

import typer

from metaphorum.cli.groups import export_app, group, round_app
from metaphorum.cli.listing import RecordFormat, print_record, print_rows
from metaphorum.cli.output import OutputOption, TableFormatOption, emit_table, note
from metaphorum.cli.settings import SetOption, split_settings
from metaphorum.cli.store import RoundArgument, open_round, open_store
from metaphorum.errors import InputError

if TYPE_CHECKING:
    from annotation.recruiting.models import Campaign

campaign_app = group("campaign", "Recruit and pay people on MTurk, Prolific or an open link.")

Name = Annotated[str, typer.Argument(metavar="CAMPAIGN")]
Ids = Annotated[list[int], typer.Argument(metavar="SUBMISSION...", help="As listed.")]
Message = Annotated[str, typer.Option(help="The worker reads it.")]
Confirm = Annotated[str, typer.Option(metavar="TOTAL", help="The quoted total that you agree to.")]


@round_app.command()
def budget(
    address: RoundArgument,
    limit: Annotated[str | None, typer.Option(help="The most to spend, with fees.")] = None,
    currency: Annotated[str | None, typer.Option(help="USD unless it is set.")] = None,
    hourly_target: Annotated[str | None, typer.Option(help="10.00 unless it is set.")] = None,
    format: RecordFormat = "text",
) -> None:
    """Show or set the round's hard budget."""
    round = open_round(address)
    from annotation.recruiting.api.serializers import SpendingSerializer
    from annotation.recruiting.ledger import set_budget, spending_of

    spending = spending_of(round)
    if (limit, currency, hourly_target) != (None, None, None):
        spending = set_budget(
            round=round,
            limit=spending.limit if limit is None else limit,
            currency=currency,
            hourly_target=hourly_target,
        )
    print_record(SpendingSerializer(spending).data, format)


@export_app.command()
def ledger(
    address: RoundArgument, format: TableFormatOption = None, output: OutputOption = None
) -> None:
    """Write every payment of a round, by pseudonym."""
    round = open_round(address)
    from annotation.recruiting.listings import ledger_table

    emit_table(*ledger_table(round), format, output)


@campaign_app.command()
def channels() -> None:
    """List the channels with their settings, and what each still needs."""
    open_store()
    from annotation.recruiting.channel import channel_type
    from annotation.recruiting.listings import channel_entries

    for entry in channel_entries():
        typer.echo(f"{entry.name}: {entry.summary}")
        for sentence in filter(None, [entry.warning, entry.missing]):
            typer.echo(f"  {sentence}")
        for name, field in channel_type(entry.name).settings_type.model_fields.items():
            default = ",".join(field.default) if isinstance(field.default, list) else field.default
            typer.echo(f"    {name}={default}  ({field.title})")


@campaign_app.command()
def create(
    address: RoundArgument,
    channel: Annotated[str, typer.Argument(help="mturk, prolific or link.")],
    purpose: Literal["rating", "screening"] = "rating",
    name: Annotated[str, typer.Option(help="By default, the channel's.")] = "",
    settings: SetOption = None,
) -> None:
    """Draft a campaign and print its name. Nothing is published."""
    given = dict(split_settings(settings))
    round = open_round(address)
    from annotation.recruiting.campaigns import draft_campaign
    from annotation.recruiting.channel import channel_type

    campaign = draft_campaign(
        round=round, channel=channel, purpose=purpose, name=name, settings=given
    )
    if warning := channel_type(channel).warning:
        note(str(warning))
    note(f"See its cost with: metaphorum campaign quote {address} {campaign.name}")
    typer.echo(campaign.name)


@campaign_app.command(name="list")
def list_campaigns(address: RoundArgument) -> None:
    """List a round's campaigns."""
    round = open_round(address)
    from annotation.recruiting.listings import campaigns_of

    columns = ["name", "channel", "purpose", "state", "simulated", "approved", "waiting"]
    print_rows(columns, campaigns_of(round).values_list(*columns))


@campaign_app.command()
def show(address: RoundArgument, name: Name, format: RecordFormat = "text") -> None:
    """Print a campaign's state, problems and settings."""
    campaign = _open(address, name)
    from annotation.recruiting.api.serializers import CampaignSerializer

    print_record(CampaignSerializer(campaign).data, format)


@campaign_app.command()
def quote(address: RoundArgument, name: Name, format: RecordFormat = "text") -> None:
    """Print what publishing would cost, with fees."""
    campaign = _open(address, name)
    from annotation.recruiting.api.serializers import QuoteSerializer
    from annotation.recruiting.campaigns import quote_campaign
    from annotation.recruiting.listings import advice_on

    found = quote_campaign(campaign)
    print_record(
        QuoteSerializer(found, context={"advice": advice_on(campaign, found)}).data, format
    )
    note(f"To go on: metaphorum campaign publish {address} {name} --confirm {found.total}")


@campaign_app.command()
def publish(address: RoundArgument, name: Name, confirm: Confirm) -> None:
    """Check the public address and the budget, and publish. Prints an open link's address."""
    campaign = _open(address, name)
    from annotation.recruiting.campaigns import publish_campaign
    from annotation.recruiting.listings import public_url

    publish_campaign(campaign=campaign, confirmed_total=confirm)
    _sync(campaign)
    if url := public_url(campaign):
        typer.echo(url)


@campaign_app.command()
def pause(address: RoundArgument, name: Name) -> None:
    """Let nobody new start. Work under way can be finished."""
    campaign = _open(address, name)
    from annotation.recruiting.campaigns import pause_campaign

    pause_campaign(campaign=campaign)
    _sync(campaign)


@campaign_app.command()
def resume(address: RoundArgument, name: Name) -> None:
    """Undo a pause."""
    campaign = _open(address, name)
    from annotation.recruiting.campaigns import resume_campaign

    resume_campaign(campaign=campaign)
    _sync(campaign)


@campaign_app.command()
def stop(address: RoundArgument, name: Name) -> None:
    """Expire its HITs or stop its study. Late work is paid, and unused money is freed."""
    campaign = _open(address, name)
    from annotation.recruiting.campaigns import stop_campaign

    stop_campaign(campaign=campaign)
    _sync(campaign)


@campaign_app.command()
def extend(
    address: RoundArgument,
    name: Name,
    places: Annotated[int | None, typer.Option(help="The new number of people in all.")] = None,
    days: Annotated[int, typer.Option(help="Days to add.")] = 0,
) -> None:
    """Take more people, or stay open longer."""
    campaign = _open(address, name)
    from annotation.recruiting.campaigns import extend_campaign

    extend_campaign(campaign=campaign, places=places, days=days)
    _sync(campaign)


@campaign_app.command()
def delete(address: RoundArgument, name: Name) -> None:
    """Delete a draft campaign."""
    campaign = _open(address, name)
    from annotation.recruiting.campaigns import delete_campaign

    delete_campaign(campaign=campaign)
    note(f"{name} is deleted.")


@campaign_app.command()
def sync(address: RoundArgument, name: Name) -> None:
    """Collect, review, pay and publish now. The scheduler does this by itself."""
    campaign = _open(address, name)
    if campaign.is_draft:
        raise InputError(f"{name} is a draft. Publish it first.")
    _sync(campaign)


@campaign_app.command()
def submissions(
    address: RoundArgument,
    name: Name,
    waiting: Annotated[bool, typer.Option("--waiting", help="Only those to review.")] = False,
    format: TableFormatOption = None,
    output: OutputOption = None,
) -> None:
    """Write the submissions as CSV, with workers' IDs, completion codes and what each is owed."""
    campaign = _open(address, name)
    from annotation.recruiting.listings import submissions_table

    emit_table(*submissions_table(campaign, "submitted" if waiting else ""), format, output)


@campaign_app.command()
def approve(
    address: RoundArgument,
    name: Name,
    ids: Annotated[list[int] | None, typer.Argument(metavar="[SUBMISSION]...")] = None,
    matching: Annotated[
        bool, typer.Option("--matching", help="All that wait and match our receipts.")
    ] = False,
) -> None:
    """Pay for submissions, or overturn their rejection."""
    campaign = _open(address, name)
    from annotation.recruiting.reviews import approve_submissions, matching_ids

    chosen = (ids or []) + (matching_ids(campaign) if matching else [])
    approve_submissions(campaign=campaign, ids=chosen)
    _sync(campaign)


@campaign_app.command()
def reject(address: RoundArgument, name: Name, ids: Ids, reason: Message) -> None:
    """Refuse to pay for submissions. Their answers stop counting and their places reopen."""
    campaign = _open(address, name)
    from annotation.recruiting.reviews import reject_submissions

    reject_submissions(campaign=campaign, ids=ids, reason=reason)
    _sync(campaign)


@campaign_app.command(name="ask-return")
def ask_return(address: RoundArgument, name: Name, ids: Ids, reason: Message) -> None:
    """Ask Prolific's participants to return submissions, which is no mark against them."""
    campaign = _open(address, name)
    from annotation.recruiting.reviews import ask_for_return

    ask_for_return(campaign=campaign, ids=ids, reason=reason)
    _sync(campaign)


@campaign_app.command()
def bonus(
    address: RoundArgument,
    name: Name,
    ids: Ids,
    amount: Annotated[str, typer.Option(help="For each submission, before fees.")],
    reason: Message,
    key: Annotated[str, typer.Option(help="A command that repeats its key pays once.")] = "",
) -> None:
    """Pay a bonus."""
    campaign = _open(address, name)
    from annotation.recruiting.bonuses import grant_bonus

    grant_bonus(campaign=campaign, ids=ids, amount=amount, reason=reason, key=key)
    _sync(campaign)


@campaign_app.command()
def bonuses(
    address: RoundArgument,
    name: Name,
    resend: Annotated[int | None, typer.Option(help="One that never arrived.")] = None,
    cancel: Annotated[int | None, typer.Option(help="One that has not been paid.")] = None,
) -> None:
    """List bonuses, and send one again or cancel it."""
    campaign = _open(address, name)
    from annotation.recruiting.api.serializers import BonusSerializer
    from annotation.recruiting.bonuses import bonuses_of, cancel_bonus, resend_bonus

    if cancel is not None:
        cancel_bonus(campaign=campaign, bonus_id=cancel)
    if resend is not None:
        resend_bonus(campaign=campaign, bonus_id=resend)
        _sync(campaign)
    listed = BonusSerializer(bonuses_of(campaign), many=True).data
    print_rows(BonusSerializer.Meta.fields, (list(row.values()) for row in listed))


@campaign_app.command()
def pay(address: RoundArgument, name: Name, format: RecordFormat = "text") -> None:
    """Print the real hourly pay beside the target, and a top-up's cost and amounts."""
    campaign = _open(address, name)
    from annotation.recruiting.api.serializers import PaySerializer
    from annotation.recruiting.fair_pay import quote_top_up

    record = dict(PaySerializer(quote_top_up(campaign)).data)
    if format == "text":
        record["top_ups"] = [
            " ".join(f"{key}={value}" for key, value in each.items() if value is not None)
            for each in record["top_ups"]
        ]
    print_record(record, format)


@campaign_app.command(name="top-up")
def pay_top_up(address: RoundArgument, name: Name, confirm: Confirm) -> None:
    """Bring everyone's pay up to the hourly target."""
    campaign = _open(address, name)
    from annotation.recruiting.fair_pay import top_up

    top_up(campaign=campaign, confirmed_total=confirm)
    _sync(campaign)


def _open(address: str, name: str) -> "Campaign":
    round = open_round(address)
    from annotation.recruiting.listings import campaigns_of
    from metaphorum.projects.names import find_named

    return find_named(campaigns_of(round), name, "campaign")


def _sync(campaign: "Campaign") -> None:
    from annotation.recruiting.sync import sync_campaign

    if not sync_campaign(campaign=campaign):
        note("Saved. Another sync is under way, and the next one carries this out.")
    elif campaign.problems:
        raise InputError(
            "\n  ".join(["Saved, and each sync tries again, but this one met:", *campaign.problems])
        )
    else:
        note(f"{campaign.name} is {campaign.state}.")
