"""Backups that the scheduler takes. The audit log, which every machine sees, is their record."""

import shutil
from datetime import timedelta
from pathlib import Path

from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone

from metaphorum.operations.backups.writing import PARTIAL, write_backup
from metaphorum.projects.audit import audit
from metaphorum.projects.models import AuditEvent, Project, User

_RETRY_AFTER = timedelta(minutes=30)


def backup_events(*outcomes: str) -> QuerySet[AuditEvent]:
    actions = [f"backup.{outcome}" for outcome in outcomes or ("requested", "written", "failed")]
    return AuditEvent.objects.filter(project=None, action__in=actions)


def dated_path(prefix: str) -> Path:
    folder: Path = settings.BACKUP_DIR
    return folder / f"{prefix}-{timezone.now():%Y%m%dT%H%M%SZ}.zip"


def request_backup(*, user: User) -> None:
    audit("backup.requested", project=None, user=user)


def back_up_if_due() -> None:
    if not _is_due():
        return
    try:
        _remove_abandoned()
        write_backup(path=dated_path("scheduled"))
    except Exception as error:
        audit("backup.failed", project=None, user=None, error=str(error))
        raise
    for old in sorted(settings.BACKUP_DIR.glob("scheduled-*.zip"))[: -settings.BACKUPS_KEPT]:
        old.unlink()


def _is_due() -> bool:
    last = backup_events().first()
    if last and last.action == "backup.requested":
        return True
    # A site that has lost its database must not rotate its good backups away with empty ones.
    if not settings.BACKUP_HOURS or not Project.objects.exists():
        return False
    interval = timedelta(hours=settings.BACKUP_HOURS)
    if last and last.action == "backup.failed":
        interval = min(interval, _RETRY_AFTER)
    return last is None or timezone.now() - last.created_at >= interval


def _remove_abandoned() -> None:
    yesterday = (timezone.now() - timedelta(days=1)).timestamp()
    for folder in settings.BACKUP_DIR.glob(f".*{PARTIAL}"):
        if folder.stat().st_mtime < yesterday:
            shutil.rmtree(folder)
