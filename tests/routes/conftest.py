import shutil
import socket
from contextlib import contextmanager

import pytest
from django.db import transaction
from django.test import override_settings

from metaphorum.projects.tokens import create_api_token
from tests.routes.site import build_site

MARK = " <u data-unescaped>"


@pytest.fixture
def populated_site(db, settings, tmp_path):
    """For looking at pages; it works with `browser_page` and `sign_in`."""
    settings.MEDIA_ROOT = tmp_path / "files"
    return build_site()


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
