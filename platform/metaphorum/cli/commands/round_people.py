"""`metaphorum round`: annotators and their links."""

from typing import Annotated

import typer

from metaphorum.cli.groups import round_app
from metaphorum.cli.listing import print_rows
from metaphorum.cli.output import note
from metaphorum.cli.store import ReasonOption, RoundArgument, open_round

Days = Annotated[int, typer.Option(min=1, max=3650, help="How long a link works.")]


@round_app.command()
def invite(
    address: RoundArgument,
    count: Annotated[
        int | None, typer.Option(min=1, help="New annotators; one by default.")
    ] = None,
    annotator: Annotated[
        list[str] | None, typer.Option(help="The pseudonym of one from another round.")
    ] = None,
    notes: Annotated[
        list[str] | None, typer.Option("--note", help="Who a new annotator is; once for each.")
    ] = None,
    simulated: Annotated[
        bool, typer.Option("--simulated", help="For scripts, not people.")
    ] = False,
    days: Days = 180,
) -> None:
    """Print personal links, one a line."""
    round = open_round(address)
    from annotation.rounds import people

    links = people.invite(
        round=round,
        count=count or (0 if annotator else 1),
        pseudonyms=annotator or [],
        notes=notes or [],
        simulated=simulated,
        days=days,
    )
    note(f"Links for {', '.join(links)}, in this order. They are shown only now.")
    typer.echo("\n".join(links.values()))


@round_app.command()
def reissue(address: RoundArgument, annotator: str, days: Days = 180) -> None:
    """Print a new link for the same annotator. Their old links stop working."""
    round = open_round(address)
    from annotation.rounds.people import reissue_link

    typer.echo(reissue_link(round=round, pseudonym=annotator, days=days))


@round_app.command("note")
def set_note(address: RoundArgument, annotator: str, text: str) -> None:
    """Note who an annotator is. Only managers see it, and it is in no export."""
    round = open_round(address)
    from annotation.rounds import people

    people.set_note(project=round.project, pseudonym=annotator, note=text)


@round_app.command()
def revoke(address: RoundArgument, annotator: str) -> None:
    """Stop an annotator's links from working. Their answers still count."""
    round = open_round(address)
    from annotation.rounds.people import revoke_links

    revoke_links(round=round, pseudonym=annotator)
    note(f"{annotator}'s links no longer work.")


@round_app.command()
def annotators(address: RoundArgument) -> None:
    """List annotators with their pace and agreement."""
    round = open_round(address)
    from dataclasses import astuple, fields

    from annotation.rounds.roster import RosterEntry, roster

    print_rows([field.name for field in fields(RosterEntry)], map(astuple, roster(round)))


@round_app.command()
def exclude(address: RoundArgument, annotator: str, reason: ReasonOption) -> None:
    """Leave an annotator out of the results, and reopen their places."""
    round = open_round(address)
    from annotation.rounds.exclusions import exclude_annotator

    exclude_annotator(round=round, pseudonym=annotator, reason=reason)
    note(f"{annotator} is excluded.")


@round_app.command()
def reinstate(address: RoundArgument, annotator: str, reason: ReasonOption) -> None:
    """Undo an exclusion. Answers count again where their places are still free."""
    round = open_round(address)
    from annotation.rounds.exclusions import reinstate_annotator

    reinstate_annotator(round=round, pseudonym=annotator, reason=reason)
    note(f"{annotator} is reinstated.")


@round_app.command()
def simulate(
    address: RoundArgument,
    count: Annotated[
        int | None, typer.Option(min=1, max=1000, help="By default, the quota.")
    ] = None,
    seed: int = 1,
) -> None:
    """Fill a trial round with made-up answers. It is marked as simulated for good."""
    round = open_round(address)
    from annotation.rounds.simulation import simulate_trial

    answers = simulate_trial(round=round, count=count, seed=seed)
    note(f"Simulated annotators answered {answers:,} tasks.")
