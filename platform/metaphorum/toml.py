"""Reading the TOML of round files and study files."""

import re
import tomllib
import unicodedata
from typing import Any

from metaphorum.wording import gettext as _

MOST_PARTS = 16
MOST_TABLES = 20_000

# Each ends with the text if it is never closed, so that no character is read twice.
_STRING_OR_COMMENT = re.compile(
    r'"""(?:[^"\\]|\\.?|"(?!""))*+"{0,5}'
    r"|'''(?:[^']|'(?!''))*+'{0,5}"
    r'|"(?:[^"\\\n]|\\.?)*+"?'
    r"|'[^'\n]*+'?"
    r"|#[^\n]*+",
    re.DOTALL,
)


def parse_toml(text: str) -> dict[str, Any]:
    """Raises `ValueError`, with a cause that has no full stop."""
    # The parser's memory grows with the square of a key's parts, and by a kilobyte with each table.
    syntax = _STRING_OR_COMMENT.sub("", text)
    if any(piece.count(".") >= MOST_PARTS for piece in re.split(r"[=,\n]", syntax)):
        raise ValueError(_("a key has more than {most} dotted parts", most=MOST_PARTS))
    if sum(map(syntax.count, ".[{")) > MOST_TABLES:
        raise ValueError(_("it has more than {most} dots and brackets", most=MOST_TABLES))
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise ValueError(_("it is nested too deeply")) from None
    except tomllib.TOMLDecodeError as error:
        raise ValueError(_describe(error, text)) from None


def _describe(error: Exception, text: str) -> str:
    """The parser's message, and the name of a character there that only looks like TOML's own."""
    if place := re.search(r"\(at line (\d+), column (\d+)\)$", str(error)):
        line, column = map(int, place.groups())
        found = text.split("\n")[line - 1][column - 1 : column]
        if not found.isascii():
            return f"{error}: U+{ord(found):04X} {unicodedata.name(found, '')}".rstrip()
    return str(error)
