"""Log formats. Both mask secrets last, so that tracebacks and libraries' lines are covered too."""

import json
import logging
import re
from datetime import UTC, datetime

from metaphorum.chat.endpoints import mask_keys

_SECRETS = re.compile(
    r"""
      (?<=/w/)[^/\s]+ | (?<=/sign-in/)[^/\s]+    # a personal link, even a mistyped one
    | (?<=/shared/)[0-9a-f]{16,}                 # a link to results, likewise
    | (?<![0-9a-f])[0-9a-f]{32}(?![0-9a-f])      # any other secret of ours
    | (?<=://)[^/\s:@]*:[^/\s]*(?=@)             # the password in a database's or broker's URL
    | (?<=\S\?)[^\s'"=]+=[^\s'"]*                # a query, where marketplaces put workers' IDs
    """,
    re.VERBOSE,
)


def mask_secrets(text: str) -> str:
    return _SECRETS.sub("***", mask_keys(text))


class TextFormatter(logging.Formatter):
    def __init__(self) -> None:
        super().__init__("%(asctime)s %(levelname)s %(name)s: %(message)s")

    def format(self, record: logging.LogRecord) -> str:
        return mask_secrets(super().format(record))


class JsonFormatter(logging.Formatter):
    """One object a line. `extra={"fields": {...}}` adds keys to it."""

    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "pid": record.process,
            "message": record.getMessage(),
            **getattr(record, "fields", {}),
        }
        if record.exc_info:
            entry["exception"] = self.formatException(record.exc_info)
        masked = {k: mask_secrets(v) if isinstance(v, str) else v for k, v in entry.items()}
        return json.dumps(masked, default=str)
