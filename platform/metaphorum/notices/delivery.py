"""Sending notices, and trying again until they arrive.

A delivery is claimed by moving its next attempt into the future, so a crash only delays it. A crash
just after sending repeats the message, under the same ID.
"""

import base64
import hmac
import json
import logging
import smtplib
import time
from datetime import timedelta
from urllib.parse import urlsplit

import httpx
from django.conf import settings
from django.core.mail import EmailMessage, get_connection
from django.db.models import QuerySet
from django.utils import timezone, translation

from metaphorum import __version__
from metaphorum.notices import content
from metaphorum.notices.models import Delivery, Notice
from metaphorum.notices.recipients import gets_mail, subscribers, subscription_of
from metaphorum.projects.models import Membership

logger = logging.getLogger(__name__)

State = Delivery.State

_TIMEOUT_SECONDS = 15
# The waits double from the first to the longest, and add up to about three days.
_FIRST_WAIT, _LONGEST_WAIT, MOST_ATTEMPTS = timedelta(minutes=2), timedelta(hours=4), 25


class _RefusedError(Exception):
    pass


def send_due_mail() -> None:
    _send_due(Delivery.objects.exclude(user=None))


def send_due_webhooks() -> None:
    _send_due(Delivery.objects.filter(user=None))


def _send_due(deliveries: QuerySet[Delivery]) -> None:
    due = deliveries.filter(state=State.WAITING, due_at__lte=timezone.now())
    for id in list(due.values_list("id", flat=True)):
        # Read again, as a slow server may have held up those before it for minutes.
        if delivery := due.filter(pk=id).first():
            attempt(delivery)


def attempt(delivery: Delivery) -> None:
    """Does nothing if another process has claimed this attempt."""
    row = Delivery.objects.filter(pk=delivery.pk)
    wait = min(_FIRST_WAIT * 2 ** min(delivery.attempts, MOST_ATTEMPTS), _LONGEST_WAIT)
    unclaimed = row.filter(state=State.WAITING, attempts=delivery.attempts)
    if not unclaimed.update(attempts=delivery.attempts + 1, due_at=timezone.now() + wait):
        return
    notice = delivery.notice
    try:
        was_wanted = _send(delivery)
    except Exception as error:  # Whatever it is, it must not hold up the notices behind this one.
        cause = _cause(error)
        logger.warning("Notice %s was not delivered: %s", notice.pk, cause)
        is_last = delivery.attempts + 1 >= MOST_ATTEMPTS or notice.kind == Notice.Kind.TEST
        row.update(error=cause, state=State.ABANDONED if is_last else State.WAITING)
    else:
        row.update(error="", state=State.SENT if was_wanted else State.ABANDONED)


def _send(delivery: Delivery) -> bool:
    """False if its subject has been deleted, or its reader has left or opted out, meanwhile."""
    notice = delivery.notice
    if any(each and each.deleted_at for each in (notice.project, notice.round, notice.job)):
        return False
    if delivery.user is None:
        if settings.WEBHOOK_URL:
            _post(delivery)
        return bool(settings.WEBHOOK_URL)
    for membership in subscribers(notice):
        if membership.user == delivery.user and gets_mail(membership.user):
            _mail(delivery, membership)
            return True
    return False


def _mail(delivery: Delivery, membership: Membership) -> None:
    notice = delivery.notice
    with translation.override(subscription_of(membership).language or settings.LANGUAGE_CODE):
        subject, body = f"[{notice.project}] {content.headline(notice)}", content.letter(notice)
    server = get_connection(
        "django.core.mail.backends.smtp.EmailBackend",
        timeout=_TIMEOUT_SECONDS,
        **settings.NOTICE_MAIL,
    )
    headers = {
        "Message-ID": f"<{delivery.message_id.hex}@{urlsplit(settings.BASE_URL).hostname}>",
        "Auto-Submitted": "auto-generated",
    }
    to = [membership.user.email]
    EmailMessage(subject, body, to=to, headers=headers, connection=server).send()


def _post(delivery: Delivery) -> None:
    """Signed as https://www.standardwebhooks.com describes. A redirect counts as a refusal."""
    with translation.override(settings.LANGUAGE_CODE):
        body = json.dumps(content.payload(delivery.notice), separators=(",", ":"))
    id, now = f"msg_{delivery.message_id.hex}", int(time.time())
    digest = hmac.digest(settings.WEBHOOK_KEY, f"{id}.{now}.{body}".encode(), "sha256")
    headers = {
        "content-type": "application/json",
        "user-agent": f"Metaphorum/{__version__}",
        "webhook-id": id,
        "webhook-timestamp": str(now),
        "webhook-signature": f"v1,{base64.b64encode(digest).decode()}",
    }
    # Streamed, so that the reply's body is never read, however long or slow it is.
    with httpx.stream(
        "POST",
        settings.WEBHOOK_URL,
        content=body,
        headers=headers,
        timeout=_TIMEOUT_SECONDS,
        follow_redirects=False,
    ) as reply:
        if not reply.is_success:
            raise _RefusedError(f"HTTP {reply.status_code}")


def _cause(error: Exception) -> str:
    """A mail server's own words are left out, as they repeat the address."""
    if isinstance(error, _RefusedError):
        return str(error)
    if isinstance(error, smtplib.SMTPRecipientsRefused):
        said = f"SMTP {min(code for code, _words in error.recipients.values())}"
    elif isinstance(error, smtplib.SMTPResponseException):
        said = f"SMTP {error.smtp_code}"
    elif isinstance(error, OSError | httpx.TransportError):
        said = str(error)
    else:
        return type(error).__name__  # Its words could quote the webhook's address or a password.
    return f"{type(error).__name__}: {said}"
