"""From a file of any supported kind to a table."""

from collections.abc import Iterator
from contextlib import ExitStack, suppress
from copy import deepcopy
from itertools import islice
from pathlib import Path, PurePath
from tempfile import TemporaryFile
from typing import IO

from metaphorum.conversations import is_conversation
from metaphorum.errors import InputError
from metaphorum.tables import limits
from metaphorum.tables.findings import Findings, Summary, listing, quote
from metaphorum.tables.formats import delimited, documents, fairseq, saved_datasets
from metaphorum.tables.formats.decoding import Text
from metaphorum.tables.formats.packing import GZIP_MAGIC, gunzip
from metaphorum.tables.formats.workbook import ZIP_MAGIC, read_workbook
from metaphorum.tables.header import name_columns, split_header
from metaphorum.tables.names import SHEET, normalise
from metaphorum.tables.options import ALL_SHEETS, ReadOptions
from metaphorum.tables.selection import selected
from metaphorum.tables.table import Row, RowStore, Table
from metaphorum.wording import gettext, gettext_noop

Source = Path | str | IO[bytes]

_EXTENSIONS = {"tab": "tsv", "ndjson": "jsonl", "xlsm": "xlsx"} | {
    name: name for name in ("csv", "tsv", "xlsx", "json", "jsonl", "parquet")
}
_PARQUET_MAGIC = b"PAR1\x15"
_OTHER_FILES = {
    b"\xd0\xcf\x11\xe0": gettext_noop("an old xls workbook, or one with a password"),
    b"%PDF-": gettext_noop("a PDF document"),
    b"\x89PNG": gettext_noop("an image"),
    b"\xff\xd8\xff": gettext_noop("an image"),
    b"SQLite format": gettext_noop("a database"),
    b"\xfd7zXZ": gettext_noop("an xz archive"),
    b"7z\xbc\xaf": gettext_noop("a 7z archive"),
    b"Rar!\x1a": gettext_noop("a RAR archive"),
    b"{\\rtf": gettext_noop("an RTF document"),
    GZIP_MAGIC: gettext_noop("gzipped twice"),
}


def format_of(path: PurePath | str) -> str | None:
    """The format that a file's name implies."""
    suffix = PurePath(str(path).lower().removesuffix(".gz")).suffix
    return _EXTENSIONS.get(suffix.removeprefix("."))


def open_table(
    source: Source,
    options: ReadOptions | None = None,
    *,
    name: str | None = None,
    first_rows: int | None = None,
) -> Table:
    """Read a file, or for a preview its `first_rows`. `name` is what its owner calls it."""
    summary = Summary(
        name or (Path(source).name if isinstance(source, Path | str) else gettext("the file"))
    )
    with ExitStack() as files:
        stream = _open(source, files)
        check_file_size(summary.file, stream.seek(0, 2))
        if _magic(stream).startswith(GZIP_MAGIC):
            packed, stream = stream, files.enter_context(TemporaryFile())
            gunzip(packed, stream, summary.file)
            summary.gzipped = True
        return _read(stream, options or ReadOptions(), summary, first_rows)


def check_file_size(name: str, size: int) -> None:
    if size > limits.FILE_BYTES:
        raise InputError(
            gettext(
                "{name} is over the limit of {limit:,} MB. Split it into several files.",
                name=name,
                limit=limits.FILE_BYTES // limits.MEGABYTE,
            )
        )


def _open(source: Source, files: ExitStack) -> IO[bytes]:
    if not isinstance(source, Path | str):
        return source
    try:
        if saved_datasets.is_folder(Path(source)):
            archive = files.enter_context(TemporaryFile())  # noqa: SIM115
            saved_datasets.write_archive(Path(source), archive)
            return archive
        stream = files.enter_context(Path(source).open("rb"))  # noqa: SIM115
    except OSError as error:
        raise InputError(
            gettext("Cannot read {source}: {cause}.", source=source, cause=error.strerror)
        ) from error
    if stream.seekable():
        return stream
    copy = files.enter_context(TemporaryFile())  # noqa: SIM115
    while copy.tell() <= limits.FILE_BYTES and (block := stream.read(limits.MEGABYTE)):
        copy.write(block)
    return copy


def _magic(stream: IO[bytes]) -> bytes:
    stream.seek(0)
    return stream.read(16)


def _read(
    stream: IO[bytes], options: ReadOptions, summary: Summary, first_rows: int | None
) -> Table:
    # Which rows are the first is known only when the others have been left out.
    limit = None if options.where else first_rows
    magic = _magic(stream)
    for start, kind in _OTHER_FILES.items():
        if magic.startswith(start):
            raise InputError(
                gettext(
                    "{file} is {kind}. Save the table as xlsx or CSV.",
                    file=summary.file,
                    kind=gettext(kind),
                )
            )
    is_zip = magic.startswith(ZIP_MAGIC)
    if not saved_datasets.is_archive(stream) if is_zip else options.format == "xlsx":
        summary.format = "xlsx"
        return _read_sheets(read_workbook(stream, options, summary), options, summary, limit)
    findings = Findings(summary)
    keys: dict[str, int] = {}
    header, rows = _parse(stream, options, summary, findings, keys)
    store = _stored(header, islice(rows, limit), summary, findings)
    return selected(Table(header or name_columns(list(keys)), store, options, summary))


def _read_sheets(
    sheets: dict[str, Iterator[Row]], options: ReadOptions, summary: Summary, limit: int | None
) -> Table:
    """The first sheet or, where an option speaks of sheets, all that have its header."""

    def read(title: str) -> Table:
        own = deepcopy(summary)
        own.sheet, findings = title, Findings(own)
        header, rows = split_header(sheets[title], options, own, findings)
        rows = islice(rows, None if others else limit)
        return Table(header, _stored(header, rows, own, findings), options, own)

    title, *others = sheets
    first = read(title)
    alike = {title: first}
    for other in others:
        with suppress(InputError):  # Notes and charts. They are named below as not read.
            table = read(other)
            if sorted(map(normalise, table.header)) == sorted(map(normalise, first.header)):
                alike[other] = table
    is_asked = options.sheet == ALL_SHEETS or any(
        SHEET in name.split("+") and first.locate(SHEET) is None for name in options.named_columns
    )
    stacked = _stacked(alike) if is_asked or len(alike) > 1 else None
    for each, unread in ((first, others), (stacked, [t for t in others if t not in alike])):
        if each and unread:
            each.summary.notes.append(
                gettext(
                    "Sheets not read: {others}. Choose one with --sheet.", others=listing(unread)
                )
            )
    if stacked and is_asked:
        return selected(stacked)
    first = selected(first)
    first.with_other_sheets = stacked and selected(stacked)
    return first


def _stacked(sheets: dict[str, Table]) -> Table:
    first = next(iter(sheets.values()))

    def rows(summary: Summary, findings: Findings) -> Iterator[Row]:
        starts, last = [], 0
        for title, table in sheets.items():
            starts.append(f"{quote(title)} ({last + 1})")
            before, order = last, list(map(table.require, first.header))
            for number, cells in table.rows():
                yield (last := before + number), [*(cells[index] for index in order), title]
        summary.sheet, summary.rows = None, sum(table.row_count for table in sheets.values())
        summary.notes.append(
            gettext(
                "These sheets were read as one table, each with the number that its first row "
                "has there: {sheets}.",
                sheets=", ".join(starts),
            )
        )

    return first.derive(name_columns([*first.header, SHEET]), rows)


def _stored(
    header: list[str], rows: Iterator[Row], summary: Summary, findings: Findings
) -> RowStore:
    store = RowStore(rows, findings)
    findings.conclude()
    if summary.format == "lines":
        last = max((number for number, [text] in store if text.strip()), default=0)
        summary.counts["last_line"] = last
    if not summary.counts.get("last_line", store.count):
        raise InputError(
            gettext(
                "{file} has no rows of data. If its one row is not a header, name the columns "
                "with --columns.",
                file=summary.file,
            )
            if header and summary.format != "lines"
            else gettext("{file} is empty. It needs at least one row.", file=summary.file)
        )
    summary.rows = store.count
    return store


def _parse(
    stream: IO[bytes],
    options: ReadOptions,
    summary: Summary,
    findings: Findings,
    keys: dict[str, int],
) -> tuple[list[str], Iterator[Row]]:
    """The header and rows. JSON objects have no header: their `keys` are collected on the way."""
    magic = _magic(stream)
    is_dataset = magic.startswith(ZIP_MAGIC)
    if is_dataset or magic.startswith(_PARQUET_MAGIC) or options.format == "parquet":
        from metaphorum.tables.formats.arrow import read_records

        summary.format = "dataset" if is_dataset else "parquet"
        return [], documents.rows_of_objects(read_records(stream, options, summary), keys, findings)
    text = Text(stream, summary.file, options.encoding)
    summary.encoding = text.encoding
    if not options.format and not format_of(summary.file) and fairseq.is_log(text):
        summary.format = "log"
        return fairseq.read_log(text, summary)
    summary.format = options.format or _choose_format(text, options, format_of(summary.file))
    if summary.format == "lines":
        return list(options.columns[:1]) or ["text"], delimited.read_lines(text, findings)
    if summary.format in ("csv", "tsv"):
        rows = delimited.read_delimited(text, options, summary)
        return split_header(rows, options, summary, findings)
    first, records = documents.peek(
        documents.read_json(text, summary.file)
        if summary.format == "json"
        else documents.read_json_lines(text, findings)
    )
    if isinstance(first, list) and not is_conversation(first):
        return split_header(documents.rows_of_lists(records, findings), options, summary, findings)
    return [], documents.rows_of_objects(records, keys, findings)


def _choose_format(text: Text, options: ReadOptions, named: str | None) -> str:
    start = "".join(text.start()[:100].split())
    like_json = start.startswith(('{"', "[{", '[["')) or start in ("[", "{")
    if named in ("json", "jsonl") or (like_json and named not in ("csv", "tsv")):
        is_document = named != "jsonl" or start.startswith("[{") or start in ("[", "{")
        return "json" if is_document and not documents.is_json_lines(text) else "jsonl"
    if named in ("csv", "tsv"):
        return named
    return "tsv" if delimited.looks_delimited(text, options) else "lines"
