from django.contrib.sessions.backends.db import SessionStore
from django.utils import timezone

from metaphorum.corpora.bulk import delete_rows
from metaphorum.jobs.recovery import forget_absent_processes
from metaphorum.projects.models import Attempt
from metaphorum.ui.receipts import forget_old_receipts


def remove_expired_rows() -> None:
    SessionStore.clear_expired()
    delete_rows(Attempt.objects.filter(expires_at__lt=timezone.now()))
    forget_absent_processes()
    forget_old_receipts()
