"""Telling that a disk is full: before a write, and from the error of one that failed."""

import errno
import sqlite3
import tempfile
from pathlib import Path

from django.db import connection

_PROBE_BYTES = 1 << 20
_POSTGRES_DISK_FULL = "53100"
_SQLITE_CANNOT_GROW = (
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR_SHMSIZE,
    sqlite3.SQLITE_IOERR_WRITE,
)


def probe_for_room() -> None:
    """Raises what a write would. A count of free bytes would miss a quota, or another machine."""
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            # The server must put these rows in a temporary file.
            cursor.execute(
                "SELECT count(*) FROM generate_series(1, CASE set_config('work_mem', '64kB', true)"
                " WHEN '64kB' THEN 5000 END)"
            )
            return
        cursor.execute("SELECT 1")
    with tempfile.TemporaryFile(dir=Path(connection.settings_dict["NAME"]).parent) as file:
        file.write(bytes(_PROBE_BYTES))


def is_full_disk(error: BaseException | None) -> bool:
    """Django and other libraries wrap the first error in their own."""
    if error is None:
        return False
    return (
        (isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG))
        or getattr(error, "sqlite_errorcode", 0) in _SQLITE_CANNOT_GROW
        or getattr(error, "sqlstate", "") == _POSTGRES_DISK_FULL
        or is_full_disk(error.__cause__ or error.__context__)
    )
