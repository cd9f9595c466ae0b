"""A table of text cells, whatever file it came from."""

import marshal
import weakref
from collections.abc import Callable, Iterable, Iterator
from copy import deepcopy
from tempfile import SpooledTemporaryFile

from metaphorum.errors import InputError
from metaphorum.tables import limits
from metaphorum.tables.findings import Findings, Summary, listing, quote
from metaphorum.tables.names import normalise, stem
from metaphorum.tables.options import ReadOptions
from metaphorum.wording import gettext

# A row's number, as the user's spreadsheet or editor shows it, and its cells.
Row = tuple[int, list[str]]

_BATCH_CHARACTERS = 500_000


class RowStore:
    """Rows set aside, so that a file is parsed once and can be gone through often."""

    def __init__(self, rows: Iterable[Row], findings: Findings) -> None:
        self._file = SpooledTemporaryFile(10 * limits.MEGABYTE)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._sizes: list[int] = []
        self.count = 0
        batch: list[Row] = []
        size = cell_count = 0
        for row in rows:
            number, cells = row
            joined = "".join(cells)
            if len(joined) > limits.CELL_CHARACTERS or "\0" in joined:
                _check_cells(number, cells, findings)
            batch.append(row)
            self.count += 1
            cell_count += len(cells)
            size += len(joined) + 50 * len(cells)
            if size > _BATCH_CHARACTERS:
                self._keep(batch, cell_count)
                batch, size = [], 0
        self._keep(batch, cell_count)

    def _keep(self, batch: list[Row], cell_count: int) -> None:
        check_size(self.count, cell_count)
        self._sizes.append(self._file.write(marshal.dumps(batch)))

    def __iter__(self) -> Iterator[Row]:
        start = 0
        for size in self._sizes:
            self._file.seek(start)  # Another pass may be under way.
            yield from marshal.loads(self._file.read(size))
            start += size


def check_size(rows: int, cells: int) -> None:
    if rows > limits.ROWS or cells > limits.CELLS:
        raise InputError(
            gettext(
                "The table is over the limit of {rows:,} rows or {cells:,} cells. Split it into "
                "several files.",
                rows=limits.ROWS,
                cells=limits.CELLS,
            )
        )


def _check_cells(number: int, cells: list[str], findings: Findings) -> None:
    if any("\0" in cell for cell in cells):
        findings.fault(
            number,
            gettext(
                "it holds a NUL character, which is not text. Remove it, or name the file's "
                "encoding with --encoding."
            ),
        )
    if any(len(cell) > limits.CELL_CHARACTERS for cell in cells):
        findings.fault(
            number,
            gettext(
                "a cell is over the limit of {limit:,} characters. Shorten it.",
                limit=limits.CELL_CHARACTERS,
            ),
        )


class Table:
    def __init__(
        self, header: list[str], store: RowStore, options: ReadOptions, summary: Summary
    ) -> None:
        self.header = header
        self.options = options
        self.summary = summary
        self._store = store
        # With the workbook's other sheets of the same header, and a column for the sheet.
        self.with_other_sheets: Table | None = None

    def derive(
        self,
        header: list[str],
        rows: Callable[[Summary, Findings], Iterable[Row]],
        options: ReadOptions | None = None,
    ) -> "Table":
        """Another table from the same file. `rows` may add to the summary."""
        summary = deepcopy(self.summary)
        findings = Findings(summary)
        store = RowStore(rows(summary, findings), findings)
        findings.conclude()
        return Table(header, store, options or self.options, summary)

    @property
    def row_count(self) -> int:
        return self._store.count

    def rows(self) -> Iterator[Row]:
        """Every row, with as many cells as the header."""
        width = len(self.header)
        for row in self._store:
            if len(row[1]) < width:
                row[1].extend([""] * (width - len(row[1])))
            yield row

    def dicts(self) -> Iterator[dict[str, str]]:
        return (dict(zip(self.header, cells, strict=True)) for _, cells in self.rows())

    def find(self, name: str, *aliases: str) -> int | None:
        """The column mapped to `name`, or else the first to have one of these names."""
        if name in self.options.mapping:
            mapped = self.options.mapping[name]
            return self.require(mapped) if mapped else None
        stems = [stem(column) for column in self.header]
        found = (stems.index(wanted) for wanted in map(stem, (name, *aliases)) if wanted in stems)
        return next(found, None)

    def locate(self, name: str) -> int | None:
        """The column that a user means by `name`."""
        if name in self.header:
            return self.header.index(name)
        normalised = [normalise(column) for column in self.header]
        return normalised.index(normalise(name)) if normalise(name) in normalised else None

    def require(self, name: str) -> int:
        index = self.locate(name)
        if index is None:
            raise InputError(
                gettext(
                    "{file} has no column {name}. Its columns are {columns}.",
                    file=self.summary.file,
                    name=quote(name),
                    columns=listing(self.header, 30),
                )
            )
        return index
