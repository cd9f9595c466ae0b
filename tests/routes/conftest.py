import os
import re
import shutil
import socket
from contextlib import contextmanager

import pytest
from django.db import transaction
from django.test import override_settings

from metaphorum.projects.tokens import create_api_token
from tests.routes.site import build_site
from tests.routes.table import known_routes

MARK = " <u data-unescaped>"
_VISITORS = ("stranger", "manager", "administrator", "researcher", "annotator")


@pytest.fixture
def populated_site(db, settings, tmp_path):
    """For looking at pages; it works with `browser_page` and `sign_in`."""
    settings.MEDIA_ROOT = tmp_path / "files"
    return build_site()


@pytest.fixture
def pages(populated_site, browser_page, sign_in):
    """Opens each page in turn in Chromium, and yields its address. PAGES is a regex to keep."""

    browser_page.context.set_default_timeout(300_000)  # Machines are shared.

    def opened():
        for who, url in _page_addresses(populated_site):
            if not re.search(os.environ.get("PAGES", ""), url):
                continue
            user = populated_site.users.get(who)
            browser_page.context.clear_cookies()
            if user:
                sign_in(user)
            headers = browser_page.request.get(url).headers
            is_download = "attachment" in headers.get("content-disposition", "")
            if "text/html" in headers.get("content-type", "") and not is_download:
                browser_page.goto(url)
                yield url

    return opened


def _page_addresses(site):
    found = {}
    for route in known_routes():
        readers = route.allowed.get("get", ())
        if readers and not (route.is_api or route.redirects):
            who = next(who for who in _VISITORS if who in readers)
            found[who, route.url(site)] = None
    return [
        *found,
        ("annotator", "/p/study/rounds/"),
        ("outsider", "/p/elsewhere/rounds/"),
        ("outsider", "/p/elsewhere/datasets/"),
        ("researcher", "/p/study/audit/?refused"),
        ("stranger", "/no-such-page/"),
        ("stranger", "/sign-in/spent/"),
        ("stranger", "/w/wrong/"),
    ]


@pytest.fixture(scope="module")
def marked_site(django_db_setup, django_db_blocker, tmp_path_factory):
    """Built once for a module. `with site.undoing():` takes back what a request did."""
    files, copy = tmp_path_factory.mktemp("files"), tmp_path_factory.mktemp("copy")

    @contextmanager
    def undoing():
        with transaction.atomic():
            yield
            transaction.set_rollback(True)
        if not all(path.exists() for path in stored):
            shutil.copytree(copy, files, dirs_exist_ok=True)

    with django_db_blocker.unblock(), override_settings(MEDIA_ROOT=files), transaction.atomic():
        site = build_site(MARK)
        site.undoing = undoing
        site.bearers = {"link holder": site.values["token"]} | {
            name: create_api_token(user=user, label="tests")[1] for name, user in site.users.items()
        }
        stored = list(files.rglob("*"))
        shutil.copytree(files, copy, dirs_exist_ok=True)
        yield site
        transaction.set_rollback(True)


@pytest.fixture
def offline(monkeypatch):
    """No request may make the site call a marketplace, a model hub or anything else."""

    def refuse(*arguments, **_):
        pytest.fail(f"A view used the network: {arguments}")

    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setattr(socket.socket, "connect", refuse)
    monkeypatch.setattr(socket, "getaddrinfo", refuse)
