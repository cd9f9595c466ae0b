"""Bytes as lines of text."""

import codecs
import io
import re
from collections.abc import Iterator
from itertools import islice
from typing import IO

from metaphorum.errors import AmbiguousError, Choice, InputError
from metaphorum.tables import limits
from metaphorum.tables.findings import quote
from metaphorum.wording import gettext

_NAMES = {"ascii": "UTF-8", "utf-8-sig": "UTF-8", "cp932": "Shift_JIS", "big5hkscs": "Big5"} | {
    f"cp{number}": f"Windows-{number}" for number in range(1250, 1259)
}
# With a word or two to go by, chardet's best guess stays below this and is often wrong.
_LEAST_CONFIDENCE = 0.04
# Encodings tie if the accents come too late in the file for chardet to weigh them.
_TIE = 0.98
_WORDS_COMPARED = 100
_CHOICES = 8
_NOT_ASCII = re.compile(rb"[\x80-\xff][^\r\n]{0,40}")


class Text:
    """A file's text, which can be read any number of times."""

    def __init__(self, stream: IO[bytes], name: str, encoding: str | None) -> None:
        self._stream = stream
        self._name = name
        self._codec = codecs.lookup(encoding or _detect(stream, name)).name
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


def _detect(stream: IO[bytes], name: str) -> str:
    import chardet

    stream.seek(0)
    content = stream.read()
    found = chardet.detect_all(
        content,
        ignore_threshold=True,
        max_bytes=len(content) or 1,
        prefer_superset=False,
        compat_names=False,
    )
    best = found[0]["confidence"]
    places = islice(_NOT_ASCII.finditer(content), 0 if content.isascii() else _WORDS_COMPARED)
    words = b" ".join(content[max(at.start() - 5, 0) : at.end()].split(b"\n")[-1] for at in places)
    texts: dict[str, str] = {}
    for each in found:
        if each["encoding"] and (best < _LEAST_CONFIDENCE or each["confidence"] >= _TIE * best):
            texts.setdefault(words.decode(each["encoding"], "replace"), each["encoding"])
    if len(texts) < 2:
        return found[0]["encoding"] or "utf-8"
    raise AmbiguousError(
        gettext(
            "{file} is not UTF-8, and says too little to tell its encoding. Choose the one that "
            "reads rightly, name another with --encoding, or save the file again as UTF-8.",
            file=name,
        ),
        (Choice(quote(text, 60), {"encoding": texts[text]}) for text in islice(texts, _CHOICES)),
    )
