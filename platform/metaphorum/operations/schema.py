"""Bringing the database's tables up to this release."""

import logging
from contextlib import suppress
from typing import Any

from django.apps import apps
from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.db.migrations import RunPython, RunSQL
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.recorder import MigrationRecorder

from metaphorum.errors import InputError

logger = logging.getLogger(__name__)


def bring_up_to_date() -> None:
    """The caller keeps other processes from doing the same.

    A new site skips code that is marked `elidable`, as it has no rows for that code to convert.
    """
    executor = MigrationExecutor(connection)
    plan = [step for step, _ in executor.migration_plan(executor.loader.graph.leaf_nodes())]
    if not plan:
        return
    own = {name.rpartition(".")[2] for name in settings.OWN_APPS}
    runs_code = any(
        isinstance(operation, RunPython | RunSQL) and not operation.elidable
        for migration in plan
        if migration.app_label in own
        for operation in migration.operations
    )
    if runs_code or connection.introspection.table_names():
        _back_up(executor)
        call_command("migrate", verbosity=0, skip_checks=True)
        return
    # Replaying migrations takes seconds, and on an empty database ends at the models as they are.
    models: list[Any] = [*apps.get_models(), MigrationRecorder.Migration]
    with connection.schema_editor() as editor:
        for model in models:
            if model._meta.can_migrate(connection):
                editor.create_model(model)
        for migration in plan:
            executor.record_migration(migration)  # type: ignore[call-arg, arg-type]


def _back_up(executor: MigrationExecutor) -> None:
    """The rows as they are, which the earlier release can restore. No migration touches a file."""
    from metaphorum.operations.backups.schedule import path_before_upgrade
    from metaphorum.operations.backups.snapshot import digest_of_rows, write_archive

    loader = executor.loader
    whole_plan = executor.migration_plan(loader.graph.leaf_nodes(), clean_start=True)
    steps = ((migration.app_label, migration.name) for migration, _ in whole_plan)
    newest = list(dict(step for step in steps if step in loader.applied_migrations).items())
    if not newest:
        return
    models = loader.project_state(newest).apps
    path = path_before_upgrade(digest_of_rows(models))
    try:
        if not path.exists():
            write_archive(path, newest, models, with_files=False)
    except InputError as error:
        raise InputError(
            f"{error} The database is upgraded only after a backup, and is unchanged. "
            "Make room, or point METAPHORUM_BACKUP_DIR at another folder."
        ) from None
    with suppress(OSError):
        path.touch()  # Its life counts from the attempt that succeeds.
    logger.warning("Upgrading the database. Its rows are backed up in %s", path)
