"""Taking a backup while the site serves."""

import base64
import hashlib
import json
import os
import shutil
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from django.apps import apps
from django.apps.registry import Apps
from django.conf import settings
from django.core.files.storage import default_storage
from django.db import Error, connection, transaction
from django.db.migrations.loader import MigrationLoader
from django.db.models import Model, QuerySet
from django.utils import timezone

from generation.runs.models import Checkpoint, Resource
from metaphorum import __version__
from metaphorum.corpora.bulk import CHUNK, chunks
from metaphorum.errors import InputError
from metaphorum.operations.backups import layout
from metaphorum.projects.audit import audit

PARTIAL = ".partial"
# A training run's optimiser state is large, and is of no use once the run has ended.
_FOLDERS_LEFT_OUT = {"states", layout.VOLUME_FOLDER}


def write_backup(
    *, path: Path, with_files: bool = True, series: str = "", **details: str
) -> layout.Manifest:
    """The file appears whole or not at all, and only its owner can read it.

    Stored files that are missing do not stop it, as the answers matter more; see the manifest.
    """
    if path.exists():
        raise InputError(f"{path} exists, and a backup replaces nothing. Choose another name.")
    manifest = write_archive(path, MigrationLoader(None).graph.leaf_nodes(), apps, with_files)
    audit(
        "backup.written",
        project=None,
        user=None,
        path=str(path),
        bytes=path.stat().st_size,
        series=series,
        with_files=with_files,
        missing_files=len(manifest.missing_files),
        **details,
    )
    return manifest


def write_archive(
    path: Path, migrations: list[tuple[str, str]], models: Apps, with_files: bool
) -> layout.Manifest:
    """`models` are those that the `migrations` make, which may be an earlier release's."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".", suffix=PARTIAL) as folder:
            partial = Path(folder, path.name)
            partial.touch(mode=0o600)
            with partial.open("wb") as stream:
                manifest = _write_zip(stream, migrations, models, with_files)
                stream.flush()
                os.fsync(stream.fileno())
            partial.replace(path)
    except OSError as error:
        raise InputError(f"Cannot write the backup {path}: {error.strerror}.") from error
    return manifest


def _write_zip(
    stream: IO[bytes], migrations: list[tuple[str, str]], models: Apps, with_files: bool
) -> layout.Manifest:
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        with _snapshot():
            taken_at = timezone.now()
            copied = layout.copied_models(models)
            tables = {label: _write_table(archive, label, model) for label, model in copied.items()}
            named = named_files() if with_files else set()
        # After the rows: a file is stored before the row that names it, so none can be missed.
        names = _stored_files() if with_files else ()
        files = {name for name in names if _write_file(archive, name)}
        if settings.SECRET_KEY_IS_STORED:
            archive.writestr(layout.SECRET_KEY, settings.SECRET_KEY)
        manifest = layout.Manifest(
            format="metaphorum-backup",
            version=1,
            written_by=__version__,
            taken_at=taken_at,
            migrations=migrations,
            tables=tables,
            files=len(files),
            with_files=with_files,
            missing_files=_still_named(named - files),
            secret_key_fingerprint=layout.secret_key_fingerprint(),
        )
        archive.writestr(layout.MANIFEST, manifest.model_dump_json(indent=1))
    return manifest


@contextmanager
def _snapshot() -> Iterator[None]:
    """Every read sees one moment, and no writer waits."""
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            with transaction.atomic():
                cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
                yield
            return
        cursor.execute("BEGIN DEFERRED")  # `atomic` would take SQLite's one write lock.
        try:
            yield
        finally:
            cursor.execute("ROLLBACK")


def _as_text(value: object) -> str:
    return base64.b64encode(value).decode() if isinstance(value, bytes) else str(value)


def _write_table(archive: zipfile.ZipFile, label: str, model: type[Model]) -> layout.Table:
    count = 0
    with archive.open(layout.table_entry(label), "w", force_zip64=True) as entry:
        for lines in _lines(model._base_manager.all()):
            entry.write(lines)
            count += lines.count(b"\n")
    return layout.Table(columns=_columns(model), rows=count)


def _columns(model: type[Model]) -> list[str]:
    return [field.attname for field in model._meta.concrete_fields]


def _lines(rows: QuerySet[Any]) -> Iterator[bytes]:
    encode = json.JSONEncoder(default=_as_text).encode
    for chunk in chunks(rows.order_by("pk").values_list(*_columns(rows.model)).iterator(CHUNK)):
        yield "".join(f"{encode(row)}\n" for row in chunk).encode()


def digest_of_rows(models: Apps = apps) -> str:
    """Stays the same while a new backup would hold nothing new. Stored files never change."""
    digest = hashlib.sha256()
    with _snapshot():
        for label, model in sorted(layout.copied_models(models).items()):
            rows = model._base_manager.all()
            if label == "projects.auditevent":
                rows = rows.exclude(action__startswith="backup.")
            elif label == "rounds.snapshot":  # Worked out again as time passes.
                continue
            digest.update(label.encode())
            for lines in _lines(rows):
                digest.update(lines)
    return digest.hexdigest()


def size_of_files() -> int:
    size = 0
    for name in _stored_files():
        with suppress(FileNotFoundError):
            size += default_storage.size(name)
    return size


def named_files() -> set[str]:
    """Without uploads and bundles, which are kept for a day or can be made again."""
    return set(Resource.objects.values_list("stored_as", flat=True)) | {
        f"{folder}/{name}"
        for folder, files in Checkpoint.objects.values_list("folder", "files")
        for name in files
    }


def _still_named(missing: set[str]) -> list[str]:
    """Leaves out files that were deleted during the copy, unless the database is down by now."""
    if missing:
        with suppress(Error):
            return sorted(missing & named_files())
    return sorted(missing)


def _stored_files(folder: str = "") -> Iterator[str]:
    try:
        folders, names = default_storage.listdir(folder)
    except FileNotFoundError:
        return
    yield from (f"{folder}{name}" for name in sorted(names) if name)
    for name in sorted(folders):
        if f"{folder}{name}" not in _FOLDERS_LEFT_OUT:
            yield from _stored_files(f"{folder}{name}/")


def _write_file(archive: zipfile.ZipFile, name: str) -> bool:
    try:
        source = default_storage.open(name)
    except FileNotFoundError:  # Deleted since it was listed.
        return False
    uncompressed = zipfile.ZipInfo(layout.FILES + name)  # Weights do not compress.
    with source, archive.open(uncompressed, "w", force_zip64=True) as entry:
        shutil.copyfileobj(source, entry, 1 << 20)
    return True
