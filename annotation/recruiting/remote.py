"""What the marketplaces' clients have in common: their failures and their account of work."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from enum import StrEnum
from ipaddress import ip_address
from urllib.parse import urlsplit

from django.utils.translation import gettext as _

from metaphorum.errors import InputError


class MarketplaceError(InputError):
    """A call failed. The message is safe to show: it holds no credentials."""


class RefusedError(MarketplaceError):
    """The marketplace did not act on this request."""


class UnansweredError(MarketplaceError):
    """No usable reply came, so the marketplace may or may not have acted."""


class Status(StrEnum):
    WORKING = "working"
    SUBMITTED = "submitted"
    APPROVED = "approved"
    REJECTED = "rejected"
    RETURNED = "returned"
    TIMED_OUT = "timed_out"


@dataclass(frozen=True)
class RemoteSubmission:
    """The marketplace's own record of who took a place, and what they handed in."""

    id: str
    worker: str
    status: Status
    receipt: str = ""
    bonuses: tuple[Decimal, ...] = ()
    asked_to_return: bool = False


def origin_of(url: str) -> str:
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc}"


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def require_variables(service: str, names: Iterable[str]) -> None:
    if missing := [name for name in names if not os.getenv(name)]:
        raise InputError(
            _("%(service)s is not set up. Set %(names)s in the site's environment.")
            % {"service": service, "names": ", ".join(missing)}
        )


def checked_endpoint(url: str, variable: str) -> str:
    """Credentials travel to this address and it is shown to managers, so be strict about it."""
    parts = urlsplit(url)
    encrypted = parts.scheme == "https" or (parts.scheme == "http" and is_loopback(url))
    if not encrypted or not parts.hostname or "@" in parts.netloc:
        raise InputError(
            f"{variable} must be an https:// address with no user name or password in it. "
            "Only a simulator on this machine may use http://."
        )
    return url.rstrip("/")


def without_secrets(text: str, *secrets: str) -> str:
    """Services quote a bad credential back in their error messages."""
    for secret in filter(None, secrets):
        text = text.replace(secret, "[hidden]")
    return text
