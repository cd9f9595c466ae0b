"""The paraphrase pairs of Stowe et al. (ACL 2021), in the two files that the authors publish.

A line of the source file reads `SOURCE_FRAME <EOT> words <V> verb : TARGET_FRAME <V> words`. The
same line of the target file is its metaphor.
"""

import gzip
import re
import zlib
from io import BytesIO
from pathlib import Path

from django.utils.translation import gettext as _

from metaphorum.errors import InputError
from metaphorum.tables import Table, open_table, write_table

_SOURCE = re.compile(r"(\S+) <EOT> ([^<]*)<V> (\S+) : (\S+) <V>([^<]*)")
_COLUMNS = ["item", "text", "reference", "target_domain", "source_domain"]


def marked_pairs_table(source: Path, target: Path) -> Table:
    """A table of items, keyed by line number. Lines of another form are left out, with a note."""
    literal, metaphors = _lines(source), _lines(target)
    if len(literal) != len(metaphors):
        raise InputError(
            _("%(source)s and %(target)s differ in length. Give the two files of one split.")
            % {"source": source.name, "target": target.name}
        )
    rows = [
        (str(number), "".join(found.group(2, 3, 5)).strip(), metaphor, found[4], found[1])
        for number, (line, metaphor) in enumerate(zip(literal, metaphors, strict=True), 1)
        if (found := _SOURCE.fullmatch(line)) and metaphor
    ]
    if not rows:
        raise InputError(
            _("No line of %(name)s has the marks <EOT> and <V>. Give the .source file.")
            % {"name": source.name}
        )
    stream = BytesIO()
    write_table(stream, _COLUMNS, rows, "jsonl")
    table = open_table(stream, name=source.name)
    if skipped := len(literal) - len(rows):
        table.summary.notes.append(
            _("Lines left out for their form: %(count)d.") % {"count": skipped}
        )
    return table


def _lines(path: Path) -> list[str]:
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig") as stream:
            return [line.strip() for line in stream]
    except (OSError, EOFError, UnicodeError, zlib.error) as error:
        raise InputError(
            _("%(name)s cannot be read as UTF-8 text: %(cause)s.")
            % {"name": path.name, "cause": error}
        ) from error
