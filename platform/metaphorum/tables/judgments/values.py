"""What the answers to each criterion are: numbers however spelt, or text as typed."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from metaphorum.tables.findings import Findings, Summary, listing, quote
from metaphorum.tables.judgments.offsets import beyond
from metaphorum.tables.lists import format_list, labels_in, parse_list
from metaphorum.tables.marks import format_spans, holds_spans, parse_spans, read_spans
from metaphorum.tables.numbers import (
    MISSING,
    choose_decimal,
    format_number,
    missing_test,
    parse_number,
)
from metaphorum.tables.options import ReadOptions
from metaphorum.tables.records import JudgmentRecord
from metaphorum.wording import gettext

# Above this share, words among numbers are taken to be categories and not slips.
_SLIP_SHARE = 0.2
_MOST_CATEGORIES = 50
_LONGEST_SCALE = 11


class Values:
    """Call `decide` with the row, criterion and value of every answer, then `clean` with each."""

    def __init__(self, options: ReadOptions, summary: Summary, *, is_export: bool) -> None:
        self._options = options
        self._summary = summary
        # Our own exports mark unasked questions in a column, so NA in them is an answer.
        self._is_export = is_export
        self._is_missing = missing_test(options.missing)
        self._counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self._first_rows: dict[str, int] = {}
        # For each criterion, the cells that do not stand for themselves. None is no answer.
        self._meanings: dict[str, dict[str, str | None]] = {}
        self._faults: dict[str, dict[str, str]] = {}
        self._of_spans: set[str] = set()

    def decide(self, values: Iterable[tuple[int, str, str]]) -> None:
        for number, criterion, value in values:
            self._counts[criterion][value] += 1
            self._first_rows.setdefault(value, number)
        for criterion, counts in self._counts.items():
            self._meanings[criterion] = dict.fromkeys(filter(self._is_missing, counts))
            self._faults[criterion] = {}
            for cell in self._meanings[criterion]:
                del counts[cell]
            if not self._options.values_as_text:
                self._decide_criterion(criterion, counts)
        self._summary.note_lookalikes(self._counts)
        self._counts.clear()
        self._first_rows.clear()

    def clean(
        self, number: int, answer: JudgmentRecord, findings: Findings
    ) -> JudgmentRecord | None:
        if not answer.applicable:
            return answer._replace(value="")
        if fault := self._faults[answer.criterion].get(answer.value):
            findings.fault(number, fault)
            return None
        value = self._meanings[answer.criterion].get(answer.value, answer.value)
        if value is None:
            findings.remark(
                number,
                gettext("Cells of {cell} taken as no answer", cell=quote(answer.value.strip())),
            )
            return None
        if answer.criterion in self._of_spans:
            end = max((span.extent.stop for span in read_spans(value)), default=0)
            if fault := beyond(end, answer.output or ("" if answer.system else answer.input)):
                findings.fault(number, fault)
        return answer if value == answer.value else answer._replace(value=value)

    def _decide_criterion(self, criterion: str, counts: Counter[str]) -> None:
        meanings, scale = self._meanings[criterion], self._options.scale
        blank = {"", *(() if self._is_export else MISSING)}
        blanks = {cell for cell in counts if cell.strip().casefold() in blank}
        if labels_in(counts.keys() - blanks):
            meanings.update(dict.fromkeys(blanks) | self._as_sets(counts.keys() - blanks))
            return
        if holds_spans(marked := counts.keys() - blanks):
            self._of_spans.add(criterion)
            meanings.update(dict.fromkeys(blanks))
            meanings.update({cell: format_spans(parse_spans(cell) or ()) for cell in marked})
            return
        numbers = {
            cell: number
            for cell in counts
            if (number := parse_number(cell, self._options.decimal)) is not None
        }
        words = [cell for cell in counts if cell not in numbers and cell not in blanks]
        word_count = sum(counts[cell] for cell in words)
        number_count = sum(counts[cell] for cell in numbers)
        is_scale = (
            len(set(numbers.values())) > 2
            and word_count <= _SLIP_SHARE * (word_count + number_count)
        ) or (scale is not None and number_count > word_count)
        # A slider that many skipped.
        is_scale = is_scale or (len(numbers) > _LONGEST_SCALE and len(words) < len(numbers) / 3)
        if words and self._is_export:
            return
        if not numbers or (words and not is_scale):
            self._decide_categories(criterion, counts, numbers)
            return
        decimal = choose_decimal(
            ((self._first_rows[cell], cell) for cell in numbers),
            self._options.decimal,
            self._summary.separator,
        )
        if decimal == "comma":
            self._summary.notes.append(
                gettext(
                    "Commas in {criterion} were read as decimal marks.", criterion=quote(criterion)
                )
            )
        meanings.update(dict.fromkeys(blanks))
        for cell in list(numbers):
            if (number := parse_number(cell, decimal)) is None:
                words.append(cell)
                del numbers[cell]
            else:
                numbers[cell], meanings[cell] = number, format_number(number)
        remedy = gettext("Correct it, or leave such cells out with --missing")
        for cell in words:
            self._faults[criterion][cell] = gettext(
                "{cell} is not a number, as the other answers to {criterion} are. {remedy}, "
                "or read all answers as categories with --values-as-text.",
                cell=quote(cell),
                criterion=quote(criterion),
                remedy=remedy,
            )
        if scale is None:
            self._note_outliers(criterion, counts, numbers)
            return
        for cell, number in numbers.items():
            if not scale[0] <= number <= scale[1]:
                self._faults[criterion][cell] = gettext(
                    "{cell} is off the scale of {criterion}, {lowest:g} to {highest:g}. {remedy}.",
                    cell=quote(cell),
                    criterion=quote(criterion),
                    lowest=scale[0],
                    highest=scale[1],
                    remedy=remedy,
                )

    def _as_sets(self, cells: Iterable[str]) -> dict[str, str]:
        """Tools also write a single choice as a list, so lists of one throughout are labels."""
        sets = {cell: {label.strip() for label in parse_list(cell) or ()} for cell in cells}
        if not self._is_export and all(len(labels) == 1 for labels in sets.values()):
            return {cell: min(labels) for cell, labels in sets.items()}
        return {cell: format_list(labels) for cell, labels in sets.items()}

    def _decide_categories(
        self, criterion: str, counts: Counter[str], numbers: dict[str, float]
    ) -> None:
        if len(counts) > _MOST_CATEGORIES or self._is_export:
            return
        meanings = {cell: cell.strip() for cell in counts}
        meanings |= {cell: format_number(n) for cell, n in numbers.items() if "," not in cell}
        self._meanings[criterion].update(meanings)
        categories = set(meanings.values())
        self._summary.note_lookalikes(sorted(categories))
        odd = sorted(name for name in categories if name.casefold() in MISSING)
        if numbers or odd:
            self._summary.notes.append(
                gettext(
                    "The answers to {criterion} were read as the categories {categories}. If one "
                    "means no answer, name it with --missing.",
                    criterion=quote(criterion),
                    categories=listing(odd + sorted(categories.difference(odd))),
                )
            )

    def _note_outliers(
        self, criterion: str, counts: Counter[str], numbers: dict[str, float]
    ) -> None:
        """With no scale given, point out rare values far from a short run of common ones."""
        points: Counter[float] = Counter()
        for cell, number in numbers.items():
            points[number] += counts[cell]
        if len(points) > 15 or not all(point.is_integer() for point in points):
            return
        lowest = highest = points.most_common(1)[0][0]
        while lowest - 1 in points:
            lowest -= 1
        while highest + 1 in points:
            highest += 1
        far = {c: n for c, n in numbers.items() if not min(lowest, 0) <= n <= highest}
        if far and highest > lowest and sum(counts[c] for c in far) <= max(points.total() / 20, 1):
            places = ", ".join(
                gettext("{value:g} (row {number})", value=n, number=self._first_rows[c])
                for c, n in far.items()
            )
            self._summary.notes.append(
                gettext(
                    "Answers to {criterion} run from {lowest:g} to {highest:g}, but for "
                    "{places}, which may be off the scale. They were kept: refuse them with "
                    "--scale, or leave them out with --missing.",
                    criterion=quote(criterion),
                    lowest=lowest,
                    highest=highest,
                    places=places,
                )
            )
