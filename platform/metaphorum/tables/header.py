"""Finding the header among a sheet's first rows, and fitting the rows below to it."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice, zip_longest

from metaphorum.errors import InputError
from metaphorum.tables import limits
from metaphorum.tables.findings import Findings, Summary, count_rows, listing, quote
from metaphorum.tables.names import APPRAISE_ESA, KNOWN, TEXTS, TIERS, composed, normalise, stem
from metaphorum.tables.options import ReadOptions
from metaphorum.tables.table import Row
from metaphorum.wording import gettext

SAMPLE_ROWS = 60
_TITLE_ROWS = 20


def is_blank(cells: list[str]) -> bool:
    return not any(map(str.strip, cells))


def filled(cells: list[str]) -> int:
    return sum(1 for cell in cells if cell.strip())


def recognised(cells: list[str], options: ReadOptions) -> int:
    """How many of the cells are names of columns that we know or were told of."""
    told = (options.mapping, options.systems, options.criteria, options.annotators)
    names = KNOWN | {stem(column) for pairs in told for column in pairs.values()}
    return sum(1 for cell in cells[:200] if cell.strip() and stem(cell) in names)


def locate_header(sample: list[Row], options: ReadOptions) -> int:
    """The header's place among non-blank rows. Only rows that look like titles are passed over."""
    if options.header_row is not None:
        numbers = [number for number, _ in sample]
        return next((i for i, number in enumerate(numbers) if number >= options.header_row), 0)
    if options.columns:
        return 0
    widths = [filled(cells) for _, cells in sample]
    best, best_score = None, 0
    for place, (_, cells) in enumerate(sample[:_TITLE_ROWS]):
        score = recognised(cells, options)
        above = max(widths[:place], default=0)
        plain_header = best is None and score == widths[place] and (score > 1 or max(widths) == 1)
        if score > best_score and (widths[place] > above or plain_header):
            best, best_score = place, score
    if best is not None:
        return best
    usual = sorted(widths)[len(widths) // 2]
    return next(place for place, width in enumerate(widths) if width > usual / 2)


def split_header(
    rows: Iterable[Row], options: ReadOptions, summary: Summary, findings: Findings
) -> tuple[list[str], Iterator[Row]]:
    """The names of the columns, and the rows of data."""
    skipped = (options.header_row or 1) - 1
    remaining = (row for row in rows if row[0] > skipped and not is_blank(row[1]))
    sample = list(islice(remaining, SAMPLE_ROWS))
    if not sample:
        raise InputError(
            gettext("{file} is empty. It needs a header and at least one row.", file=summary.file)
        )
    place = locate_header(sample, options)
    for upper in () if options.columns else range(max(place - 1, 0), place + 1):
        if joined := _two_rows_as_one([cells for _, cells in sample[upper:]]):
            sample[upper : upper + 2] = [(sample[upper][0], joined)]
            place, summary.header_rows = upper, 2
            summary.notes.append(gettext("The header has two rows, which were read together."))
            break
    if place:
        title = quote(next(cell for cell in sample[0][1] if cell.strip()))
        summary.notes.append(
            gettext(
                "The header is row {number}; passed over {rows} above it, from {title}. If that "
                "is wrong, use --header-row.",
                number=sample[place][0],
                rows=count_rows(place),
                title=title,
            )
        )
    given = list(options.columns)
    if not (given or place or options.header_row or options.mapping) and (
        given := _labels_and_texts(sample) or _appraise(sample[0][1]) or _mqm(sample[0][1])
    ):
        summary.notes.append(
            gettext(
                "The first row is data, so the columns were taken as {given}. If that is wrong, "
                "use --columns or --header-row.",
                given=listing(given),
            )
        )
    has_header = not given or options.header_row is not None
    names = given or list(sample[place][1])
    body = sample[place + has_header :]
    if summary.format == "xlsx" and not given:
        names += [""] * (max(len(cells) for _, cells in sample[place:]) - len(names))
    while names and not names[-1].strip() and all(is_blank(c[len(names) - 1 :]) for _, c in body):
        names.pop()
    is_named = bool(given) or recognised(names, options) > 0
    too_wide = sum(1 for _, cells in body if not is_blank(cells[len(names) :]))
    # A separator inside unquoted text can only be put back when the text is the last column.
    joins_last = (
        summary.quoting == "none"
        and stem(names[-1]) in TEXTS | {stem(options.mapping.get("text", "text"))}
        and (len(names) == 1 or too_wide <= len(body) / 2)
    )
    separator = (summary.separator or ",") if joins_last else None
    fitted = _fit(chain(body, remaining), names, separator, is_named, summary, findings)
    return name_columns(names), fitted


def _labels_and_texts(sample: list[Row]) -> list[str]:
    """Names for the usual form of a labelled corpus: two columns and no header.

    The first row is no header if its label is also that of later rows.
    """
    rows = [cells for _, cells in sample if len(cells) == 2]
    if (
        len(sample[0][1]) != 2
        or len(rows) < 0.9 * len(sample)
        or recognised(rows[0], ReadOptions())
    ):
        return []
    for names in (["label", "text"], ["text", "label"]):
        labels, texts = ([cells[names.index(name)] for cells in rows] for name in ("label", "text"))
        is_label = (
            labels[0] in labels[1:] and len(set(labels)) <= 10 and max(map(len, labels)) <= 20
        )
        is_text = sum(map(len, texts)) > 10 * len(texts) and len(set(texts)) > len(texts) / 2
        if is_label and is_text and labels[0].strip():
            return names
    return []


def _mqm(first: list[str]) -> list[str]:
    """Google's later files have no header."""
    is_severity = len(first) == 10 and normalise(first[8]) in ("major", "minor", "noerror")
    if not (is_severity and (first[2] + first[3]).isdigit() and first[9].startswith("{")):
        return []
    about = ["system", "doc", "doc_id", "seg_id", "rater", "source", "target"]
    return [*about, "category", "severity", "metadata"]


def _appraise(first: list[str]) -> list[str]:
    """Appraise writes no header. Documents, spans and times come with some kinds of task only."""
    if len(first) < 7 or first[3] not in ("TGT", "BAD", "REF", "CHK"):
        return []
    names = list(APPRAISE_ESA[:7])
    if first[8:9] and first[8].lower() in ("true", "false"):
        names += APPRAISE_ESA[7:9]
    if any(cell.startswith("[") for cell in first[len(names) :]):
        names.append(APPRAISE_ESA[9])
    return [*names, *APPRAISE_ESA[10:], *[""] * len(first)][: len(first)]


def _two_rows_as_one(rows: list[list[str]]) -> list[str]:
    """Names such as “Rater 1: fluency”, where groups of columns have the same names below."""
    if len(rows) < 3:
        return []
    names, groups, group = [], dict[str, list[str]](), ""
    for above, below in zip_longest(*(map(str.strip, row) for row in rows[:2]), fillvalue=""):
        group = above or group
        if group and below and below != group:
            groups.setdefault(group, []).append(below)
        names.append((group, below if below != group else "", above))
    wide = {group: own for group, own in groups.items() if len(own) > 1}
    lower = [set(own) for own in wide.values()]
    shared = set.intersection(*lower) if len(lower) > 1 else set()
    is_data = any(cell.strip() in shared for row in rows[2:] for cell in row)
    if len(shared) < 2 or is_data or any(len(set(own)) < len(own) for own in wide.values()):
        return []
    return [
        f"{group}{TIERS}{below}" if group in wide and below else below or above
        for group, below, above in names
    ]


def name_columns(cells: list[str]) -> list[str]:
    """A name for every column, and no two the same."""
    if len(cells) > limits.COLUMNS:
        raise InputError(
            gettext("The table is over the limit of {limit:,} columns.", limit=limits.COLUMNS)
        )
    names: dict[str, None] = {}
    for number, cell in enumerate(cells, 1):
        name = composed(cell).strip().strip("\ufeff\u200b").replace("\0", "") or f"column {number}"
        while name in names:
            name = f"{name} ({number})"
        names[name] = None
    return list(names)


def _fit(
    rows: Iterable[Row],
    names: list[str],
    joining: str | None,
    is_named: bool,
    summary: Summary,
    findings: Findings,
) -> Iterator[Row]:
    width = len(names)
    header = [normalise(name) for name in names]
    first_name = names[0].strip().lower()
    for number, cells in rows:
        if len(cells) > width:
            if is_blank(cells[width:]):
                del cells[width:]
            elif joining:
                cells[width - 1 :] = [joining.join(cells[width - 1 :])]
                findings.remark(
                    number, gettext("Rows whose last column holds the separator, kept as text")
                )
            elif not is_named:
                raise InputError(
                    gettext(
                        "{file} seems to have no header: it begins {names}, and row {number} has "
                        "more cells. Name its columns in order, as in --columns label,text.",
                        file=summary.file,
                        names=listing(names),
                        number=number,
                    )
                )
            else:
                findings.fault(number, _too_wide(cells, width, summary))
                continue
        if (
            width > 1
            and cells[0].lstrip("\ufeff").strip().lower() == first_name
            and [normalise(cell) for cell in cells] == header
        ):
            findings.remark(number, gettext("Rows left out because they repeat the header"))
            continue
        yield number, cells


def _too_wide(cells: list[str], width: int, summary: Summary) -> str:
    extra = quote(next(cell for cell in cells[width:] if cell.strip()))
    if summary.separator:
        return gettext(
            "{extra} stands beyond the named columns, which end at column {width}. Put "
            "double quotes around a cell that holds the separator, or name every column in "
            "the header or with --columns.",
            extra=extra,
            width=width,
        )
    return gettext(
        "{extra} stands beyond the named columns, which end at column {width}. Give the "
        "column a name, in the header or with --columns.",
        extra=extra,
        width=width,
    )
