"""A form that arrives twice is carried out once, and what is shown once survives a reload.

Django masks the CSRF token anew for each page that it draws, so the token, the address and the
form's contents together identify one submission. The first request stores a receipt under that
identity and acts. Another waits for it, and gets its response. A request that was refused or
wrote nothing leaves no receipt.

Responses hold links and session cookies. They are encrypted with a key that is derived from what
the browser sends, so the database and the site's secret key together cannot open them.
"""

import base64
import hashlib
import json
import logging
import secrets
import time
from collections.abc import Callable
from contextlib import ExitStack
from datetime import timedelta
from typing import Any

from cryptography.fernet import Fernet
from django.conf import settings
from django.contrib import messages
from django.db import DatabaseError, connection
from django.http import HttpRequest, HttpResponse, HttpResponseBase, HttpResponseRedirect
from django.shortcuts import redirect, render
from django.utils import timezone
from django.utils.cache import add_never_cache_headers
from django.utils.crypto import salted_hmac
from django.utils.translation import gettext as _

from metaphorum.ui.error_pages import ANNOTATORS_ADDRESS
from metaphorum.ui.forms import was_refused
from metaphorum.ui.models import Receipt
from metaphorum.ui.responses import page_before
from metaphorum.ui.stale_forms import fingerprint

logger = logging.getLogger(__name__)

READABLE = timedelta(minutes=30)
REMEMBERED = timedelta(days=7)
# Within this time a repeat is a double click. Later it may be meant, so the user is told.
DOUBLE_CLICK = timedelta(seconds=5)
# A request that waits holds one of the threads that also serve annotators. This counts from the
# first request, so nobody waits for one that a crash cut short.
WAIT_SECONDS = 20


class _Identity:
    """Gives a receipt's key and, apart from it, the key to the receipt's contents."""

    def __init__(self, *parts: object) -> None:
        source = json.dumps(parts)
        self.key = salted_hmac("receipt", source, algorithm="sha256").hexdigest()
        secret = salted_hmac("seal", source, algorithm="sha256").digest()
        self._cipher = Fernet(base64.urlsafe_b64encode(secret))

    def seal(self, values: dict[str, Any]) -> str:
        return self._cipher.encrypt(json.dumps(values).encode()).decode()

    def open(self, receipt: Receipt | None) -> dict[str, Any]:
        if receipt is None or not receipt.sealed or _age(receipt) > READABLE:
            return {}
        return dict(json.loads(self._cipher.decrypt(receipt.sealed)))


def _age(receipt: Receipt) -> timedelta:
    return timezone.now() - (receipt.finished_at or receipt.created_at)


def show_once(request: HttpRequest, path: str, **values: Any) -> HttpResponse:
    """Redirect to the page at `path`, whose view gets the values from `shown_once`."""
    handle = secrets.token_urlsafe(16)
    identity = _Identity(handle, path, request.session.session_key)
    Receipt.objects.create(key=identity.key, sealed=identity.seal(values))
    return redirect(f"{path}?shown={handle}")


def shown_once(request: HttpRequest) -> dict[str, Any]:
    """Empty in another session, and after half an hour. The view must be `never_cache`."""
    if not (handle := request.GET.get("shown")):
        return {}
    identity = _Identity(handle, request.path, request.session.session_key)
    values = identity.open(Receipt.objects.filter(key=identity.key).first())
    if not values and request.method == "GET":
        messages.info(
            request, _("The link or token is no longer shown. If you lack it, make a new one.")
        )
    return values


def forget_old_receipts() -> None:
    now = timezone.now()
    Receipt.objects.filter(created_at__lt=now - REMEMBERED).delete()
    Receipt.objects.filter(created_at__lt=now - READABLE).exclude(sealed="").update(sealed="")


class _Submission:
    def __init__(self, request: HttpRequest, token: str) -> None:
        files = [
            (name, file.name, _digest(file)) for name, own in request.FILES.lists() for file in own
        ]
        self.identity = _Identity(request.get_full_path(), list(request.POST.lists()), files)
        self._request, self._page, self._wrote = request, _Identity(token).key, False
        self._watching = ExitStack()

    def claim(self) -> bool:
        """Whether this request is the one to act. The receipt's unique key decides."""
        while True:
            self.receipt, is_first = Receipt.objects.get_or_create(
                key=self.identity.key, defaults={"page": self._page}
            )
            if is_first:
                was_refused.set(False)
                self._watching.enter_context(connection.execute_wrapper(self._note_writes))
                return True
            if self.receipt.finished_at or _age(self.receipt).total_seconds() > WAIT_SECONDS:
                return False
            time.sleep(0.05)

    def _note_writes(self, execute: Callable[..., Any], sql: str, *rest: Any) -> Any:
        self._wrote |= sql.lstrip().startswith(("INSERT", "UPDATE", "DELETE", "WITH"))
        return execute(sql, *rest)

    def _was_refused(self, response: HttpResponseBase) -> bool:
        # Django has no public list of the messages that this request added.
        added = getattr(messages.get_messages(self._request), "_queued_messages", ())
        has_error = any(message.level == messages.ERROR for message in added)
        return response.status_code >= 400 or has_error or was_refused.get()

    def finish(self, response: HttpResponseBase) -> None:
        self._watching.close()
        own = Receipt.objects.filter(pk=self.receipt.pk)
        is_done = self._wrote and not self._was_refused(response)
        if not (is_done and isinstance(response, HttpResponse)):
            own.delete()
            return
        before = self._request.COOKIES
        after = before | {name: cookie.value for name, cookie in response.cookies.items()}
        answer = {
            "status": response.status_code,
            "headers": dict(response.headers),
            "content": response.content.decode("latin-1"),
            "cookies": [cookie.OutputString() for cookie in response.cookies.values()],
            "browsers": [_browser(before), _browser(after)],
        }
        if "Location" not in response.headers:
            answer["rights"] = _rights(self._request.user)
        own.update(finished_at=timezone.now(), sealed=self.identity.seal(answer))
        # Whoever sends A, goes back, sends B, goes back and sends A again wants A.
        Receipt.objects.filter(page=self._page, finished_at__lt=self.receipt.created_at).delete()

    def answer_repeat(self) -> HttpResponse:
        request = self._request
        if self.receipt.finished_at is None:
            return render(request, "ui/under_way.html", {"back": page_before(request)}, status=409)
        answer = self.identity.open(self.receipt)
        # Another browser must not get the cookies: a foreign page could sign its visitors in.
        is_known = _browser(request.COOKIES) in answer.get("browsers", ())
        # No view checks who reads a page that is sent again, as one does after a redirect.
        if "rights" in answer and answer["rights"] != _rights(request.user):
            is_known = False
        onward = answer["headers"].get("Location") if is_known else page_before(request) or "/"
        response = HttpResponseRedirect(onward) if onward else HttpResponse()
        if is_known:
            response.status_code = answer["status"]
            response.content = answer["content"].encode("latin-1")
            for name, value in answer["headers"].items():
                response[name] = value
            for cookie in answer["cookies"]:
                response.cookies.load(cookie)
        shows_messages = onward and not ANNOTATORS_ADDRESS.match(onward)
        if shows_messages and (not is_known or _age(self.receipt) > DOUBLE_CLICK):
            notice = _(
                "You had sent this form already, so it was not carried out again. "
                "To do the same once more, reload the form first."
            )
            messages.info(request, notice)
        add_never_cache_headers(response)
        return response


def _digest(file: Any) -> str:
    digest = hashlib.sha256()
    for chunk in file.chunks():
        digest.update(chunk)
    file.seek(0)
    return digest.hexdigest()


def _browser(cookies: dict[str, str]) -> list[str]:
    return [cookies.get(n, "") for n in (settings.SESSION_COOKIE_NAME, settings.CSRF_COOKIE_NAME)]


def _rights(user: Any) -> str:
    if not user.is_authenticated:
        return ""
    roles = user.memberships.order_by("id").values_list(
        "project", "project__deleted_at", "role", "contributes"
    )
    return fingerprint([user.pk, user.is_superuser, list(roles)])


class ReceiptMiddleware:
    """Stands before sessions and CSRF.

    So it stores the cookies that they set, and it knows the second click on “Sign in”, whose
    token the first click has made invalid.
    """

    def __init__(self, respond: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self._respond = respond

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        response = self._respond(request)
        if submission := getattr(request, "submission", None):
            try:
                submission.finish(response)
            except DatabaseError:
                # The response still tells the truth, and an unfinished receipt allows no repeat.
                logger.exception("A form's receipt could not be finished.")
        return response

    def process_view(self, request: Any, view: object, *_: object) -> HttpResponseBase | None:
        # Annotators' pages and the API are exempt. An answer has a submission key of its own.
        if request.method != "POST" or getattr(view, "csrf_exempt", False):
            return None
        if not (token := request.POST.get("csrfmiddlewaretoken")):
            return None
        submission = _Submission(request, token)
        if not submission.claim():
            return submission.answer_repeat()
        request.submission = submission
        return None
