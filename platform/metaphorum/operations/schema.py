"""Bringing the database's tables up to this release."""

from typing import Any

from django.apps import apps
from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.db.migrations import RunPython, RunSQL
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.recorder import MigrationRecorder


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
