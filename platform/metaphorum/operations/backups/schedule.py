"""Backups that the scheduler takes. The audit log, which every machine sees, is their record."""

import re
import shutil
import zipfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone

from metaphorum import __version__
from metaphorum.operations.backups.layout import DAMAGE, Manifest, read_manifest
from metaphorum.operations.backups.snapshot import (
    PARTIAL,
    digest_of_rows,
    size_of_files,
    write_backup,
)
from metaphorum.projects.audit import audit
from metaphorum.projects.models import AuditEvent, Project, User

SCHEDULED, REQUESTED = "scheduled", "requested"
_RETRY_AFTER = timedelta(minutes=30)
# Copies of checkpoints must not fill the disk that answers are written to.
_SHARE_OF_FREE_SPACE = 0.1
# As `path_before_upgrade` names them, and as nobody would by hand.
_BEFORE_UPGRADE = re.compile(r"before-\d[\w.+]*-[0-9a-f]{12}\.zip")


def backup_events(*outcomes: str) -> QuerySet[AuditEvent]:
    outcomes = outcomes or ("requested", "written", "failed", "unneeded")
    actions = [f"backup.{outcome}" for outcome in outcomes]
    return AuditEvent.objects.filter(project=None, action__in=actions)


def dated_path(prefix: str) -> Path:
    folder: Path = settings.BACKUP_DIR
    return folder / f"{prefix}-{timezone.now():%Y%m%dT%H%M%SZ}.zip"


def path_before_upgrade(digest: str) -> Path:
    """An upgrade that fails again and again must neither fill the disk nor push this one out."""
    folder: Path = settings.BACKUP_DIR
    return folder / f"before-{__version__}-{digest[:12]}.zip"


def remove_old_upgrade_backups() -> None:
    """They last as long as a scheduled one, or else what has been erased since would stay in them.

    One goes only if the folder has a later backup, and not just that of a site that lost its rows.
    """
    life = timedelta(hours=settings.BACKUPS_KEPT * (settings.BACKUP_HOURS or 24))
    backups = list(settings.BACKUP_DIR.glob("*.zip"))
    for old in (path for path in backups if _BEFORE_UPGRADE.fullmatch(path.name)):
        written_at = datetime.fromtimestamp(old.stat().st_mtime, UTC)
        later = (_manifest_of(path) for path in backups if path != old and path.exists())
        if written_at < timezone.now() - life and any(
            each and each.taken_at > written_at and each.tables["projects.project"].rows
            for each in later
        ):
            old.unlink()


def request_backup(*, user: User) -> None:
    audit("backup.requested", project=None, user=user)


def last_outcome(series: str) -> AuditEvent | None:
    return backup_events("written", "failed", "unneeded").filter(details__series=series).first()


def back_up_if_due() -> None:
    if _is_requested():
        _back_up(REQUESTED)
    elif _is_due():
        _back_up(SCHEDULED)


def _back_up(series: str) -> None:
    """Each series keeps its own newest, so that no other can push the scheduled ones out."""
    try:
        _remove_abandoned()
        digest = digest_of_rows() if series == SCHEDULED else ""
        with_files = series == REQUESTED or _has_room_for_files()
        if series == SCHEDULED and _is_held_already(digest, with_files):
            audit("backup.unneeded", project=None, user=None, series=series)
            return
        write_backup(path=dated_path(series), with_files=with_files, series=series, digest=digest)
    except Exception as error:
        audit("backup.failed", project=None, user=None, series=series, error=str(error))
        raise
    taken = sorted(settings.BACKUP_DIR.glob(f"{series}-*.zip"))
    spared = next(filter(_is_whole, reversed(taken)), None)
    for old in taken[: -settings.BACKUPS_KEPT]:
        if old != spared:
            old.unlink()


def _has_room_for_files() -> bool:
    disk = next(filter(Path.exists, (settings.BACKUP_DIR, *settings.BACKUP_DIR.parents)))
    return size_of_files() <= _SHARE_OF_FREE_SPACE * shutil.disk_usage(disk).free


def _is_held_already(digest: str, with_files: bool) -> bool:
    last = backup_events("written").filter(details__series=SCHEDULED).first()
    if last is None or last.details.get("digest") != digest:
        return False
    path = Path(last.details["path"])
    return (
        path.parent == settings.BACKUP_DIR and path.exists() and (_is_whole(path) or not with_files)
    )


def _is_whole(backup: Path) -> bool:
    manifest = _manifest_of(backup)
    return manifest is not None and manifest.with_files and not manifest.missing_files


def _manifest_of(backup: Path) -> Manifest | None:
    try:
        with zipfile.ZipFile(backup) as archive:
            return read_manifest(archive)
    except (*DAMAGE, PermissionError):
        return None


def _is_requested() -> bool:
    request, outcome = backup_events("requested").first(), last_outcome(REQUESTED)
    return request is not None and (outcome is None or outcome.pk < request.pk)


def _is_due() -> bool:
    # A site that has lost its database must not rotate its good backups away with empty ones.
    if not settings.BACKUP_HOURS or not Project.with_hidden.exists():
        return False
    last, interval = last_outcome(SCHEDULED), timedelta(hours=settings.BACKUP_HOURS)
    if last and last.action == "backup.failed":
        interval = min(interval, _RETRY_AFTER)
    return last is None or timezone.now() - last.created_at >= interval


def _remove_abandoned() -> None:
    yesterday = (timezone.now() - timedelta(days=1)).timestamp()
    for folder in settings.BACKUP_DIR.glob(f".*{PARTIAL}"):
        if folder.stat().st_mtime < yesterday:
            shutil.rmtree(folder)
