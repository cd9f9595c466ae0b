import os

import pytest
from botocore.retries.standard import ExponentialBackoff

from tests.recruiting.simulators.mturk import MTurk
from tests.recruiting.simulators.prolific import Prolific


@pytest.fixture(autouse=True)
def no_real_accounts(monkeypatch):
    """A developer's own credentials must never be used by a test."""
    for name in list(os.environ):
        if name.startswith(("METAPHORUM_MTURK_", "METAPHORUM_PROLIFIC_", "AWS_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("no_proxy", "localhost,127.0.0.1")


def _serve(simulator, monkeypatch):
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
