"""No page advises an option of a command, or shows a path of the validator's."""

import re

import pytest
from django.test import Client
from django.utils.html import strip_tags

from tests.routes.table import known_routes

_ADVICE = re.compile(r"(?<![A-Za-z0-9-])--[a-z][a-z-]+|\w+\.\w+\.\d+: |(?:Input|String) should")
# Styles, and what is meant for whoever runs the server.
_EXEMPT = re.compile(r"<style.*?</style>|<code>metaphorum worker .*?</code>", re.DOTALL)


@pytest.mark.django_db
@pytest.mark.usefixtures("offline")
def test_a_managers_pages_advise_only_what_can_be_done_in_pages(marked_site):
    client, found, seen = Client(), {}, 0
    client.force_login(marked_site.users["manager"])
    for route in known_routes():
        if route.is_api or "manager" not in route.allowed.get("get", ()):
            continue
        with marked_site.undoing():
            response = client.get(route.url(marked_site))
            body = response.getvalue()
        is_download = "Content-Disposition" in response.headers
        if response.headers.get("Content-Type", "").startswith("text/html") and not is_download:
            seen += 1
            if advice := _ADVICE.findall(strip_tags(_EXEMPT.sub("", body.decode()))):
                found[route.url(marked_site)] = advice
    assert seen > 50
    assert not found
