"""Renaming, archiving and deleting projects, datasets, systems and rounds, and undoing that."""

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated

import typer

from metaphorum.cli.commands.projects import project_app
from metaphorum.cli.groups import group, round_app
from metaphorum.cli.listing import print_rows
from metaphorum.cli.output import note
from metaphorum.cli.store import DatasetArgument, open_dataset, open_project, open_round, open_store
from metaphorum.errors import InputError

if TYPE_CHECKING:
    from metaphorum.corpora.models import System
    from metaphorum.operations.models import Deletion
    from metaphorum.operations.upkeep.subjects import Subject

dataset_app = group("dataset", "List, rename, archive and delete datasets.")
system_app = group("system", "List, rename, archive and delete a dataset's systems.")
deleted_app = group("deleted", "Restore or purge what was deleted in the last 30 days.")

_Id = Annotated[int, typer.Argument(help="From `metaphorum deleted list`.", max=2**63 - 1, min=1)]
_Yes = Annotated[bool, typer.Option("--yes", help="Do not ask for its name.")]


def _open_system(address: str) -> "System":
    parts = address.split("/", 2)
    if len(parts) < 3:
        raise InputError(f"Name the system as PROJECT/DATASET/SYSTEM, not as {address!r}.")
    dataset = open_dataset("/".join(parts[:2]))
    from metaphorum.corpora.models import System
    from metaphorum.projects.names import find_named

    return find_named(System.objects.filter(dataset=dataset), parts[2], "system")


def _open_deletion(id: int) -> "Deletion":
    open_store()
    from metaphorum.operations.upkeep.deletion import deletions_for

    if deletion := deletions_for(None).filter(pk=id).first():
        return deletion
    raise InputError(f"There is no deletion {id}. See `metaphorum deleted list`.")


def _confirm(name: str) -> None:
    if not sys.stdin.isatty():
        raise InputError("Nothing was changed. Add --yes to go ahead.")
    if typer.prompt(f"Type {name} to go ahead", err=True) != name:
        raise InputError("That is not its name. Nothing was changed.")


def _add_commands(app: typer.Typer, form: str, open: "Callable[[str], Subject]") -> None:
    noun = form.rpartition("/")[2].lower()
    argument = typer.Argument(metavar=form)

    @app.command(help=f"Rename a {noun}. Annotators' links keep working.")
    def rename(
        address: Annotated[str, argument],
        new: Annotated[str, typer.Argument(help="The last part alone.")],
    ) -> None:
        subject = open(address)
        from metaphorum.operations.upkeep import names

        names.rename(subject=subject, name=new)
        note(f"{address} is now called {subject.name}.")

    @app.command(help=f"Leave a {noun} out of the pages' lists and choices. Nothing is lost.")
    def archive(
        address: Annotated[str, argument],
        undo: Annotated[bool, typer.Option("--undo", help="Take it out of the archive.")] = False,
    ) -> None:
        subject = open(address)
        from metaphorum.operations.upkeep.names import set_archived

        set_archived(subject=subject, archived=not undo)
        note(f"{address} is {'no longer ' if undo else ''}archived.")

    @app.command(help=f"Delete a {noun}. It can be restored for 30 days.")
    def delete(
        address: Annotated[str, argument],
        yes: _Yes = False,
        purge: Annotated[
            bool, typer.Option("--purge", help="Remove its rows and files now, for good.")
        ] = False,
    ) -> None:
        _delete(open(address), address, yes=yes, at_once=purge)


def _delete(subject: "Subject", address: str, *, yes: bool, at_once: bool) -> None:
    from annotation.rounds.models import Round
    from metaphorum.operations.upkeep.deletion import delete, losses_of
    from metaphorum.operations.upkeep.purge import purge

    losses = losses_of(subject)
    if losses.refusal:
        raise InputError(losses.refusal)
    if losses.counts:
        counts = (f"{name.replace('_', ' ')}: {count:,}" for name, count in losses.counts.items())
        note(f"With {address} go {', '.join(counts)}.")
    is_bare_draft = isinstance(subject, Round) and subject.is_draft and not losses.needs_name
    if not yes and (at_once or not is_bare_draft):
        _confirm(subject.name)
    deletion = delete(subject=subject, confirm=subject.name)
    if at_once:
        purge(deletion=deletion)
        note(f"{address} is deleted and purged.")
    else:
        note(
            f"{address} is deleted. Until {deletion.purge_at:%Y-%m-%d}, undo that with: "
            f"metaphorum deleted restore {deletion.pk}"
        )


@dataset_app.command("list")
def list_datasets(project: str) -> None:
    """List a project's datasets."""
    found = open_project(project)
    from metaphorum.corpora.figures import datasets_of

    columns = ("name", "item_count", "system_count", "created_at", "archived_at")
    header = ("dataset", "items", "systems", "created", "archived")
    print_rows(header, datasets_of(found).values_list(*columns))


@system_app.command("list")
def list_systems(address: DatasetArgument) -> None:
    """List a dataset's systems."""
    dataset = open_dataset(address)
    from metaphorum.corpora.figures import systems_of

    systems = systems_of(dataset).values_list("name", "output_count", "archived_at")
    print_rows(("system", "outputs", "archived"), systems)


_add_commands(project_app, "PROJECT", open_project)
_add_commands(dataset_app, "PROJECT/DATASET", open_dataset)
_add_commands(system_app, "PROJECT/DATASET/SYSTEM", _open_system)
_add_commands(round_app, "PROJECT/ROUND", open_round)


@deleted_app.command("list")
def list_deleted() -> None:
    """List what is deleted and not yet purged, newest first."""
    open_store()
    from metaphorum.operations.upkeep.deletion import deletions_for

    rows = (
        (d.pk, d.kind, d.project_name, d.name, d.deleted_at, "now" if d.purging else d.purge_at)
        for d in deletions_for(None)
    )
    print_rows(("id", "kind", "project", "name", "deleted", "purged"), rows)


@deleted_app.command("restore")
def restore_deleted(
    id: _Id, name: Annotated[str, typer.Option(help="If its own name has been taken.")] = ""
) -> None:
    """Undo a deletion."""
    deletion = _open_deletion(id)
    from metaphorum.operations.upkeep.deletion import restore

    note(f"The {deletion.kind} {restore(deletion=deletion, name=name).name} is restored.")


@deleted_app.command("purge")
def purge_deleted(id: _Id, yes: _Yes = False) -> None:
    """Remove its rows and files now, with any deleted round that used it. This is for good."""
    deletion = _open_deletion(id)
    from metaphorum.operations.upkeep.purge import purge

    if not yes:
        _confirm(deletion.name)
    purge(deletion=deletion)
    note(f"The {deletion.kind} {deletion.name} is purged.")
