import os
import threading
from wsgiref.simple_server import WSGIRequestHandler, make_server

import pytest
from botocore.retries.standard import ExponentialBackoff
from django.core.handlers.wsgi import WSGIHandler

from annotation.recruiting.campaigns import draft_campaign, publish_campaign, quote_campaign
from annotation.recruiting.ledger import set_budget
from tests.recruiting.simulators.mturk import MTurk
from tests.recruiting.simulators.prolific import Prolific
from tests.recruiting.working import synced


@pytest.fixture(autouse=True)
def no_real_accounts(monkeypatch):
    """A developer's own credentials must never be used by a test."""
    for name in list(os.environ):
        if name.startswith(("METAPHORUM_MTURK_", "METAPHORUM_PROLIFIC_", "AWS_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("no_proxy", "localhost,127.0.0.1")


def _serve(simulator, monkeypatch):
    monkeypatch.setenv("METAPHORUM_PAYING_PROJECTS", "study")
    with simulator:
        for name, value in simulator.environment.items():
            monkeypatch.setenv(name, value)
        yield simulator


@pytest.fixture
def mturk(monkeypatch, no_real_accounts):
    monkeypatch.setattr(ExponentialBackoff, "delay_amount", lambda *_: 0)
    yield from _serve(MTurk(), monkeypatch)


@pytest.fixture
def prolific(monkeypatch, no_real_accounts):
    yield from _serve(Prolific(), monkeypatch)


@pytest.fixture(scope="session")
def address_check_server():
    """The site on loopback, for the one request that it makes to itself, which needs no data."""

    class Quiet(WSGIRequestHandler):
        def log_message(self, *_):
            pass

    with make_server("127.0.0.1", 0, WSGIHandler(), handler_class=Quiet) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture
def publish(settings, address_check_server):
    """Drafts a campaign, agrees to its quote, and syncs once."""
    settings.BASE_URL = address_check_server

    def published(round, channel, purpose="rating", *, budget="500", sync=True, **given):
        if budget is not None:
            set_budget(round=round, limit=budget)
        campaign = draft_campaign(round=round, channel=channel, purpose=purpose, settings=given)
        publish_campaign(campaign=campaign, confirmed_total=quote_campaign(campaign).total)
        return synced(campaign) if sync else campaign

    return published
