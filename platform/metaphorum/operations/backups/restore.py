"""Loading a backup into an empty site, on either database."""

import json
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from django.apps.registry import Apps
from django.conf import settings
from django.core.exceptions import SuspiciousOperation
from django.core.files import File
from django.core.files.storage import default_storage
from django.core.management.color import no_style
from django.db import DataError, IntegrityError, connection, models, transaction
from django.db.migrations.executor import MigrationExecutor
from pydantic import ValidationError

from annotation.recruiting.after_restore import hold_campaigns
from metaphorum.corpora.bulk import chunks, insert_rows
from metaphorum.errors import InputError
from metaphorum.operations.backups import layout
from metaphorum.operations.backups.snapshot import named_files
from metaphorum.projects.audit import audit
from metaphorum.projects.models import Project, User
from metaphorum.site.home import replace_secret_key

_STORED_AS_READ = (models.IntegerField, models.CharField, models.TextField, models.FloatField)


@dataclass(frozen=True)
class Restored:
    manifest: layout.Manifest
    same_key: bool
    """Whether this site now has the old one's secret key."""
    held_campaigns: list[str]
    missing_files: list[str]


def restore_backup(*, path: Path) -> Restored:
    """All of it or nothing."""
    if Project.with_hidden.exists() or User.objects.exclude(last_login=None).exists():
        raise InputError(
            "This site is in use, and a restore replaces nothing. "
            "Point METAPHORUM_HOME, or DATABASE_URL, at a new and empty one."
        )
    with _opened(path) as archive:
        manifest = _read_manifest(archive)
        with _schema_of(manifest) as apps, _files_of(archive), transaction.atomic():
            _load_tables(archive, manifest, apps)
            held = hold_campaigns(apps=apps, taken_at=manifest.taken_at)
        same_key = manifest.secret_key_fingerprint == layout.secret_key_fingerprint()
        if not same_key and layout.SECRET_KEY in archive.namelist():
            same_key = replace_secret_key(settings.HOME, archive.read(layout.SECRET_KEY).decode())
    audit("backup.restored", project=None, user=None, taken_at=manifest.taken_at.isoformat())
    missing = sorted(name for name in named_files() if not default_storage.exists(name))
    return Restored(manifest, same_key, held, missing)


@contextmanager
def _opened(path: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(path) as archive:
            yield archive
    except OSError as error:
        raise InputError(f"Cannot restore {path}: {error.strerror or error}.") from error
    except (*layout.DAMAGE, IntegrityError, SuspiciousOperation) as error:
        raise InputError(
            f"{path} is damaged, or is not a Metaphorum backup ({error}). Nothing was restored."
        ) from error


def _read_manifest(archive: zipfile.ZipFile) -> layout.Manifest:
    try:
        return layout.read_manifest(archive)
    except ValidationError as error:
        raise InputError(
            f"{archive.filename} is not a backup that this release can read. "
            "It must come from `metaphorum backup`, in this release or an earlier one."
        ) from error


@contextmanager
def _schema_of(manifest: layout.Manifest) -> Iterator[Apps]:
    """Take the empty database back to the backup's release, and forward again with its rows."""
    executor = MigrationExecutor(connection)
    graph = executor.loader.graph
    if any(migration not in graph for migration in manifest.migrations):
        raise InputError(
            f"The backup comes from a later release, {manifest.written_by}. Upgrade, then restore."
        )
    then = dict(manifest.migrations)
    executor.migrate(
        [(app, then.get(app)) for app, name in graph.leaf_nodes() if then.get(app) != name]
    )
    try:
        yield executor.loader.project_state(manifest.migrations).apps
    finally:
        MigrationExecutor(connection).migrate(graph.leaf_nodes())


@contextmanager
def _files_of(archive: zipfile.ZipFile) -> Iterator[None]:
    """Files go first, so that no row ever names a missing one, and go again if the rows fail."""
    added: list[str] = []
    try:
        for entry in archive.infolist():
            name = entry.filename.removeprefix(layout.FILES)
            if name == entry.filename or entry.is_dir():
                continue
            if default_storage.exists(name):  # As when only the database is being moved.
                if default_storage.size(name) == entry.file_size:
                    continue
                raise InputError(f"The file storage holds another {name}. Remove it, then restore.")
            added.append(name)
            with archive.open(entry) as source:
                default_storage.save(name, File(source))
        yield
    except BaseException:
        for name in added:
            default_storage.delete(name)
        raise


def _load_tables(archive: zipfile.ZipFile, manifest: layout.Manifest, apps: Apps) -> None:
    copied = layout.copied_models(apps)
    tables = [model._meta.db_table for model in copied.values()]
    with connection.cursor() as cursor:
        for table in tables:  # A site that has only been started has an administrator and a link.
            cursor.execute(f"DELETE FROM {connection.ops.quote_name(table)}")
        for label, table_in_backup in manifest.tables.items():
            _load_table(archive, label, copied[label], table_in_backup)
        connection.check_constraints(tables)
        for statement in connection.ops.sequence_reset_sql(no_style(), list(copied.values())):
            cursor.execute(statement)
        if connection.vendor == "postgresql":
            cursor.execute("ANALYZE")


def _load_table(
    archive: zipfile.ZipFile, label: str, model: type[models.Model], table: layout.Table
) -> None:
    by_name = {field.attname: field for field in model._meta.concrete_fields}
    fields = [by_name[name] for name in table.columns]
    converters = [(at, made) for at, field in enumerate(fields) if (made := _converter(field))]
    count = 0
    with archive.open(layout.table_entry(label)) as entry:
        for rows in chunks(map(json.loads, entry)):
            for row in rows:
                for at, convert in converters:
                    row[at] = convert(row[at])
            try:
                insert_rows(model, [str(field.column) for field in fields], rows)
            except DataError as error:
                raise InputError(
                    f"This database cannot hold a value in {label}: {error}. Nothing was restored."
                ) from error
            count += len(rows)
    if count != table.rows:
        raise ValueError(f"{label} has {count} of its {table.rows} rows")


def _converter(field: "models.Field[Any, Any]") -> Callable[[Any], Any] | None:
    if isinstance(field, models.JSONField):
        return lambda value: None if value is None and field.null else json.dumps(value)
    if isinstance(getattr(field, "target_field", field), _STORED_AS_READ):
        return None
    return lambda value: field.get_db_prep_save(field.to_python(value), connection)
