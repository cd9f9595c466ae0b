"""The requester account, read from the environment."""

import os
from dataclasses import dataclass, field

from annotation.recruiting.remote import checked_endpoint, is_loopback, origin_of, require_variables

_ENDPOINT = "METAPHORUM_MTURK_ENDPOINT"
_KEY_ID = "METAPHORUM_MTURK_ACCESS_KEY_ID"
_SECRET = "METAPHORUM_MTURK_SECRET_ACCESS_KEY"
_WORKER_SITE = "METAPHORUM_MTURK_WORKER_SITE"

_SANDBOX = "https://mturk-requester-sandbox.us-east-1.amazonaws.com"
# By API endpoint: where a finished HIT is posted, and the site that frames it.
_WORKER_SITES = {
    "https://mturk-requester.us-east-1.amazonaws.com": (
        "https://www.mturk.com",
        "https://worker.mturk.com",
    ),
    _SANDBOX: ("https://workersandbox.mturk.com",),
}


@dataclass(frozen=True)
class Account:
    endpoint: str
    key_id: str = field(repr=False)
    secret: str = field(repr=False)
    session_token: str = field(default="", repr=False)

    @classmethod
    def from_environment(cls) -> "Account":
        """AWS's own variables and profiles are ignored: keys meant for S3 must not buy HITs."""
        require_variables("MTurk", (_ENDPOINT, _KEY_ID, _SECRET))
        return cls(
            endpoint=checked_endpoint(os.environ[_ENDPOINT], _ENDPOINT),
            key_id=os.environ[_KEY_ID].strip(),
            secret=os.environ[_SECRET].strip(),
            session_token=os.getenv("METAPHORUM_MTURK_SESSION_TOKEN", "").strip(),
        )

    @property
    def simulated(self) -> bool:
        return self.endpoint == _SANDBOX or is_loopback(self.endpoint)


def worker_origins(endpoint: str) -> tuple[str, ...]:
    """The origins that may frame a HIT. The first is the only valid `turkSubmitTo`."""
    if site := os.getenv(_WORKER_SITE):
        return (origin_of(checked_endpoint(site, _WORKER_SITE)),)
    return _WORKER_SITES.get(endpoint, (origin_of(endpoint),))
