"""`metaphorum round`: read-only links to the results."""

from typing import Annotated

import typer

from annotation.stats.vocabulary import Level
from metaphorum.cli.groups import round_app
from metaphorum.cli.listing import print_rows
from metaphorum.cli.store import RoundArgument, open_round


@round_app.command()
def share(
    address: RoundArgument,
    label: Annotated[str, typer.Option(help="Who it is for.")] = "",
    days: Annotated[int, typer.Option(min=1, max=365, help="How long it works.")] = 30,
    level: Annotated[Level | None, typer.Option(help="The level of α.")] = None,
    document: Annotated[
        str | None, typer.Option(help="The item field that names documents, or none.")
    ] = None,
    lower_is_better: Annotated[list[str] | None, typer.Option(metavar="CRITERION")] = None,
) -> None:
    """Print a read-only link to the results, which needs no account."""
    round = open_round(address)
    from annotation.reports.sharing.links import share_results
    from annotation.stats.options import ReportOptions

    options = ReportOptions(
        level=level, document=document, lower_is_better=tuple(lower_is_better or ())
    )
    typer.echo(share_results(round=round, options=options, label=label, days=days)[1])


@round_app.command()
def shares(address: RoundArgument) -> None:
    """List the read-only links that still work."""
    round = open_round(address)
    from annotation.reports.sharing.links import links_of

    rows = links_of(round).values_list("id", "label", "created_at", "expires_at")
    print_rows(("id", "label", "created", "expires"), rows)


@round_app.command()
def unshare(address: RoundArgument, link: Annotated[int, typer.Argument(metavar="ID")]) -> None:
    """Revoke a read-only link."""
    round = open_round(address)
    from annotation.reports.sharing.links import revoke_link

    revoke_link(round=round, link=link)
