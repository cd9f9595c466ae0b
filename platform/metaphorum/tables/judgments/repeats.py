"""An annotator who answers the same question about the same unit twice."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice

from metaphorum.errors import AmbiguousError, Choice, InputError
from metaphorum.tables.columns import Columns
from metaphorum.tables.findings import Findings, listing, quote
from metaphorum.tables.judgments import kinds_of_columns as kinds
from metaphorum.tables.judgments.groups import choices_for
from metaphorum.tables.judgments.layouts import unit_columns
from metaphorum.tables.names import SHEET
from metaphorum.tables.records import JudgmentRecord
from metaphorum.wording import gettext

Numbered = tuple[int, JudgmentRecord]

_COMPARED_ROWS = 50_000
_MOST_COLUMNS = 50
# Slips and second thoughts are rarer than this.
_SLIP_SHARE = 0.2
_BITS = 40
_MASK = (1 << _BITS) - 1


def _place(answer: JudgmentRecord) -> int:
    return hash((answer.unit, answer.criterion, answer.annotator, answer.system, answer.rank))


class Repeats:
    """Keeps hashes, not answers, so that a million rows take about 100 MB."""

    def __init__(self, columns: Columns, answers: Iterable[Numbered]) -> None:
        self._columns, self._is_checked = columns, False
        self._rule = rule = columns.options.repeats or "refuse"
        self._to_come: Counter[int] = Counter()
        if rule == "last":
            self._to_come.update(_place(a) for _, a in answers if a.status == "counted")

    def settle(self, answers: Iterable[Numbered], findings: Findings) -> Iterator[Numbered]:
        # For each unit, criterion and annotator: the first row, what it said, and of which output.
        firsts: dict[int, int] = {}
        later: Counter[int] = Counter()
        for number, answer in answers:
            if answer.status != "counted":
                yield number, answer
                continue
            if self._rule == "last":
                self._to_come[_place(answer)] -= 1
                if self._to_come[_place(answer)]:
                    findings.remark(
                        number, gettext("Answers left out because a later one replaces them")
                    )
                    continue
            said = hash((answer.item, answer.value)) & _MASK
            output = hash((answer.system, answer.rank)) & _MASK
            question = hash((answer.unit, answer.criterion, answer.annotator))
            first = firsts.get(question)
            if first is None:
                firsts[question] = (number << _BITS | said) << _BITS | output
                yield number, answer
                continue
            first_row = first >> 2 * _BITS
            later[_place(answer)] += 1
            earlier = later[_place(answer)] - (first & _MASK != output)
            if earlier:
                if (kept := self._repeat(number, answer, first_row, earlier, findings)) is not None:
                    yield number, kept
            elif first >> _BITS & _MASK == said:
                yield number, answer
            else:
                findings.fault(
                    number,
                    gettext(
                        "it shares the unit {unit} with row {first_row}, but not its item and "
                        "answer. Correct it, or ignore the column with --map unit=",
                        unit=quote(answer.unit),
                        first_row=first_row,
                    ),
                )

    def _repeat(
        self, number: int, answer: JudgmentRecord, first_row: int, earlier: int, findings: Findings
    ) -> JudgmentRecord | None:
        if self._rule == "separate":
            findings.remark(
                number, gettext("Repeated answers by one annotator, kept as units of their own")
            )
            return answer._replace(unit=f"{answer.unit} (repeat {earlier})")
        if self._rule == "first":
            findings.remark(number, gettext("Answers left out because they repeat an earlier one"))
            return None
        if not self._is_checked:
            self._is_checked = True
            _require_a_whole_key(self._columns)
        system = gettext(" of {system}", system=quote(answer.system)) if answer.system else ""
        findings.fault(
            number,
            gettext(
                "{annotator} already answered {criterion} for item {item}{system} in row "
                "{first_row}. Remove one, or choose first, last or separate with --repeats.",
                annotator=quote(answer.annotator),
                criterion=quote(answer.criterion),
                item=quote(answer.item),
                system=system,
                first_row=first_row,
            ),
        )
        return None


def _require_a_whole_key(columns: Columns) -> None:
    """Rows that only seem to repeat are about different things, and --repeats would drop them."""
    table, roles = columns.table, columns.roles
    naming = unit_columns(columns) + [roles[role] for role in ("annotator",) if role in roles]
    rows = [cells for _, cells in islice(table.rows(), _COMPARED_ROWS)]

    def repeats(indexes: list[int]) -> int:
        return len(rows) - len({tuple(cells[index] for index in indexes) for cells in rows})

    count = repeats(naming)
    are_many = count > max(_SLIP_SHARE * len(rows), 2)
    # A column of words may have been taken for a criterion.
    taken = map(table.header.index, columns.wide.get("criterion", {}).values())
    others = columns.free() + [i for i in taken if not kinds.numbers_in(kinds.sample_of(table, i))]
    telling, choices = [], []
    for index in others[:_MOST_COLUMNS] if count else ():
        name, values = table.header[index], list(dict.fromkeys(cells[index] for cells in rows))
        is_key, are_few = kinds.is_key_name(name), len(values) <= kinds.MOST_CATEGORIES
        is_category = are_few and not kinds.numbers_in(values)
        is_plausible = is_key or name == SHEET or not kinds.keeps_records(name)
        if (
            not (is_plausible and (are_many or is_key or is_category))
            or "" in values
            or (len(values) == len(rows) and name != SHEET)
            or repeats([*naming, index]) > count / 10
        ):
            continue
        telling.append(name)
        key = f"{table.header[roles['item']]}+{name}" if "item" in roles else name
        texts = [roles[role] for role in ("input", "output") if role in roles]
        if (
            "item" in roles
            or repeats([i for i in naming if i not in texts] + [index]) <= count / 10
        ):
            description = gettext("{column} tells items apart", column=quote(name))
            choices.append(Choice(description, {"map": [f"item={key}"]}))
        if are_few and not (is_key and "item" not in roles):
            choices += choices_for(name, columns.roles.keys() | columns.wide.keys() | {"annotator"})
            description = gettext("Only {value} counts", value=quote(values[0]))
            choices.append(Choice(description, {"where": [f"{name}={values[0]}"]}))
    if choices:
        raise AmbiguousError(
            gettext(
                "In {file}, {count:,} rows seem to repeat an answer, but they differ in {columns}. "
                "Say what that is:",
                file=table.summary.file,
                count=count,
                columns=listing(telling),
            ),
            choices,
        )
    if are_many:
        raise InputError(
            gettext(
                "In {file}, {count:,} of {total:,} rows have the item and annotator of an earlier "
                "one. That is too many for slips, so something else tells them apart. Name its "
                "column with --map item=, system= or criterion=, or add one.",
                file=table.summary.file,
                count=count,
                total=len(rows),
            )
        )
