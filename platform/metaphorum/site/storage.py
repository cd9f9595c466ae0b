"""Stored files on a local disk."""

import os
import sys
from typing import Any

from django.core.files import File
from django.core.files.storage import FileSystemStorage


class LocalStorage(FileSystemStorage):
    """A file can be deleted while a download or a backup reads it, on Windows too."""

    def _open(self, name: str, mode: str = "rb") -> "File[Any]":
        opener = _open_deletable if mode == "rb" else None
        return File(open(self.path(name), mode, opener=opener))


def _open_deletable(path: str, flags: int) -> int:
    if sys.platform == "win32":
        import _winapi
        import msvcrt

        share_read_write_delete = 7
        handle = _winapi.CreateFile(
            path, _winapi.GENERIC_READ, share_read_write_delete, 0, _winapi.OPEN_EXISTING, 0, 0
        )
        return msvcrt.open_osfhandle(handle, flags)
    else:  # noqa: RET505 (mypy skips only a branch)
        return os.open(path, flags)
