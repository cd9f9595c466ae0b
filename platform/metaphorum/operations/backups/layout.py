"""What a backup holds, and under which names."""

import hashlib
import zipfile
import zlib
from datetime import datetime
from typing import Literal

from django.apps.registry import Apps
from django.conf import settings
from django.db.models import Model
from pydantic import BaseModel

MANIFEST = "manifest.json"
SECRET_KEY = "secret_key"
FILES = "files/"
# In the storage, but never in a backup: it tells one volume from another.
VOLUME_FOLDER = ".volume"
# What reading a damaged archive, or a file of another kind, raises.
DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError)

# Django refills its own tables, and the others describe only the site that is running now.
_NOT_COPIED = {
    "auth",
    "contenttypes",
    "projects.user_groups",
    "projects.user_user_permissions",
    "sessions",
    "jobs.presence",
    "jobs.periodicrun",
    "operations.start",
    "projects.attempt",
    "ui.receipt",
}


class Table(BaseModel):
    columns: list[str]
    rows: int


class Manifest(BaseModel):
    format: Literal["metaphorum-backup"]
    version: Literal[1]
    written_by: str
    taken_at: datetime
    # The newest migration of each app, so that a later release can read the rows as they were.
    migrations: list[tuple[str, str]]
    tables: dict[str, Table]
    files: int
    with_files: bool = True
    # Those that rows name, but that the storage did not hold.
    missing_files: list[str] = []
    secret_key_fingerprint: str

    def describe(self) -> str:
        return (
            f"{sum(table.rows for table in self.tables.values()):,} rows and {self.files:,} files"
        )


def read_manifest(archive: zipfile.ZipFile) -> Manifest:
    return Manifest.model_validate_json(archive.read(MANIFEST))


def copied_models(apps: Apps) -> dict[str, type[Model]]:
    return {
        model._meta.label_lower: model
        for model in apps.get_models(include_auto_created=True)
        if not model._meta.proxy
        and not {model._meta.app_label, model._meta.label_lower} & _NOT_COPIED
    }


def table_entry(label: str) -> str:
    return f"tables/{label}.jsonl"


def secret_key_fingerprint() -> str:
    return hashlib.sha256(f"backup {settings.SECRET_KEY}".encode()).hexdigest()[:16]
