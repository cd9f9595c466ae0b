"""Opening the database from a command, and finding what `P/D` and `P/R` name."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from metaphorum.errors import InputError
from metaphorum.project_names import split_address

if TYPE_CHECKING:
    from annotation.rounds.models import Round
    from metaphorum.corpora.models import Dataset
    from metaphorum.projects.models import Project

DatasetArgument = Annotated[str, typer.Argument(metavar="PROJECT/DATASET")]
RoundArgument = Annotated[str, typer.Argument(metavar="PROJECT/ROUND")]
ReasonOption = Annotated[str, typer.Option(help="Why; it appears in the report.")]


def open_store() -> None:
    """Start Django, and create or migrate the database where that is needed."""
    import django
    from django.apps import apps
    from django.conf import settings
    from django.db import OperationalError, connection
    from filelock import FileLock

    from metaphorum.operations.disk import is_full_disk
    from metaphorum.operations.schema import bring_up_to_date

    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "metaphorum.site.settings")
    # A second set-up would close every log handler of a program that calls the commands.
    if not apps.ready:
        django.setup()
    try:
        connection.ensure_connection()
    except OperationalError as error:
        if is_full_disk(error):
            raise
        raise InputError(
            f"Cannot open the database: {' '.join(str(error).split())} "
            "Check DATABASE_URL, or METAPHORUM_HOME if that is not set."
        ) from None
    with FileLock(settings.HOME / "migrate.lock"), _alone_among_machines():
        bring_up_to_date()


@contextmanager
def _alone_among_machines() -> Iterator[None]:
    from django.db import connection

    if connection.vendor != "postgresql":
        yield
        return
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(hashtext('metaphorum.migrate'))")
        try:
            yield
        finally:
            cursor.execute("SELECT pg_advisory_unlock(hashtext('metaphorum.migrate'))")


def open_project(name: str) -> "Project":
    open_store()
    from metaphorum.projects.names import find_project

    return find_project(name)


def open_address(address: str, noun: str) -> "tuple[Project, str]":
    """The project that `P/NAME` names, and the name within it."""
    project, name = split_address(address, noun)
    return open_project(project), name


def open_dataset(address: str) -> "Dataset":
    project, name = open_address(address, "dataset")
    from metaphorum.corpora.models import Dataset
    from metaphorum.projects.names import find_named

    return find_named(Dataset.objects.filter(project=project), name, "dataset")


def open_round(address: str) -> "Round":
    project, name = open_address(address, "round")
    from annotation.rounds.models import Round
    from metaphorum.projects.names import find_named

    return find_named(Round.objects.filter(project=project), name, "round")
