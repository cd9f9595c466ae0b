"""Bytes as lines of text."""

import codecs
import io
import re
from collections.abc import Iterator
from itertools import islice
from typing import IO

from metaphorum.errors import InputError
from metaphorum.tables import limits
from metaphorum.wording import gettext

_ENCODINGS = [
    "ascii",
    "utf-8",
    "utf-8-sig",
    "utf-16",
    "utf-16-le",
    "utf-16-be",
    "utf-32",
    "gb18030",
    "cp1252",
]
_NAMES = {"ascii": "UTF-8", "utf-8-sig": "UTF-8", "cp1252": "Windows-1252"}
_SAMPLE_BYTES = 100_000
_NOT_ASCII = re.compile(rb"[\x80-\xff]")


class Text:
    """A file's text, which can be read any number of times."""

    def __init__(self, stream: IO[bytes], name: str, encoding: str | None) -> None:
        self._stream = stream
        self._name = name
        self._codec = codecs.lookup(encoding or _detect(stream)).name
        self.encoding = _NAMES.get(self._codec, self._codec.upper())
        self.size = stream.seek(0, 2)

    def lines(self) -> Iterator[str]:
        """Lines with their own endings, and without a byte-order mark."""
        for number, line in enumerate(self._pieces(), 1):
            if len(line) >= limits.LINE_BYTES:
                raise InputError(
                    gettext(
                        "Line {number} of {file} is over the limit of {limit} MB. Put each row "
                        "on a line of its own.",
                        number=number,
                        file=self._name,
                        limit=limits.LINE_BYTES // limits.MEGABYTE,
                    )
                )
            yield line

    def start(self) -> str:
        return next((piece[:1000].lstrip() for piece in self._pieces() if piece.strip()), "")

    def whole(self) -> str:
        pieces = self._pieces()
        return "".join(iter(lambda: "".join(islice(pieces, 10_000)), ""))

    def _pieces(self) -> Iterator[str]:
        self._stream.seek(0)
        text = io.TextIOWrapper(self._stream, self._codec, newline="")
        try:
            piece = text.readline(limits.LINE_BYTES).removeprefix("\ufeff")
            while piece:
                yield piece
                piece = text.readline(limits.LINE_BYTES)
        except UnicodeError as error:
            raise InputError(
                gettext(
                    "{file} is not {encoding} text{place}. Name its encoding with --encoding "
                    "(such as utf-8, gb18030, utf-16 or windows-1252), or save it again as UTF-8.",
                    file=self._name,
                    encoding=self.encoding,
                    place=self._place_of(error),
                )
            ) from error
        finally:
            # A wrapper that is merely dropped would close the file.
            if not self._stream.closed:
                text.detach()

    def _place_of(self, error: UnicodeError) -> str:
        if not isinstance(error, UnicodeDecodeError):
            return ""
        remaining = self._stream.tell() - len(error.object) + error.start
        self._stream.seek(0)
        line = 1
        while remaining > 0 and (block := self._stream.read(min(remaining, limits.MEGABYTE))):
            line += block.count(b"\n")
            remaining -= len(block)
        return gettext(" at line {line}", line=line)


def _detect(stream: IO[bytes]) -> str:
    import chardet

    found = chardet.detect(
        _sample(stream), include_encodings=_ENCODINGS, no_match_encoding="utf-8", compat_names=False
    )
    return found["encoding"] or "utf-8"


def _sample(stream: IO[bytes]) -> bytes:
    """The part of the file that says most about its encoding: where ASCII ends, if it does."""
    stream.seek(0)
    start = 0
    while block := stream.read(limits.MEGABYTE):
        if not block.isascii() and (found := _NOT_ASCII.search(block)):
            start = max((stream.tell() - len(block) + found.start()) // 4 * 4 - 64, 0)
            break
    stream.seek(start)
    return stream.read(_SAMPLE_BYTES)
