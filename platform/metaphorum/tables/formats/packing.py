"""Unpacking gzip, and refusing files that are too large, packed or not."""

import gzip
import zlib
from typing import IO

from metaphorum.errors import InputError
from metaphorum.tables import limits
from metaphorum.wording import gettext

GZIP_MAGIC = b"\x1f\x8b"


def check_unpacked(name: str, *, packed: int, unpacked: int) -> None:
    if unpacked > limits.UNPACKED_BYTES:
        raise InputError(
            gettext(
                "{name} unpacks to more than the limit of {limit:,} MB. Split it into several "
                "files.",
                name=name,
                limit=limits.UNPACKED_BYTES // limits.MEGABYTE,
            )
        )
    if unpacked > max(limits.ANY_RATIO_BELOW_BYTES, limits.PACKING_RATIO * packed):
        raise InputError(
            gettext(
                "{name} unpacks to more than the limit of {limit} times its size. If it is a "
                "real table, save it as CSV without compression.",
                name=name,
                limit=limits.PACKING_RATIO,
            )
        )


def gunzip(packed: IO[bytes], target: IO[bytes], name: str) -> None:
    # The trailer states the size, modulo 4 GB. It may lie, so it can only refuse a file early.
    size = packed.seek(0, 2)
    packed.seek(max(size - 4, 0))
    stated = int.from_bytes(packed.read(4), "little")
    packed.seek(0)
    try:
        with gzip.GzipFile(fileobj=packed, mode="rb") as unpacking:
            while block := unpacking.read(limits.MEGABYTE):
                target.write(block)
                check_unpacked(name, packed=packed.tell(), unpacked=target.tell())
                if target.tell() > limits.ANY_RATIO_BELOW_BYTES:
                    check_unpacked(name, packed=size, unpacked=stated)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(
            gettext(
                "{name} is a damaged or cut-off gzip file ({error}). Copy or compress it again.",
                name=name,
                error=error,
            )
        ) from error
    target.seek(0)
