"""Items that belong together, and so are not independent evidence."""

import re
from collections import Counter
from collections.abc import Collection, Iterable

from metaphorum.errors import InputError
from metaphorum.tables import JudgmentRecord, Reading, parse_number
from metaphorum.tables.findings import NOT_USED, listing
from metaphorum.wording import gettext as _

DOCUMENT = "document"
"""The item field that names documents, unless another is chosen."""
INDEPENDENT = "none"
"""Chosen in place of a field, it says that the items are independent."""

_NAMES = re.compile(
    r"(?<![a-z])doc|article|story|stories|talk|speech|conversation|dialog|thread|session|chapter"
    r"|book|passage|paragraph|speaker|author|cluster|文档|文章|篇章|对话|段落",
    re.IGNORECASE,
)
# A field with fewer values is taken for a category, such as a genre, unless its name says not.
_FEWEST_GROUPS = 5


def document_field(chosen: str | None, fields: Collection[str]) -> str:
    """The field that names documents, or nothing where the items are independent."""
    if not chosen:
        return next((name for name in sorted(fields) if name.casefold() == DOCUMENT), "")
    if chosen in fields:
        return chosen
    if chosen == INDEPENDENT:
        return ""
    raise InputError(
        _("The items have no field “%(field)s” to name their documents. They have: %(fields)s.")
        % {"field": chosen, "fields": listing(sorted(fields), 20) or _("none")}
    )


def looks_like_grouping(name: str, values: Iterable[str]) -> bool:
    """Whether a field with these values, one for each item, may name the items' documents."""
    sizes = Counter(value for value in values if value)
    in_company = sum(size for size in sizes.values() if size > 1)
    if name == "label" or len(sizes) < 2 or 2 * in_company < sizes.total():
        return False
    if _NAMES.search(name):
        return True
    # Numbers are mostly measures, such as lengths, which repeat by chance and so unevenly.
    is_measure = all(parse_number(value) is not None for value in sizes) and not (
        name.casefold().endswith("id") or len(set(sizes.values())) == 1
    )
    return len(sizes) >= _FEWEST_GROUPS and not is_measure


def grouping_columns(reading: Reading[JudgmentRecord]) -> dict[str, dict[str, str]]:
    """The unused columns of a table of judgments that may name its items' documents.

    Each has its value for every item.
    """
    if "item" not in reading.mapping or "document" in reading.mapping:
        return {}
    header, prefix = reading.table.header, reading.table.options.key_prefix
    key = header.index(reading.mapping["item"])
    unused = (name for name in header if reading.summary.columns.get(name) == NOT_USED)
    by_item: dict[int, dict[str, str]] = {header.index(name): {} for name in unused}
    for _number, cells in reading.table.rows():
        for index, values in list(by_item.items()):
            if values.setdefault(prefix + cells[key].strip(), cell := cells[index].strip()) != cell:
                del by_item[index]
        if not by_item:
            break
    named = {header[index]: values for index, values in by_item.items()}
    return {name: own for name, own in named.items() if looks_like_grouping(name, own.values())}
