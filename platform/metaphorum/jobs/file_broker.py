"""A Kombu transport that keeps each message in a file.

Kombu's own needs pywin32 on Windows, and lets a worker take a file that is still being written.
"""

import time
import uuid
from pathlib import Path
from queue import Empty
from typing import Any

from kombu.transport import virtual
from kombu.utils.json import dumps, loads


class _Channel(virtual.Channel):  # type: ignore[misc]
    @property
    def _folder(self) -> Path:
        return Path(self.connection.client.transport_options["folder"])

    def _messages(self, queue: str) -> list[Path]:
        return sorted(self._folder.glob(f"*.{queue}.msg"))

    def _put(self, queue: str, message: Any, **_: Any) -> None:
        draft = self._folder / f"{time.time_ns()}_{uuid.uuid4().hex}.{queue}.draft"
        try:
            draft.write_text(dumps(message), encoding="utf-8")
            draft.rename(draft.with_suffix(".msg"))
        finally:
            draft.unlink(missing_ok=True)

    def _get(self, queue: str, timeout: float | None = None) -> Any:
        for path in self._messages(queue):
            try:
                content = path.read_bytes()
                path.unlink()  # Of several workers, one succeeds.
                return loads(content)
            except (OSError, ValueError):  # If a power cut emptied it, the scheduler sends another.
                continue
        raise Empty

    def _purge(self, queue: str) -> int:
        messages = self._messages(queue)
        for path in messages:
            path.unlink(missing_ok=True)
        return len(messages)

    def _size(self, queue: str) -> int:
        return len(self._messages(queue))


class Transport(virtual.Transport):  # type: ignore[misc]
    Channel = _Channel
    driver_type = driver_name = "filesystem"
