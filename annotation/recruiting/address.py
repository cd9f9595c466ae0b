"""Checking that workers will reach this very site, before anything is published."""

import httpx
from django.conf import settings
from django.urls import reverse
from django.utils.crypto import salted_hmac
from django.utils.translation import gettext as _

from annotation.recruiting.remote import is_loopback
from metaphorum.errors import InputError
from metaphorum.projects.credentials import new_secret


def proof_for(challenge: str) -> str:
    return salted_hmac("recruiting.address", challenge, algorithm="sha256").hexdigest()


def check_public_address(*, may_be_local: bool) -> None:
    """`may_be_local`: no real marketplace will send anyone to the address."""
    url, challenge = settings.BASE_URL, new_secret()
    if not (may_be_local if is_loopback(url) else url.startswith("https://")):
        raise InputError(
            _(
                "Workers cannot use %(url)s. Serve this site at a public https:// address, "
                "and set METAPHORUM_BASE_URL to it."
            )
            % {"url": url}
        )
    try:
        reply = httpx.get(url + reverse("recruiting:proof", args=[challenge]), timeout=10)
    except httpx.HTTPError as error:
        raise InputError(
            _("%(url)s does not answer (%(cause)s). Check the server and METAPHORUM_BASE_URL.")
            % {"url": url, "cause": error}
        ) from None
    if reply.text != proof_for(challenge):
        raise InputError(
            _(
                "%(url)s answers with status %(status)d, but not as this site. "
                "Check METAPHORUM_BASE_URL, and that no sign-in page or redirect stands before it."
            )
            % {"url": url, "status": reply.status_code}
        )
