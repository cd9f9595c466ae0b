import httpx
import pytest
from django.core.handlers.wsgi import WSGIHandler
from django.core.signals import request_finished, request_started
from django.db import close_old_connections

import metaphorum
from metaphorum.projects.tokens import create_api_token


@pytest.fixture
def connect(db, settings, tmp_path):
    """A user's client, whose requests reach the site in this process."""
    settings.MEDIA_ROOT = tmp_path / "files"

    def as_user(user, **options):
        token = create_api_token(user=user, label="Notebook")[1]
        options.setdefault("transport", httpx.WSGITransport(WSGIHandler()))
        return metaphorum.Client("http://testserver/", token, **options)

    # As Django's test client does, or the first request would end the test's transaction.
    for signal in (request_started, request_finished):
        signal.disconnect(close_old_connections)
    yield as_user
    for signal in (request_started, request_finished):
        signal.connect(close_old_connections)
