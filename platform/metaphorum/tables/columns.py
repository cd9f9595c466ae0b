"""Deciding which of a file's columns is which of ours, and reading cells as keys and ranks."""

import re
from collections.abc import Callable, Iterable, Iterator
from copy import deepcopy
from decimal import Context, Decimal
from itertools import islice
from typing import Generic, TypeVar

from metaphorum.conversations import is_conversation
from metaphorum.errors import AmbiguousError, Choice, InputError
from metaphorum.tables import limits
from metaphorum.tables.findings import NOT_USED, Findings, Summary, listing, quote
from metaphorum.tables.names import Aliases, composed, names_of, normalise, stem
from metaphorum.tables.nested import leaves, parse_nested
from metaphorum.tables.numbers import parse_number
from metaphorum.tables.opening import Source, open_table
from metaphorum.tables.options import ReadOptions
from metaphorum.tables.table import Table
from metaphorum.wording import gettext, gettext_noop

R = TypeVar("R")
# Takes a row's number and cells.
CellReader = Callable[[int, list[str], Findings], R]

_WHOLE_NUMBER = re.compile(
    r"\s*(?:-?(?:[0０]|[1-9１-９][0-9０-９]*)(?:[.,]0+)?|[0-9](?:[.,][0-9]+)?[eE]\+[0-9]{2})?\s*"
)
_EVERY_DIGIT = Context(prec=limits.CELL_CHARACTERS)
_WIDE_NOUNS = (
    gettext_noop("item"),
    gettext_noop("system"),
    gettext_noop("criterion"),
    gettext_noop("annotator"),
)
_SAMPLE_ROWS = 2000
_MOST_PARTS = 50
_UNNAMED = re.compile(r"(?:column |Unnamed: )\d+")


class Reading(Generic[R]):
    """Records of a table. Faults are raised while iterating, as late as after the last record."""

    def __init__(self, columns: "Columns", records: Callable[[Findings], Iterator[R]]) -> None:
        self.table = columns.table
        self.summary = columns.summary
        # Our name for each column that has one role, and the file's.
        self.mapping = {role: columns.table.header[i] for role, i in columns.roles.items()}
        # For a wide file: what there is a column for, then each one's name and column.
        self.wide = columns.wide
        self._records = records
        self._first_notes = len(self.summary.notes)

    def __iter__(self) -> Iterator[R]:
        del self.summary.notes[self._first_notes :]
        findings = Findings(self.summary)
        yield from self._records(findings)
        findings.conclude()


def as_table(source: Source | Table, options: ReadOptions | None) -> tuple[Table, ReadOptions]:
    table = source if isinstance(source, Table) else open_table(source, options)
    return table, options or table.options


def is_origin(sources: Iterable[str], texts: Iterable[str]) -> bool:
    """Beside a text, a `source` such as “GitHub” says where that came from, and is no input."""
    are_names = all(source.isascii() and source.count(" ") < 2 for source in sources)
    sentences = (text.count(" ") > 1 or (len(text) > 8 and not text.isascii()) for text in texts)
    return are_names and any(sentences)


class Columns:
    def __init__(self, table: Table, options: ReadOptions, aliases: Aliases) -> None:
        self.table = table
        self.options = options
        self.summary: Summary = deepcopy(table.summary)
        self.summary.columns = dict.fromkeys(table.header, NOT_USED)
        self.roles: dict[str, int] = {}
        self.wide: dict[str, dict[str, str]] = {}
        self._aliases = aliases
        self._taken: set[int] = set()
        self._mapping = {normalise(role): column for role, column in options.mapping.items()}
        known = set(map(normalise, aliases))
        if unknown := [role for role in options.mapping if normalise(role) not in known]:
            raise InputError(
                gettext(
                    "--map takes OURS=THEIRS, and {name} is not one of ours here: {known}.",
                    name=quote(unknown[0]),
                    known=", ".join(aliases),
                )
            )
        for role in aliases:
            if column := self._mapping.get(normalise(role)):
                self.assign(role, table.require(column))

    def recognise(self, *roles: str) -> None:
        """Find the roles that were not mapped, by our own names first."""
        stems = [stem(name) for name in self.table.header]
        roles = tuple(r for r in roles or self._aliases if normalise(r) not in self._mapping)
        for role in roles:
            self._match(role, frozenset({normalise(role)}), stems)
        for role in roles:
            for tier in self._aliases[role]:
                self._match(role, tier, stems)

    def _match(self, role: str, names: frozenset[str], stems: list[str]) -> None:
        if role in self.roles:
            return
        found = [i for i, name in enumerate(stems) if name in names and i not in self._taken]
        if role == "input":
            found = [i for i in found if stems[i] != "source" or not self._is_origin(i, stems)]
        exact = [i for i in found if self.table.header[i] == role]
        copies = [i for i in found if self.table.header[i].startswith(f"{role} (")]
        if len(found) > 1 and (not exact or copies):
            rivals = [self.table.header[index] for index in found]
            raise InputError(
                gettext(
                    "In {file}, each of {rivals} could be the column “{role}”. Choose one, as in "
                    '--map "{role}={first}".',
                    file=self.summary.file,
                    rivals=listing(rivals),
                    role=role,
                    first=rivals[0],
                )
            )
        if found:
            self.assign(role, (exact or found)[0])

    def _is_origin(self, index: int, stems: list[str]) -> bool:
        known = names_of(self._aliases, "input")
        rivals = [i for i in self.free() if i != index and stems[i] in known]
        rows = [cells for _, cells in islice(self.table.rows(), _SAMPLE_ROWS if rivals else 0)]
        return is_origin((row[index] for row in rows), (row[i] for row in rows for i in rivals))

    def recognise_among(self, role: str, indexes: Iterable[int]) -> None:
        """Let one of these columns, which are in use, have this role as well."""
        if role not in self.roles and not self.is_mapped(role):
            known = names_of(self._aliases, role)
            for index in indexes:
                if stem(self.table.header[index]) in known:
                    return self.assign(role, index)
        return None

    def assign(self, role: str, index: int) -> None:
        self.roles[role] = index
        self.use(index, role)

    def release(self, role: str) -> None:
        index = self.roles.pop(role)
        self._taken.discard(index)
        self.summary.columns[self.table.header[index]] = NOT_USED

    def use(self, index: int, meaning: str) -> None:
        name = self.table.header[index]
        earlier = self.summary.columns[name]
        self.summary.columns[name] = (
            gettext("{earlier} and {meaning}", earlier=earlier, meaning=meaning)
            if index in self._taken
            else meaning
        )
        self._taken.add(index)

    def use_wide(self, noun: str, named: dict[str, int]) -> None:
        self.wide[noun] = {name: self.table.header[index] for name, index in named.items()}
        assert noun in _WIDE_NOUNS
        word = gettext(noun)
        self.summary.layout = gettext("a column for each {noun}", noun=word)
        for name, index in named.items():
            same = name == self.table.header[index]
            self.use(
                index, gettext("one {noun} each", noun=word) if same else f"{word} {quote(name)}"
            )

    def is_mapped(self, role: str) -> bool:
        return normalise(role) in self._mapping

    def free(self) -> list[int]:
        return [index for index in range(len(self.table.header)) if index not in self._taken]

    def free_and_named(self) -> list[int]:
        return [index for index in self.free() if not _UNNAMED.fullmatch(self.table.header[index])]

    def keep_as_fields(
        self, reserved: tuple[str, ...], indexes: list[int]
    ) -> list[tuple[str, int]]:
        """Unused columns, under names that an export can put beside ours."""
        kept = []
        for index in indexes:
            name = self.table.header[index]
            while stem(name) in reserved or (
                name != self.table.header[index] and name in self.table.header
            ):
                name = f"original {name}"
            self.use(index, gettext("kept as a field"))
            kept.append((name, index))
        return kept

    def missing(self, role: str, example: str, also: str = "") -> InputError:
        return InputError(
            gettext(
                "{file} has no column “{role}”; its header reads {columns}. Say which column it "
                "is with --map {role}=COLUMN{also}. If the file has no header, name its columns "
                "in order, as in --columns {example}.",
                file=self.summary.file,
                role=role,
                columns=listing(self.table.header, 12),
                also=also,
                example=example,
            )
        )

    def field_reader(
        self, reserved: tuple[str, ...], indexes: list[int]
    ) -> CellReader[dict[str, str]]:
        """Keeps these columns as fields. A list or an object gives a field for each part."""
        kept = self.keep_as_fields(reserved, indexes)
        nested = [name for name, index in kept if self.table.header[index] in self.summary.nested]

        def read(number: int, cells: list[str], findings: Findings) -> dict[str, str]:
            fields = {name: cells[index] for name, index in kept if cells[index]}
            for name in nested:
                if (value := parse_nested(fields.get(name, ""))) is None:
                    continue
                del fields[name]
                if len(parts := dict(leaves(value, name))) <= _MOST_PARTS:
                    fields |= parts
                else:
                    findings.remark(
                        number,
                        gettext("Cells of {name} with too many parts to keep", name=quote(name)),
                    )
            return fields

        return read

    def text_reader(self, role: str, index: int | None = None) -> CellReader[str]:
        """Of a list or an object it reads the only text within, and never the JSON."""
        if (at := self.roles.get(role) if index is None else index) is None:
            return lambda number, cells, findings: ""
        column = self.table.header[at]
        if column not in self.summary.nested:
            return lambda number, cells, findings: cells[at]

        def read(number: int, cells: list[str], findings: Findings) -> str:
            if (value := parse_nested(cells[at])) is None or is_conversation(value):
                return cells[at]
            if len(parts := dict(leaves(value, column))) < 2:
                return next(iter(parts.values()), "")
            raise AmbiguousError(
                gettext(
                    "In {file}, {column} holds several values. Say which is the {role}.",
                    file=self.summary.file,
                    column=quote(column),
                    role=role,
                ),
                (Choice(quote(parts[path]), {"map": [f"{role}={path}"]}) for path in [*parts][:8]),
            )

        return read

    def name_reader(self, role: str, default: str = "") -> CellReader[str]:
        """Reads a system's, criterion's or metric's name, which must not be empty."""
        if role not in self.roles:
            return lambda number, cells, findings: default
        return self._trimming_reader(role, self.roles[role], limits.NAME_CHARACTERS)

    def key_reader(self, role: str, index: int | None = None) -> CellReader[str]:
        """Where a whole column is integers, 3.0 is the key 3; 1.10 and 007 stay as they are."""
        index = self.roles[role] if index is None else index
        whole_numbers = self._holds_whole_numbers(index)
        return self._trimming_reader(role, index, limits.KEY_CHARACTERS, whole_numbers)

    def label_reader(self) -> Callable[[str], str]:
        is_numbered = "label" in self.roles and self._holds_whole_numbers(self.roles["label"])
        return _whole_number if is_numbered else lambda cell: composed(cell.strip())

    def _holds_whole_numbers(self, index: int) -> bool:
        return all(_WHOLE_NUMBER.fullmatch(cells[index]) for _, cells in self.table.rows())

    def _trimming_reader(
        self, role: str, index: int, limit: int, whole_numbers: bool = False
    ) -> CellReader[str]:
        name = quote(self.table.header[index])
        read_text = self.text_reader(role, index)
        prefix = self.options.key_prefix if role in ("item", "unit") else ""

        def read(number: int, cells: list[str], findings: Findings) -> str:
            key = composed(read_text(number, cells, findings).strip())
            if not key:
                findings.fault(
                    number,
                    gettext("the {role} ({name}) is empty. Fill it in.", role=role, name=name),
                )
            elif len(prefix) + len(key) > limit:
                findings.fault(
                    number,
                    gettext(
                        "the {role} ({name}) is over the limit of {limit} characters. Shorten "
                        "it, or choose another column with --map {role}=COLUMN.",
                        role=role,
                        name=name,
                        limit=limit,
                    ),
                )
            elif whole_numbers and not (key.isdigit() and key.isascii()):
                if _was_rounded(key):
                    findings.fault(
                        number,
                        gettext(
                            "the {role} {key} is a long number that a spreadsheet has rounded. "
                            "Open the original file with that column as text, and save it again.",
                            role=role,
                            key=quote(key),
                        ),
                    )
                key = _whole_number(key)
            return prefix + key

        return read

    def rank_reader(self) -> CellReader[int]:
        if "rank" not in self.roles:
            return lambda number, cells, findings: 1
        index = self.roles["rank"]
        ranks = {cells[index] for _, cells in self.table.rows()}
        numbers = {cell: parse_number(cell) for cell in ranks}
        shift = int(0 in numbers.values())
        if shift:
            self.summary.notes.append(gettext("Ranks begin at 0 in the file; 1 was added to each."))

        def read(number: int, cells: list[str], findings: Findings) -> int:
            rank = numbers[cells[index]]
            if rank is not None and rank.is_integer() and 0 <= rank <= limits.ROWS:
                return int(rank) + shift
            if cells[index].strip():
                findings.fault(
                    number,
                    gettext(
                        "the rank {cell} is not a whole number from 1 up. Correct it, or ignore "
                        "the column with --map rank=",
                        cell=quote(cells[index]),
                    ),
                )
            return 1

        return read

    def key_by_position(self, of: str = "") -> None:
        of = of or gettext("row")
        self.summary.keyed_by_position = True
        self.summary.notes.append(
            gettext("No column holds a key, so items are numbered by {of}, from 1.", of=of)
        )


def _decimal(cell: str) -> Decimal:
    return Decimal(cell.replace(",", "."))


def _whole_number(cell: str) -> str:
    return cell.strip() and f"{_decimal(cell).normalize(_EVERY_DIGIT):f}"


def _was_rounded(key: str) -> bool:
    """Excel saves 123456789012 as 1.23457E+11, and its neighbours too."""
    return int(_decimal(key).as_tuple().exponent) > 0 and abs(_decimal(key)) >= 10**11


def check_names(option: str, names: dict[str, str]) -> None:
    if any(not name.strip() or len(name) > limits.NAME_CHARACTERS for name in names):
        raise InputError(
            gettext(
                "A name in {option} has 1 to {limit} characters.",
                option=option,
                limit=limits.NAME_CHARACTERS,
            )
        )


def split_wide(table: Table, option: str, names: dict[str, str]) -> tuple[dict[str, int], str]:
    """The columns that an option names or, for one name that is no column, just that name."""
    check_names(option, names)
    if len(names) == 1:
        [(name, column)] = names.items()
        if not column and table.locate(name) is None:
            return {}, name
    return {name: table.require(column or name) for name, column in names.items()}, ""
