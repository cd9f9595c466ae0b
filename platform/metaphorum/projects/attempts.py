"""Limits on failed attempts. Successes never count, so a classroom can share one address."""

import ipaddress
from dataclasses import dataclass
from datetime import timedelta

from django.conf import settings
from django.http import HttpRequest
from django.utils import timezone
from django.utils.crypto import salted_hmac

from metaphorum import sql
from metaphorum.projects.models import Attempt


@dataclass(frozen=True)
class Limit:
    name: str
    allowed: int
    seconds: int

    def reached(self, key: str) -> bool:
        query = 'SELECT COUNT(*) FROM projects_attempt WHERE "key" = %s AND expires_at > %s'
        (recent,) = sql.first(query, self._stored(key), sql.stamp(timezone.now()))
        return int(recent) >= self.allowed

    def count(self, key: str) -> None:
        expires_at = timezone.now() + timedelta(seconds=self.seconds)
        sql.insert(Attempt(key=self._stored(key), expires_at=expires_at))

    def _stored(self, key: str) -> str:
        # An address is personal data, and a mistyped user name is often a password.
        return salted_hmac(self.name, key, algorithm="sha256").hexdigest()


def address_of(request: HttpRequest) -> str:
    """The client as our own proxies saw it; whatever comes before that is the client's claim."""
    forwarded = request.headers.get("X-Forwarded-For", "")
    hops = [*filter(None, map(str.strip, forwarded.split(","))), request.META["REMOTE_ADDR"]]
    client: str = hops[max(0, len(hops) - 1 - settings.PROXIES)]
    try:
        address = ipaddress.IPv6Address(client)
    except ValueError:
        return client
    # One IPv6 subscriber has a whole /64 to choose from.
    return str(address.ipv4_mapped or ipaddress.IPv6Network((int(address), 64), strict=False))
