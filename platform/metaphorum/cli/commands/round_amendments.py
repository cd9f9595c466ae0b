"""`metaphorum round`: changes after launch, each with a reason."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from metaphorum.cli.groups import round_app
from metaphorum.cli.output import note
from metaphorum.cli.store import ReasonOption, RoundArgument, open_round
from metaphorum.errors import InputError

if TYPE_CHECKING:
    from annotation.rounds.models import Amendment


@round_app.command()
def guidelines(
    address: RoundArgument,
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="Markdown, in UTF-8.")],
    reason: ReasonOption,
) -> None:
    """Publish a new version of the guidelines."""
    round = open_round(address)
    from annotation.rounds.amendments import revise_guidelines

    try:
        text = file.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{file} is not UTF-8. Save it in that encoding.") from None
    _report(revise_guidelines(round=round, text=text, reason=reason))


@round_app.command()
def add_items(
    address: RoundArgument,
    reason: ReasonOption,
    count: Annotated[int | None, typer.Option(min=1, help="By default, all.")] = None,
) -> None:
    """Add items of the dataset that the round lacks."""
    round = open_round(address)
    from annotation.rounds import amendments

    _report(amendments.add_items(round=round, count=count, reason=reason))


@round_app.command()
def add_system(address: RoundArgument, system: str, reason: ReasonOption) -> None:
    """Rate one more system on the round's items."""
    round = open_round(address)
    from annotation.rounds import amendments

    _report(amendments.add_system(round=round, system=system, reason=reason))


@round_app.command()
def add_outputs(address: RoundArgument, reason: ReasonOption) -> None:
    """Rate the outputs that came later, from the round's systems for its items."""
    round = open_round(address)
    from annotation.rounds import amendments

    _report(amendments.add_late_outputs(round=round, reason=reason))


@round_app.command()
def relabel(
    address: RoundArgument,
    reason: ReasonOption,
    group: Literal["ties", "disputed", "flagged", "older-guidelines"] | None = None,
    item: Annotated[list[str] | None, typer.Option(help="An item's key.")] = None,
) -> None:
    """Ask about chosen units afresh. Their old answers are kept, and no longer count."""
    round = open_round(address)
    from annotation.rounds.amendments import relabel_units
    from annotation.rounds.review import chosen_units

    units = chosen_units(round, group, item or [])
    _report(relabel_units(round=round, unit_keys=units, reason=reason))


@round_app.command()
def reopen(address: RoundArgument, reason: ReasonOption) -> None:
    """Open a closed round again."""
    round = open_round(address)
    from annotation.rounds.amendments import reopen_round

    _report(reopen_round(round=round, reason=reason))


def _report(amendment: "Amendment") -> None:
    note(": ".join(filter(None, [amendment.get_kind_display(), amendment.detail])) + ".")
