"""Backups that the scheduler takes. The audit log, which every machine sees, is their record."""

import shutil
import zipfile
from datetime import timedelta
from pathlib import Path

from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone

from metaphorum.operations.backups.layout import DAMAGE, read_manifest
from metaphorum.operations.backups.snapshot import PARTIAL, write_backup
from metaphorum.projects.audit import audit
from metaphorum.projects.models import AuditEvent, Project, User

SCHEDULED, REQUESTED = "scheduled", "requested"
_RETRY_AFTER = timedelta(minutes=30)


def backup_events(*outcomes: str) -> QuerySet[AuditEvent]:
    actions = [f"backup.{outcome}" for outcome in outcomes or ("requested", "written", "failed")]
    return AuditEvent.objects.filter(project=None, action__in=actions)


def dated_path(prefix: str) -> Path:
    folder: Path = settings.BACKUP_DIR
    return folder / f"{prefix}-{timezone.now():%Y%m%dT%H%M%SZ}.zip"


def request_backup(*, user: User) -> None:
    audit("backup.requested", project=None, user=user)


def last_outcome(series: str) -> AuditEvent | None:
    return backup_events("written", "failed").filter(details__series=series).first()


def back_up_if_due() -> None:
    if _is_requested():
        _back_up(REQUESTED)
    elif _is_due():
        _back_up(SCHEDULED)


def _back_up(series: str) -> None:
    """Each series keeps its own newest, so that no other can push the scheduled ones out."""
    try:
        _remove_abandoned()
        manifest = write_backup(path=dated_path(series), series=series)
    except Exception as error:
        audit("backup.failed", project=None, user=None, series=series, error=str(error))
        raise
    taken = sorted(settings.BACKUP_DIR.glob(f"{series}-*.zip"))
    spared = next(filter(_is_whole, reversed(taken)), None) if manifest.missing_files else None
    for old in taken[: -settings.BACKUPS_KEPT]:
        if old != spared:
            old.unlink()


def _is_whole(backup: Path) -> bool:
    try:
        with zipfile.ZipFile(backup) as archive:
            return not read_manifest(archive).missing_files
    except DAMAGE:
        return False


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
