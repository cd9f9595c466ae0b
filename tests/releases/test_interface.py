"""A program written against docs/interface.md keeps working."""

import json

import pytest

from tests.releases.signatures import RECORD, breaks, parameters_of, public_signatures


def test_every_public_name_takes_the_calls_that_it_took(monkeypatch):
    monkeypatch.chdir(RECORD.parents[2])
    recorded, now = json.loads(RECORD.read_text()), public_signatures()
    assert len(now) > 20 and now.keys() == recorded.keys()
    assert {name: found for name in now if (found := breaks(recorded[name], now[name]))} == {}


@pytest.mark.parametrize(
    ("changed", "broken"),
    [
        (lambda a, b=1, new=0, *, c=2, more=3: None, []),
        (lambda a=0, b=1, c=2: None, []),
        (lambda x, b=1, *, c=2: None, ["a", "x"]),
        (lambda a, new=0, b=1, *, c=2: None, ["b"]),
        (lambda a, *, b=1, c=2: None, ["b"]),
        (lambda a, b=5, *, c=2: None, ["b"]),
        (lambda a, b=1, *, c, new: None, ["c", "new"]),
    ],
)
def test_a_break_is_told_from_an_addition(changed, broken):
    assert breaks(parameters_of(lambda a, b=1, *, c=2: None), parameters_of(changed)) == broken
