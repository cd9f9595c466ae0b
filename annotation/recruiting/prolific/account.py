"""The researcher account, read from the environment."""

import os
from dataclasses import dataclass, field

from annotation.recruiting.remote import checked_endpoint, is_loopback, origin_of, require_variables

_ENDPOINT = "METAPHORUM_PROLIFIC_ENDPOINT"
_REQUIRED = tuple(f"METAPHORUM_PROLIFIC_{name}" for name in ("TOKEN", "WORKSPACE", "PROJECT"))
_LIVE = "https://api.prolific.com/api/v1"


@dataclass(frozen=True)
class Account:
    endpoint: str
    token: str = field(repr=False)
    workspace: str
    project: str

    @classmethod
    def from_environment(cls) -> "Account":
        require_variables("Prolific", _REQUIRED)
        endpoint = checked_endpoint(os.getenv(_ENDPOINT) or _LIVE, _ENDPOINT)
        return cls(endpoint, *(os.environ[name].strip() for name in _REQUIRED))

    @property
    def simulated(self) -> bool:
        return is_loopback(self.endpoint)


def completion_url(endpoint: str, code: str) -> str:
    site = "https://app.prolific.com" if endpoint == _LIVE else origin_of(endpoint)
    return f"{site}/submissions/complete?cc={code}"
