"""Whether the site's machines have one secret key and one file storage."""

import logging
import secrets
import socket
from collections.abc import Iterator
from pathlib import Path

from django.conf import settings
from django.db.models.functions import Now
from django.utils.translation import gettext as _
from filelock import FileLock

from metaphorum.jobs.presence import present
from metaphorum.operations.backups.layout import VOLUME_FOLDER, secret_key_fingerprint
from metaphorum.operations.models import Start

logger = logging.getLogger(__name__)

WEB = "web"


def note_start(*parts: str) -> None:
    """A disagreement is only logged, since a new key always reaches one part before the others."""
    try:
        ours = {"key_fingerprint": secret_key_fingerprint(), "storage": _storage()}
    except OSError as error:
        logger.warning("Cannot write to the file storage: %s", error)
        return
    for part in parts:
        Start.objects.update_or_create(
            part=part, host=socket.gethostname(), defaults={**ours, "started_at": Now()}
        )
    for disagreement in disagreements():
        logger.warning("%s", disagreement)


def disagreements() -> Iterator[str]:
    """Where running parts differ from this process. The newest web server counts as running."""
    running = {(row.serves, row.name.rpartition(":")[0]) for row in present()}
    starts = list(Start.objects.order_by("-started_at"))
    newest_web = next((start for start in starts if start.part == WEB), None)
    key, storage = secret_key_fingerprint(), _storage()
    for start in starts:
        if start is not newest_web and (start.part, start.host) not in running:
            continue
        where = {"part": start.part, "host": start.host}
        if start.key_fingerprint != key:
            advice = _(
                "“%(part)s” on %(host)s started with another secret key than this process. "
                "Give every part the same METAPHORUM_SECRET_KEY, and restart it."
            )
            yield advice % where
        if start.storage != storage:
            advice = _(
                "“%(part)s” on %(host)s keeps its files elsewhere than this process. "
                "Give every part the same volume or S3 bucket, and restart it."
            )
            yield advice % where


def _storage() -> str:
    """A volume is known by a mark on it, since each machine may mount it at another path."""
    if bucket := settings.STORAGES["default"].get("OPTIONS", {}):
        return f"s3://{bucket['bucket_name']}/{bucket['location']}"
    mark = Path(settings.MEDIA_ROOT, VOLUME_FOLDER, "mark")
    with FileLock(f"{mark}.lock"):
        if not mark.exists():
            mark.write_text(secrets.token_hex(8), encoding="ascii")
        return mark.read_text(encoding="ascii")
