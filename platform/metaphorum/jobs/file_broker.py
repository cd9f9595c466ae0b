"""Kombu's filesystem transport, without its two races."""

import json
from queue import Empty
from typing import Any

from kombu.transport import filesystem


class _Channel(filesystem.Channel):  # type: ignore[misc]
    # Fanout keeps a table of bindings in a file that a crash can leave empty. Nothing needs it.
    supports_fanout = False

    def _get(self, queue: str) -> Any:
        try:
            return super()._get(queue)
        except json.JSONDecodeError:
            # Taken while still being written. The scheduler sends the job again.
            raise Empty from None


class Transport(filesystem.Transport):  # type: ignore[misc]
    Channel = _Channel
