"""`metaphorum screening`: who passed, pools, and signs of careless work."""

from typing import TYPE_CHECKING, Annotated

import typer

from metaphorum.cli.groups import group
from metaphorum.cli.listing import print_rows
from metaphorum.cli.output import note
from metaphorum.cli.store import RoundArgument, open_address, open_project, open_round

if TYPE_CHECKING:
    from annotation.recruiting.models import Pool
    from annotation.recruiting.screening.results import Result

screening_app = group("screening", "See who passed a test, and manage pools.")

PoolArgument = Annotated[str, typer.Argument(metavar="PROJECT/POOL")]
Reason = Annotated[str, typer.Option(help="Why; it is shown beside the result.")]


@screening_app.command()
def results(address: RoundArgument) -> None:
    """List who passed the round's test, and why."""
    round = open_round(address)
    from annotation.recruiting.screening.results import results_of_round

    _print(results_of_round(round))


@screening_app.command()
def flags(address: RoundArgument) -> None:
    """List annotators who answer very fast, always alike, or miss hidden gold."""
    round = open_round(address)
    from annotation.recruiting.careless_work import describe_suspicion, suspicions_of

    rows = [(flag.annotator, flag.sign, describe_suspicion(flag)) for flag in suspicions_of(round)]
    print_rows(["annotator", "sign", "description"], rows)


@screening_app.command()
def pools(project: str) -> None:
    """List a project's pools."""
    found = open_project(project)
    from annotation.recruiting.screening.pools import pools_of

    rows = pools_of(found).values_list("name", "people", "members")
    print_rows(["pool", "people", "members"], rows)


@screening_app.command()
def pool(address: PoolArgument) -> None:
    """List everyone who was tested for a pool."""
    found = _open_pool(address)
    from annotation.recruiting.screening.results import results_of_pool

    _print(results_of_pool(found))


@screening_app.command()
def admit(address: PoolArgument, annotator: str, reason: Reason) -> None:
    """Put someone who failed, or was never tested, into a pool."""
    _overrule(address, annotator, reason, passed=True)
    note(f"{annotator} is in {address}.")


@screening_app.command()
def remove(address: PoolArgument, annotator: str, reason: Reason) -> None:
    """Take someone out of a pool. Their answers so far still count."""
    _overrule(address, annotator, reason, passed=False)
    note(f"{annotator} is out of {address}.")


def _open_pool(address: str) -> "Pool":
    project, name = open_address(address, "pool")
    from annotation.recruiting.screening.pools import find_pool

    return find_pool(project, name)


def _overrule(address: str, annotator: str, reason: str, *, passed: bool) -> None:
    found = _open_pool(address)
    from annotation.recruiting.screening.pools import overrule_standing

    overrule_standing(pool=found, pseudonym=annotator, passed=passed, reason=reason)


def _print(found: "list[Result]") -> None:
    words = {True: "passed", False: "failed", None: "undecided"}
    rows = [(each.annotator, words[each.passed], each.round, each.why) for each in found]
    print_rows(["annotator", "result", "round", "why"], rows)
