"""Where notices go, checked when the site starts. No message repeats a value, as it is secret."""

import base64
from email.utils import parseaddr
from typing import Any
from urllib.parse import SplitResult, unquote, urlsplit

from metaphorum.errors import InputError

_SMTP_PORTS = {"smtp": 25, "smtp+tls": 587, "smtp+ssl": 465}
_LOOPBACK = ("127.0.0.1", "localhost", "::1")
_SHORTEST_KEY = 24


def mail_server(url: str, sender: str) -> dict[str, Any]:
    """The arguments of Django's SMTP backend, or none."""
    if not url:
        return {}
    parts = _split(url)
    # A password's "/", "?" or "#" ends the host early, and the user's name would be taken for it.
    if parts is None or parts.scheme not in _SMTP_PORTS or url.count("@") > parts.netloc.count("@"):
        raise InputError(
            "METAPHORUM_SMTP_URL has the form smtp+tls://USER:PASSWORD@HOST:587. "
            "Use smtp+ssl for port 465, and smtp for a relay that needs no password. "
            "In a password, write / ? # % as %2F %3F %23 %25."
        )
    if parts.password and parts.scheme == "smtp" and parts.hostname not in _LOOPBACK:
        raise InputError("METAPHORUM_SMTP_URL would send its password in the clear. Use smtp+tls.")
    username, password = unquote(parts.username or ""), unquote(parts.password or "")
    if not (username + password).isascii():
        raise InputError("METAPHORUM_SMTP_URL needs a user name and a password in ASCII.")
    if "@" not in parseaddr(sender)[1] or not sender.isprintable():
        raise InputError("Set METAPHORUM_EMAIL_FROM to the address that notices come from.")
    return {
        "host": parts.hostname,
        "port": parts.port or _SMTP_PORTS[parts.scheme],
        "username": username,
        "password": password,
        "use_tls": parts.scheme == "smtp+tls",
        "use_ssl": parts.scheme == "smtp+ssl",
    }


def webhook_key(url: str, secret: str) -> bytes:
    if not url:
        return b""
    parts = _split(url)
    if parts is None or parts.scheme not in ("http", "https"):
        raise InputError("METAPHORUM_WEBHOOK_URL has the form https://HOST/PATH.")
    try:
        key = base64.b64decode(secret.removeprefix("whsec_"), validate=True)
    except ValueError:
        key = b""
    if len(key) < _SHORTEST_KEY:
        raise InputError(
            f"METAPHORUM_WEBHOOK_SECRET needs at least {_SHORTEST_KEY} random bytes in base64. "
            "Make it with: echo whsec_$(openssl rand -base64 32)"
        )
    return key


def _split(url: str) -> SplitResult | None:
    try:
        parts = urlsplit(url)
        return parts if parts.hostname and parts.port != 0 and url.isprintable() else None
    except ValueError:
        return None
