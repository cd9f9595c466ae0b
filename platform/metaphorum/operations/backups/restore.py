"""Loading a backup into an empty site, on either database."""

import json
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from django.apps import apps as installed
from django.apps.registry import Apps
from django.conf import settings
from django.core.exceptions import SuspiciousOperation
from django.core.files import File
from django.core.files.storage import default_storage
from django.core.management.color import no_style
from django.db import DataError, IntegrityError, connection, models, transaction
from django.db.migrations.executor import MigrationExecutor
from django.utils import timezone
from pydantic import ValidationError

from annotation.recruiting.after_restore import hold_campaigns
from metaphorum.corpora.bulk import chunks, insert_rows
from metaphorum.errors import InputError
from metaphorum.operations.backups import layout
from metaphorum.operations.backups.snapshot import named_files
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
    """All of it or nothing. After an interruption, running it again finishes it."""
    with _opened(path) as archive:
        manifest = _read_manifest(archive)
        if not _record_of(manifest, installed).exists():
            _restore(archive, manifest)
        has_key = layout.SECRET_KEY in archive.namelist()
    same_key = manifest.secret_key_fingerprint == layout.secret_key_fingerprint() or (
        has_key and settings.SECRET_KEY_IS_STORED
    )
    held = _record_of(manifest, installed).get().details.get("held_campaigns", [])
    missing = sorted(name for name in named_files() if not default_storage.exists(name))
    return Restored(manifest, same_key, held, missing)


def _record_of(manifest: layout.Manifest, apps: Apps) -> "models.QuerySet[Any]":
    """The log's entry on restoring this backup, unless the site has been used since."""
    events = apps.get_model("projects", "AuditEvent").objects
    restored = events.filter(
        action="backup.restored", details__taken_at=manifest.taken_at.isoformat()
    )
    newest = events.order_by("-id").values_list("id", flat=True).first()
    return restored.filter(pk=newest or 0)


def _restore(archive: zipfile.ZipFile, manifest: layout.Manifest) -> None:
    if Project.with_hidden.exists() or User.objects.exclude(last_login=None).exists():
        raise InputError(
            "This site is in use, and a restore replaces nothing. "
            "Point METAPHORUM_HOME, or DATABASE_URL, at a new and empty one."
        )
    added: list[str] = []
    with _schema_of(manifest) as apps:
        try:
            # The files and the key go first, so that the rows never stand without them.
            _add_files(archive, added)
            with transaction.atomic():
                _load_tables(archive, manifest, apps)
                _postpone_purges(manifest, apps)
                details = {
                    "taken_at": manifest.taken_at.isoformat(),
                    "held_campaigns": hold_campaigns(apps=apps, taken_at=manifest.taken_at),
                }
                events = apps.get_model("projects", "AuditEvent").objects
                events.create(action="backup.restored", details=details)
                if layout.SECRET_KEY in archive.namelist():
                    replace_secret_key(settings.HOME, archive.read(layout.SECRET_KEY).decode())
        except BaseException:
            if not _record_of(manifest, apps).exists():  # Ctrl-C can arrive with the commit.
                for name in added:
                    default_storage.delete(name)
            raise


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


def _add_files(archive: zipfile.ZipFile, added: list[str]) -> None:
    for entry in archive.infolist():
        name = entry.filename.removeprefix(layout.FILES)
        if name == entry.filename or entry.is_dir():
            continue
        if default_storage.exists(name):  # As when only the database is being moved.
            if default_storage.size(name) == entry.file_size:
                continue
            if not _is_start_of(archive, entry, name):  # As a restore that was killed leaves it.
                raise InputError(f"The file storage holds another {name}. Remove it, then restore.")
            default_storage.delete(name)
        added.append(name)
        with archive.open(entry) as source:
            default_storage.save(name, File(source))


def _is_start_of(archive: zipfile.ZipFile, entry: zipfile.ZipInfo, name: str) -> bool:
    with default_storage.open(name) as stored, archive.open(entry) as source:
        return all(part == source.read(len(part)) for part in stored.chunks())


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


def _postpone_purges(manifest: layout.Manifest, apps: Apps) -> None:
    """What was deleted has as long as it had then, or it would be purged as the site starts."""
    if "operations.deletion" in manifest.tables:
        later = models.F("purge_at") + (timezone.now() - manifest.taken_at)
        apps.get_model("operations", "Deletion").objects.update(purge_at=later)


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
