"""What every request passes through on a site that faces the internet."""

import logging
import time
from collections.abc import Callable
from typing import Any

from django.contrib.auth.middleware import AuthenticationMiddleware
from django.contrib.auth.models import AnonymousUser
from django.contrib.messages.middleware import MessageMiddleware
from django.contrib.sessions.middleware import SessionMiddleware
from django.db import Error
from django.http import HttpRequest, HttpResponseBase, JsonResponse
from django.shortcuts import render
from django.template.defaultfilters import filesizeformat
from django.utils.deprecation import MiddlewareMixin
from django.utils.translation import gettext as _

from metaphorum.operations.disk import is_full_disk, probe_for_room
from metaphorum.projects.attempts import Limit, address_of
from metaphorum.ui.error_pages import annotators_error
from metaphorum.ui.receipts import ReceiptMiddleware

logger = logging.getLogger("metaphorum.requests")

Handler = Callable[[HttpRequest], HttpResponseBase]

_POLICY = {
    "default-src": "'none'",
    "script-src": "'self'",
    "style-src": "'self'",
    "font-src": "'self'",
    "img-src": "'self' data:",
    "connect-src": "'self'",
    "form-action": "'self'",
    "base-uri": "'none'",
    "frame-ancestors": "'none'",
}
_ANY_BODY_BYTES, _JSON_BYTES = 2 << 20, 50 << 20
# Above every kind of file's own limit, whose message is the more helpful.
_UPLOAD_BYTES = 9 << 30
_NOBODY = AnonymousUser()
WRONG_SECRETS = Limit("wrong-secrets", allowed=100, seconds=600)


def health_check(respond: Handler) -> Handler:
    """Comes first, because a probe sends neither the site's host name nor HTTPS."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        if request.path != "/healthz":
            return respond(request)
        try:
            probe_for_room()
        except (Error, OSError) as error:
            status = "the disk is full" if is_full_disk(error) else "the database cannot be used"
            return JsonResponse({"status": status}, status=503)
        return JsonResponse({"status": "ok"})

    return middleware


def request_log(respond: Handler) -> Handler:
    """No address and no query string: marketplaces put their workers' IDs there."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        started = time.perf_counter()
        response = respond(request)
        if logger.isEnabledFor(logging.INFO):
            path, status = request.get_full_path().partition("?")[0], response.status_code
            milliseconds = round(1000 * (time.perf_counter() - started), 1)
            fields = {"method": request.method, "path": path, "status": status, "ms": milliseconds}
            logger.info("%s %s %s", request.method, path, status, extra={"fields": fields})
        return response

    return middleware


def content_security_policy(respond: Handler) -> Handler:
    """A view replaces single directives by setting `response.csp`."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        response = respond(request)
        policy = {**_POLICY, **getattr(response, "csp", {})}
        header = "; ".join(f"{directive} {sources}" for directive, sources in policy.items())
        response.headers.setdefault("Content-Security-Policy", header)
        return response

    return middleware


class _NotForPersonalLinks(MiddlewareMixin):
    """Their pages have no session, account or messages, whatever cookies the browser holds."""

    def __call__(self, request: HttpRequest) -> Any:
        if not request.path_info.startswith("/w/"):
            return super().__call__(request)
        request.user = _NOBODY
        return self.get_response(request)


class Sessions(_NotForPersonalLinks, SessionMiddleware):
    pass


class Authentication(_NotForPersonalLinks, AuthenticationMiddleware):
    pass


class Messages(_NotForPersonalLinks, MessageMiddleware):
    pass


def limit_requests(respond: Handler) -> Handler:
    """Refuse, unread, what would fill the memory or the disk, or what PostgreSQL cannot hold."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        if "\0" in request.path or "%00" in request.META.get("QUERY_STRING", ""):
            return _refusal(request, _("An address cannot hold a NUL character."), 400)
        length = request.META.get("CONTENT_LENGTH") or ""
        size = int(length) if length.isdecimal() else 0
        if size > _ANY_BODY_BYTES and size > (most := _largest_body(request)):
            cause = _("The request is over the limit of %(size)s.") % {"size": filesizeformat(most)}
            return _refusal(request, cause, 413)
        return respond(request)

    return middleware


def _largest_body(request: HttpRequest) -> int:
    """Django stores a form's files before any view has asked who sent them. The API asks first."""
    is_api = request.path.startswith("/api/")
    if request.path.startswith("/api/v1/work/") or not (is_api or request.user.is_authenticated):
        return _ANY_BODY_BYTES
    return _UPLOAD_BYTES if request.content_type == "multipart/form-data" else _JSON_BYTES


def _refusal(request: HttpRequest, cause: str, status: int) -> HttpResponseBase:
    if request.path.startswith("/api/"):
        return JsonResponse({"detail": cause}, status=status)
    page = annotators_error(request, status)
    return page or render(request, "400.html", {"cause": cause}, status=status)


class FullDiskMiddleware(MiddlewareMixin):
    """An annotator's page keeps the answer and sends it again after any status from 500 up."""

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponseBase | None:
        return _full_disk_refusal(request, error)


class ReceiptsOnDiskMiddleware(ReceiptMiddleware):
    """A receipt is stored before the view runs, where `FullDiskMiddleware` sees no error."""

    def process_view(
        self, request: HttpRequest, view: object, *_: object
    ) -> HttpResponseBase | None:
        try:
            return super().process_view(request, view)
        except Error as error:
            if (refusal := _full_disk_refusal(request, error)) is None:
                raise
            return refusal


def _full_disk_refusal(request: HttpRequest, error: Exception) -> HttpResponseBase | None:
    if not is_full_disk(error):
        return None
    logger.error("The disk is full, so %s was not stored. Make room.", request.method)
    cause = _("The site's disk is full, so this was not stored. Tell its operator, then try again.")
    return _refusal(request, cause, 503)


def limit_guessing(respond: Handler) -> Handler:
    """Turn away an address that keeps trying wrong links or tokens.

    A right one works even then: secrets have 128 bits, so locking out a guesser's neighbours
    would protect nothing.
    """

    def middleware(request: HttpRequest) -> HttpResponseBase:
        response = respond(request)
        wrong_token = response.status_code == 401 and "Authorization" in request.headers
        route = request.resolver_match
        wrong_link = (
            response.status_code == 404 and route and {"token", "secret"} & route.kwargs.keys()
        )
        if not (wrong_token or wrong_link):
            return response
        address = address_of(request)
        if not WRONG_SECRETS.reached(address):
            WRONG_SECRETS.count(address)
            return response
        if wrong_token:
            response = JsonResponse({"detail": "Too many wrong tokens."}, status=429)
        else:
            page = annotators_error(request, 429)
            response = page or render(request, "operations/too_many.html", status=429)
        response["Retry-After"] = WRONG_SECRETS.seconds
        return response

    return middleware
