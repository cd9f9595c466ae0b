"""What the answers to each criterion are: numbers however spelt, or text as typed."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable

from metaphorum.errors import InputError
from metaphorum.tables.findings import Findings, Summary, listing, quote
from metaphorum.tables.judgments.offsets import beyond
from metaphorum.tables.lists import format_list, labels_in, parse_list
from metaphorum.tables.marks import format_spans, holds_spans, parse_spans, read_spans
from metaphorum.tables.names import composed
from metaphorum.tables.nested import leaves, parse_nested
from metaphorum.tables.numbers import (
    MISSING,
    choose_decimal,
    format_number,
    missing_test,
    parse_labelled,
    parse_number,
)
from metaphorum.tables.options import ReadOptions
from metaphorum.tables.records import JudgmentRecord
from metaphorum.wording import gettext

# Above this share, words among numbers are taken to be categories and not slips.
_SLIP_SHARE = 0.2
_MOST_CATEGORIES = 50
_MOST_SETS = 2000
_LONGEST_SCALE = 11
_OUT_OF = re.compile(r"([0-9]{1,3}(?:\.[0-9]+)?) ?(?:/|out of) ?([0-9]{1,3})")
_DEGREE = re.compile(r"(?:strongly|very|somewhat|slightly|extremely|moderately) ", re.IGNORECASE)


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
        # Before that, the cells that are another way to write a list, a label or a number.
        self._spellings: dict[str, dict[str, str]] = {}
        self._orders_used: set[tuple[str, ...]] = set()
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
            self._spellings[criterion] = {}
            if not self._options.values_as_text:
                for respell in (self._lists, self._ordered_words, self._labelled_numbers):
                    self._respell(criterion, counts, respell(criterion, counts))
                self._decide_criterion(criterion, counts)
        if unused := [order for order in self._options.orders if order not in self._orders_used]:
            raise InputError(
                gettext(
                    "No answer is one of the words in --order, {words}. The answers are {answers}.",
                    words=listing(unused[0]),
                    answers=listing(self._first_rows),
                )
            )
        self._summary.note_lookalikes(self._counts)
        self._counts.clear()
        self._first_rows.clear()

    def clean(
        self, number: int, answer: JudgmentRecord, findings: Findings
    ) -> JudgmentRecord | None:
        if not answer.applicable:
            return answer._replace(value="")
        value: str | None = self._spellings[answer.criterion].get(answer.value, answer.value)
        if fault := self._faults[answer.criterion].get(value or ""):
            findings.fault(number, fault)
            return None
        value = self._meanings[answer.criterion].get(value or "", value)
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

    def _respell(self, criterion: str, counts: Counter[str], new: dict[str, str]) -> None:
        spellings = self._spellings[criterion]
        spellings.update({cell: new.get(now, now) for cell, now in spellings.items()})
        for cell, count in [(cell, counts.pop(cell)) for cell in new]:
            spellings.setdefault(cell, new[cell])
            self._first_rows.setdefault(new[cell], self._first_rows[cell])
            if self._is_missing(new[cell]):
                self._meanings[criterion][new[cell]] = None
            else:
                counts[new[cell]] += count

    def _lists(self, criterion: str, counts: Counter[str]) -> dict[str, str]:
        """Tools write a single choice as a list of one or bare, and several with a sign between."""
        cells = [cell for cell in counts if cell.strip().casefold() not in {"", *MISSING}]
        if self._is_export or (holds_spans(cells) and cells != ["[]"]):
            return {}
        nested = {cell: value for cell in cells if (value := parse_nested(cell)) is not None}
        if not nested:
            return self._joined_labels(criterion, cells)
        if len(cells) - len(nested) > _MOST_CATEGORIES:
            return {}  # Free text, some of which is code.
        sets = {cell: [cell] for cell in cells}
        for cell, value in nested.items():
            parts = dict(leaves(value, "COLUMN"))
            if (labels := parse_list(cell)) is not None or len(parts) < 2:
                sets[cell] = list(parts.values()) if labels is None else labels
                continue
            del sets[cell]
            self._faults[criterion][cell] = gettext(
                "{cell} holds several values. Name the one that is the answer, as in "
                "--map value={path}, or each criterion's with --criterion NAME={path}.",
                cell=quote(cell),
                path=next(iter(parts)),
            )
        if all(len(set(labels)) == 1 for labels in sets.values()):
            return {cell: labels[0] for cell, labels in sets.items()}
        return {c: format_list(composed(w.strip()) for w in labels) for c, labels in sets.items()}

    def _joined_labels(self, criterion: str, cells: list[str]) -> dict[str, str]:
        """`joy#irony` is a set if joy also stands alone, and `joy;irony` if `irony;joy` occurs."""
        for sign in "#;|," if len(cells) <= _MOST_SETS else "":
            sets = {cell: frozenset(map(str.strip, cell.split(sign))) for cell in cells}
            several = {cell.strip(): own for cell, own in sets.items() if len(own) > 1}
            labels = {label for own in sets.values() for label in own}
            if "" in labels or len(labels) > _MOST_CATEGORIES or len(set(sets.values())) < 2:
                continue
            is_reordered = len(set(several.values())) < len(several)
            stand_alone = any(not own.isdisjoint(cells) for own in several.values())
            are_words = any(parse_number(label) is None for label in labels)
            if (is_reordered and (are_words or sign != ",")) or (
                stand_alone and sign in "#;|" and are_words
            ):
                self._summary.notes.append(
                    gettext(
                        "Answers to {criterion} were read as sets of labels, with {sign} between "
                        "them. --values-as-text keeps them whole.",
                        criterion=quote(criterion),
                        sign=quote(sign),
                    )
                )
                return {cell: format_list(map(composed, own)) for cell, own in sets.items()}
        return {}

    def _ordered_words(self, criterion: str, counts: Counter[str]) -> dict[str, str]:
        def fitting(order: tuple[str, ...]) -> dict[str, str]:
            points = {word.casefold(): str(point) for point, word in enumerate(order, 1)}
            plain = {cell: composed(" ".join(cell.split())).casefold() for cell in counts}
            return {cell: points[word] for cell, word in plain.items() if word in points}

        order = max(self._options.orders, key=lambda each: len(fitting(each)), default=())
        if not order or not (points := fitting(order)) or len(counts) > _MOST_CATEGORIES:
            return {}
        self._orders_used.add(order)
        for cell in counts.keys() - points.keys():
            if cell.strip().casefold() not in {"", *MISSING}:
                self._faults[criterion][cell] = gettext(
                    "{cell} is not in --order. Add it there or, if it means no answer, name it "
                    "with --missing.",
                    cell=quote(cell),
                )
        return points

    def _labelled_numbers(self, criterion: str, counts: Counter[str]) -> dict[str, str]:
        """Only where each number has one label, so “2 cats” and “2 dogs” stay categories."""
        if self._is_export or len(counts) > _MOST_CATEGORIES:
            return {}
        found = {cell: parts for cell in counts if (parts := parse_labelled(cell))[1]}
        shares = {cell: share for cell in counts if (share := _OUT_OF.fullmatch(cell.strip()))}
        if len({share[2] for share in shares.values()}) == 1:
            found |= {cell: (share[1], share[2]) for cell, share in shares.items()}
        labels = set(found.values())
        others = [c for c in counts if c not in found and parse_number(c) is None]
        is_a_scale = len({number for number, _label in labels}) == len(labels)
        if not found or not is_a_scale or sum(counts[c] for c in others) > counts.total() / 2:
            return {}
        self._summary.notes.append(
            gettext(
                "Answers to {criterion} such as {cell} were read as their numbers.",
                criterion=quote(criterion),
                cell=quote(next(iter(found))),
            )
        )
        return {cell: number for cell, (number, _label) in found.items()}

    def _decide_criterion(self, criterion: str, counts: Counter[str]) -> None:
        meanings, scale = self._meanings[criterion], self._options.scale
        blank = {"", *(() if self._is_export else MISSING)}
        blanks = {cell for cell in counts if cell.strip().casefold() in blank}
        if labels_in(counts.keys() - blanks):
            meanings.update(dict.fromkeys(blanks))
            meanings.update({c: format_list(parse_list(c) or ()) for c in counts.keys() - blanks})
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
            if cell in self._faults[criterion]:
                continue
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

    def _decide_categories(
        self, criterion: str, counts: Counter[str], numbers: dict[str, float]
    ) -> None:
        if len(counts) > _MOST_CATEGORIES or self._is_export:
            return
        meanings = {cell: composed(cell.strip()) for cell in counts}
        meanings |= {cell: format_number(n) for cell, n in numbers.items() if "," not in cell}
        self._meanings[criterion].update(meanings)
        categories = set(meanings.values())
        self._summary.note_lookalikes(sorted(categories))
        if len(categories) > 2 and any(map(_DEGREE.match, categories)):
            self._summary.notes.append(
                gettext(
                    "The answers to {criterion} look like a scale, but were read as categories "
                    "with no order. List them from lowest to highest with --order.",
                    criterion=quote(criterion),
                )
            )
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
