"""Google's MQM files: a row for each error, whose words stand between `<v>` tags in `target`."""

import json
import re
from collections.abc import Iterator

from metaphorum.tables import names
from metaphorum.tables.columns import Columns
from metaphorum.tables.findings import Findings
from metaphorum.tables.judgments.span_table import NO_ERROR, folded
from metaphorum.tables.marks import Span
from metaphorum.tables.options import ReadOptions
from metaphorum.tables.table import Table
from metaphorum.wording import gettext

_SIGNATURE = {"system", "rater", "target", "category", "severity"}
_TAG = re.compile("</?v>")
_ATTENTION_CHECK = "hotw-test"


def is_export(table: Table, options: ReadOptions) -> bool:
    stems = set(map(names.stem, table.header))
    return stems >= _SIGNATURE and "start" not in stems and not options.mapping.get("value")


def to_long_table(table: Table, options: ReadOptions) -> Table:
    columns = Columns(table, options, names.MQM)
    columns.recognise()
    roles = columns.roles
    for role in ("item", "system", "output", "category", "severity"):
        if role not in roles:
            raise columns.missing(role, "system,doc,seg_id,rater,source,target,category,severity")
    item, system, output, document = (
        *(roles[role] for role in ("item", "system", "output")),
        roles.get("document", roles["item"]),
    )
    places = {(cells[item], cells[document]) for _number, cells in table.rows()}
    starts_again = len(places) > len(dict(places))

    def rows(findings: Findings) -> Iterator[tuple[int, list[str], Span | None]]:
        sources: dict[str, str] = {}
        targets: dict[tuple[str, str], str] = {}
        for number, cells in table.rows():
            category, severity = cells[roles["category"]].strip(), cells[roles["severity"]].strip()
            if severity.casefold() == _ATTENTION_CHECK:
                findings.remark(number, gettext("Attention checks, left out"))
                continue
            if starts_again:
                cells[item] = f"{cells[document].strip()} {cells[item].strip()}"
            if "input" in roles:
                source = _TAG.sub("", cells[roles["input"]]).rstrip()
                cells[roles["input"]] = sources.setdefault(cells[item], source)
            own, extent = _untagged(cells[output])
            cells[output] = text = targets.setdefault((cells[item], cells[system]), own)
            if own != text:
                findings.remark(
                    number, gettext("Rows whose text differs from an earlier row’s, fitted to that")
                )
            if {names.normalise(category), names.normalise(severity)} <= {NO_ERROR, ""}:
                yield number, cells, None
                continue
            note = _note(cells[roles["note"]]) if "note" in roles else ""
            start, end = extent or (None, None)
            yield (
                number,
                cells,
                Span(start, end, category, severity.casefold(), note).fitted(own, text),
            )

    return folded(columns, rows, gettext("MQM ratings"), output)


def _untagged(tagged: str) -> tuple[str, tuple[int, int] | None]:
    """An error in the source has no tags here. A tag that is never closed runs to the end."""
    text = _TAG.sub("", tagged).rstrip()
    if (opening := tagged.find("<v>")) < 0:
        return text, None
    closing = tagged.rfind("</v>", opening)
    start, end = (
        min(len(_TAG.sub("", tagged[:at])), len(text))
        for at in (opening, len(tagged) if closing < 0 else closing)
    )
    return text, (start, end)


def _note(cell: str) -> str:
    """Earlier files have a comment, and later ones metadata that may hold one."""
    try:
        return str(json.loads(cell).get("note") or "")
    except (ValueError, AttributeError, RecursionError):
        return cell.strip()
