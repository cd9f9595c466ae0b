"""What `fairseq-generate` prints: lines such as `D-17<tab>-0.41<tab>text`, in no order."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice

from metaphorum.tables.findings import Summary
from metaphorum.tables.formats.decoding import Text
from metaphorum.tables.table import Row
from metaphorum.wording import gettext

_LINE = re.compile(r"([ST])-([0-9]{1,9})\t(.*)|([HD])-([0-9]{1,9})\t[-+.\w]+(?:\t(.*))?")
_SUBWORDS = re.compile("@@ |▁|<unk>")
_LOG_LINES = 500


def _parts(line: str) -> tuple[str, int, str] | None:
    if found := _LINE.fullmatch(line.rstrip("\r\n")):
        kind, number, words = found.groups()[:3] if found[1] else found.groups()[3:]
        return kind, int(number), words or ""
    return None


def is_log(text: Text) -> bool:
    if text.start().startswith(("{", "[{")):
        return False
    kinds = {parts[0] for line in islice(text.lines(), _LOG_LINES) if (parts := _parts(line))}
    return bool(kinds & {"H", "D"})


def read_log(text: Text, summary: Summary) -> tuple[list[str], Iterator[Row]]:
    """Sentences count from 0 there, so one more is the source's line, and so its key."""
    lines: dict[str, dict[int, list[tuple[int, str]]]] = {k: defaultdict(list) for k in "STHD"}
    for number, line in enumerate(text.lines(), 1):
        if parts := _parts(line):
            lines[parts[0]][parts[1]].append((number, parts[2]))
    # H is still in the model's tokens, and D is the same text decoded.
    outputs = lines["D"] or lines["H"]
    texts = {"input": lines["S"], "reference": lines["T"]}
    for role, own in list(texts.items()):
        if not own or any(_SUBWORDS.search(first[1]) for first, *_rest in own.values()):
            del texts[role]
    summary.layout = gettext("fairseq log")
    rows = (
        (
            number,
            [str(at + 1), words, *(own[at][0][1] if own[at] else "" for own in texts.values())],
        )
        for at in sorted(outputs)
        for number, words in outputs[at]
    )
    return ["item", "output", *texts], rows
