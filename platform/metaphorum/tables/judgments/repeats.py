"""An annotator who answers the same question about the same unit twice."""

from collections import Counter
from collections.abc import Iterable, Iterator

from metaphorum.tables.findings import Findings, quote
from metaphorum.tables.records import JudgmentRecord
from metaphorum.wording import gettext

Numbered = tuple[int, JudgmentRecord]

_BITS = 40
_MASK = (1 << _BITS) - 1


def _place(answer: JudgmentRecord) -> int:
    return hash((answer.unit, answer.criterion, answer.annotator, answer.system, answer.rank))


class Repeats:
    """Keeps hashes, not answers, so that a million rows take about 100 MB."""

    def __init__(self, rule: str | None, answers: Iterable[Numbered]) -> None:
        self._rule = rule or "refuse"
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
        system = gettext(" of {system}", system=quote(answer.system)) if answer.system else ""
        findings.fault(
            number,
            gettext(
                "{annotator} already answered {criterion} for item {item}{system} in row "
                "{first_row}. Remove one, or choose with --repeats first, last or separate.",
                annotator=quote(answer.annotator),
                criterion=quote(answer.criterion),
                item=quote(answer.item),
                system=system,
                first_row=first_row,
            ),
        )
        return None
