"""Tables of comparative answers: preferences between two systems, and best and worst."""

import hashlib
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple, TypeVar

from metaphorum.errors import InputError
from metaphorum.tables import limits, names
from metaphorum.tables.columns import CellReader, Columns, Reading, split_wide
from metaphorum.tables.findings import Findings, listing, quote
from metaphorum.tables.judgments.rows import STATUSES
from metaphorum.tables.numbers import FLAGS, parse_amount
from metaphorum.tables.options import ReadOptions
from metaphorum.tables.table import Table
from metaphorum.wording import gettext

T = TypeVar("T")

_SIDES = {
    names.normalise(word): side
    for side, words in {
        "a": "a model_a system_a response_a answer_a output_a left left_vote first 左",
        "b": "b model_b system_b response_b answer_b output_b right right_vote second 右",
        "tie": "tie tied tie_vote draw equal same both neither both_bad both_good both_bad_vote "
        "no_preference 平 平局 持平",
    }.items()
    for word in words.split()
}
_RELATIONS = {"a>b": "a", "a>>b": "a", "b>a": "b", "b>>a": "b", "a=b": "tie", "=": "tie"}
_FLAG_COLUMNS = {"winner_a": "a", "winner_b": "b", "winner_tie": "tie"}
_MEMBER = re.compile(r"(?:item|option|word|term|条目)(\d{1,2})")
_FLOAT = re.compile(r"(\d+)\.0")
_CELLS_KEPT = 200_000


class PreferenceRecord(NamedTuple):
    row: int
    winner: str
    """`a`, `b` or `tie`."""
    system_a: str
    system_b: str
    item: str
    criterion: str = "preference"
    annotator: str = ""
    """Empty where nobody is named."""
    lineup: str = ""
    position_a: float | None = 1
    position_b: float | None = 2
    length_a: float | None = None
    length_b: float | None = None
    grade: float | None = None
    unpaid: bool = False
    """A tie between identical outputs."""
    status: str = "counted"
    simulated: bool = False
    document: str = ""
    input: str = ""
    output_a: str = ""
    output_b: str = ""


class BestWorstRecord(NamedTuple):
    """One of the items that an answer chose from. Those of an answer have the same `row`."""

    row: int
    item: str
    choice: int
    """1 for the best, -1 for the worst, and otherwise 0."""
    lineup: str
    criterion: str = "best_worst"
    annotator: str = ""
    status: str = "counted"
    simulated: bool = False
    document: str = ""


def holds_preferences(table: Table, options: ReadOptions) -> bool:
    return _has(table, options, names.PREFERENCES, "system_a", "system_b") and any(
        _has(table, options, names.PREFERENCES, *roles)
        for roles in (["winner"], ["winner_a", "winner_b"])
    )


def holds_best_worst(table: Table, options: ReadOptions) -> bool:
    return _has(table, options, names.BEST_WORST, "best", "worst") and len(_members(table)) > 1


def _has(table: Table, options: ReadOptions, aliases: names.Aliases, *roles: str) -> bool:
    stems = set(map(names.stem, table.header))
    return all(options.mapping.get(role, stems & names.names_of(aliases, role)) for role in roles)


def _members(table: Table) -> list[int]:
    found = ((_MEMBER.fullmatch(names.stem(name)), at) for at, name in enumerate(table.header))
    return [at for _place, at in sorted((int(match[1]), at) for match, at in found if match)]


def read_preferences(table: Table, options: ReadOptions) -> Reading[PreferenceRecord]:
    """Every row is a vote. Without columns of positions, `system_a` is taken to have been first."""
    columns = Columns(table, options, names.PREFERENCES)
    columns.recognise()
    roles = columns.roles
    read_a, read_b = (
        _cached(columns, role, columns.name_reader) for role in ("system_a", "system_b")
    )
    read_winner, read_item = _winner_reader(columns), _item_reader(columns)
    defaults, details = _details(columns, PreferenceRecord._field_defaults)
    fields = list(PreferenceRecord._field_defaults)
    lengths = [
        (fields.index(f"length_{side}"), roles[f"output_{side}"])
        for side in "ab"
        if f"output_{side}" in roles and f"length_{side}" not in roles
    ]

    def records(findings: Findings) -> Iterator[PreferenceRecord]:
        systems, count = set[str](), 0
        for number, cells in table.rows():
            a, b = read_a(number, cells, findings), read_b(number, cells, findings)
            if a == b:
                findings.remark(number, gettext("Votes between a system and itself, left out"))
            elif winner := read_winner(number, cells, findings, a, b):
                rest = defaults.copy()
                for place, read in details:
                    rest[place] = read(number, cells, findings)
                for place, index in lengths:
                    rest[place] = len(cells[index])
                systems.update((a, b))
                count += 1
                item = read_item(number, cells, findings)
                yield PreferenceRecord._make([number, winner, a, b, item, *rest])
        _conclude(columns, findings, count)
        columns.summary.note_lookalikes(sorted(systems))

    return Reading(columns, records)


def read_best_worst(table: Table, options: ReadOptions) -> Reading[BestWorstRecord]:
    columns = Columns(table, options, names.BEST_WORST)
    columns.recognise()
    roles, members = columns.roles, _members(table)
    for index in members:
        columns.use(index, "item")
    defaults, details = _details(columns, BestWorstRecord._field_defaults)

    def key(cell: str) -> str:
        """A column with blanks is often saved as 595.0 where the others have 595."""
        cell = whole[1] if (whole := _FLOAT.fullmatch(cell.strip())) else cell.strip()
        return options.key_prefix + cell if cell and cell not in options.missing else ""

    def records(findings: Findings) -> Iterator[BestWorstRecord]:
        count = 0
        for number, cells in table.rows():
            items = [item for index in members if (item := key(cells[index]))]
            best, worst = key(cells[roles["best"]]), key(cells[roles["worst"]])
            if not best and not worst:
                findings.remark(number, gettext("Rows left out because they hold no answer"))
            elif fault := _best_worst_fault(items, best, worst):
                findings.fault(number, fault)
            else:
                rest = defaults.copy()
                for place, read in details:
                    rest[place] = read(number, cells, findings)
                named = cells[roles["tuple"]].strip() if "tuple" in roles else ""
                lineup = named or _short(" | ".join(sorted(items)))
                count += 1
                for item in items:
                    choice = (item == best) - (item == worst)
                    yield BestWorstRecord._make([number, item, choice, lineup, *rest])
        _conclude(columns, findings, count)

    return Reading(columns, records)


def _best_worst_fault(items: list[str], best: str, worst: str) -> str:
    if max(map(len, items), default=0) > limits.KEY_CHARACTERS:
        return gettext(
            "an item is over the limit of {limit} characters. Give keys in place of texts.",
            limit=limits.KEY_CHARACTERS,
        )
    if len(set(items)) < len(items):
        return gettext("an item stands twice among {items}. Correct it.", items=listing(items))
    if best == worst:
        return gettext("{item} is both the best and the worst. Correct it.", item=quote(best))
    if strangers := [choice for choice in (best, worst) if choice not in items]:
        return gettext(
            "the choice {choice} is none of the row’s items, {items}. Write one of those.",
            choice=quote(strangers[0]),
            items=listing(items),
        )
    return ""


def _conclude(columns: Columns, findings: Findings, count: int) -> None:
    findings.conclude()
    summary = columns.summary
    if not count:
        nothing = gettext("{file} holds no judgments.", file=summary.file)
        raise InputError(" ".join([nothing, *summary.notes]))
    summary.counts["judgments"] = count


def _winner_reader(columns: Columns) -> Callable[[int, list[str], Findings, str, str], str]:
    """A winner is a side or one of the row's two systems. Empty where there is no answer."""
    roles, missing = columns.roles, columns.options.missing
    is_ours = columns.table.header[roles["system_a"]] == "system_a"
    sides: dict[str, str] = {}

    def from_flags(number: int, cells: list[str], findings: Findings, a: str, b: str) -> str:
        flags = {
            side: FLAGS.get(cells[roles[role]].strip().casefold().removesuffix(".0") or "0")
            for role, side in _FLAG_COLUMNS.items()
            if role in roles
        }
        chosen = [side for side, flag in flags.items() if flag]
        if len(chosen) > 1 or None in flags.values():
            findings.fault(number, gettext("one column of the winner must be 1, and the others 0."))
        elif not chosen:
            findings.remark(number, gettext("Rows left out because they hold no answer"))
        return chosen[0] if chosen else ""

    def from_word(number: int, cells: list[str], findings: Findings, a: str, b: str) -> str:
        cell = cells[roles["winner"]].strip()
        if (side := sides.get(cell)) is None:
            relation = _RELATIONS.get("".join(cell.casefold().split()))
            side = sides[cell] = relation or _SIDES.get(names.stem(cell), "")
        named = "a" if cell == a else "b" if cell == b else ""
        if named and side and named != side and not (is_ours and cell == side):
            findings.fault(
                number,
                gettext(
                    "the winner {cell} could be a side or a system. Write left, right or tie.",
                    cell=quote(cell),
                ),
            )
        elif not cell or cell in missing:
            findings.remark(number, gettext("Rows left out because they hold no answer"))
            return ""
        elif not side and not named:
            findings.fault(
                number,
                gettext(
                    "the winner {cell} is not a, b, tie or one of the row’s two systems. Correct "
                    "it or, if it means that no answer was given, name it with --missing.",
                    cell=quote(cell),
                ),
            )
        return side or named

    return from_word if "winner" in roles else from_flags


def _item_reader(columns: Columns) -> CellReader[str]:
    roles, prefix = columns.roles, columns.options.key_prefix
    # A plain `id` beside a prompt mostly numbers the votes, and would hide that they share prompts.
    is_guessed = "item" in roles and "input" in roles and not columns.is_mapped("item")
    if is_guessed and names.stem(columns.table.header[roles["item"]]) in names.ROW_NUMBERS:
        columns.release("item")
    if "item" in roles:
        return _cached(columns, "item", columns.key_reader)
    if "input" not in roles:
        columns.key_by_position()
        return lambda number, cells, findings: f"{prefix}{number}"
    columns.summary.notes.append(
        gettext("No column holds a key, so items are known by their text.")
    )
    index = roles["input"]
    return lambda number, cells, findings: prefix + _short(cells[index].strip() or f"#{number}")


def _short(text: str) -> str:
    if len(text) <= 60:
        return text
    return f"{text[:40]}… {hashlib.sha256(text.encode(errors='replace')).hexdigest()[:16]}"


def _cached(columns: Columns, role: str, reader: Callable[[str], CellReader[T]]) -> CellReader[T]:
    """The same cells come again and again. Reading each once also makes rows share their texts."""
    index, read = columns.roles[role], reader(role)
    known: dict[str, T] = {}

    def read_once(number: int, cells: list[str], findings: Findings) -> T:
        if (value := known.get(cells[index])) is None:
            value = read(number, cells, findings)
            if len(known) < _CELLS_KEPT and not findings.has_faults:
                known[cells[index]] = value
        return value

    return read_once


def _details(
    columns: Columns, defaults: Mapping[str, Any]
) -> tuple[list[Any], list[tuple[int, CellReader[Any]]]]:
    """The optional fields' defaults, and a reader with its place for each that has a column."""
    table, options, given = columns.table, columns.options, dict(defaults)
    for role, named in (("criterion", options.criteria), ("annotator", options.annotators)):
        wide, only = split_wide(table, f"--{role}", named)
        if wide or (only and role in columns.roles):
            raise InputError(
                gettext(
                    "Each row of {file} is one vote, so --{role} can only name the {role} of a "
                    "file that has no such column. To choose a column, use --map {role}=COLUMN.",
                    file=columns.summary.file,
                    role=role,
                )
            )
        given[role] = only or given[role]

    def reader(role: str) -> CellReader[Any]:
        index, default = columns.roles[role], given[role]
        if role == "criterion":
            return columns.name_reader(role)
        if role == "annotator":
            read = columns.key_reader(role)
            return lambda number, cells, findings: (
                cells[index].strip() and read(number, cells, findings)
            )
        if role == "status":
            return _word_reader(role, index, STATUSES.get, default)
        if isinstance(default, bool):
            return _word_reader(role, index, FLAGS.get, default)
        if role in ("input", "output_a", "output_b"):
            return columns.text_reader(role)
        if isinstance(default, str):
            return lambda number, cells, findings: cells[index].strip()
        return _word_reader(role, index, parse_amount, None)

    texts = ("input", "output_a", "output_b")
    readers = [
        (place, reader(role) if role in texts else _cached(columns, role, reader))
        for place, role in enumerate(given)
        if role in columns.roles
    ]
    return list(given.values()), readers


def _word_reader(role: str, index: int, parse: Callable[[str], Any], blank: Any) -> CellReader[Any]:
    def read(number: int, cells: list[str], findings: Findings) -> Any:
        if not (cell := cells[index].strip()):
            return blank
        if (value := parse(cell.casefold())) is None:
            findings.fault(
                number,
                gettext(
                    "{cell} cannot be read as “{role}”. Correct it, or ignore the column with "
                    "--map {role}=",
                    cell=quote(cell),
                    role=role,
                ),
            )
        return value

    return read
