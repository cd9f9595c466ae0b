"""Signs of careless work. They are advice to a manager and never reject anyone."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from statistics import median

_FEWEST_TIMES = 5
_FEWEST_ALIKE = 10
_FEWEST_GOLD = 3
_CHANCE = 0.01


class Sign(StrEnum):
    TOO_FAST = "too_fast"
    ALWAYS_ALIKE = "always_alike"
    MISSED_GOLD = "missed_gold"


@dataclass(frozen=True)
class Flag:
    annotator: str
    sign: Sign
    count: int
    """How many answers the flag rests on."""
    value: float | str
    """Median seconds, the repeated answer, or the number of gold units missed."""
    criterion: str = ""


def too_fast(seconds: Mapping[str, Sequence[float]], floor: float | None = None) -> Iterator[Flag]:
    """Median time below `floor`; by default, below a third of the typical annotator's."""
    medians = {who: median(times) for who, times in seconds.items() if len(times) >= _FEWEST_TIMES}
    if not medians:
        return
    limit = median(medians.values()) / 3 if floor is None else floor
    for who, pace in medians.items():
        if pace < limit:
            yield Flag(who, Sign.TOO_FAST, len(seconds[who]), round(pace, 1))


def always_alike(criterion: str, counts: Mapping[str, Counter[str]]) -> Iterator[Flag]:
    """One answer throughout, where the others' answers make such a run unlikely.

    In a corpus with few metaphors, twenty times "literal" is what a careful person says.
    """
    everyone = sum(counts.values(), Counter[str]())
    for who, own in counts.items():
        if len(own) != 1 or own.total() < _FEWEST_ALIKE:
            continue
        [(value, run)] = own.items()
        others = everyone - own
        share = (others[value] + 1) / (others.total() + 2)
        if share**run < _CHANCE:
            yield Flag(who, Sign.ALWAYS_ALIKE, run, value, criterion)


def missed_gold(right: Mapping[str, Sequence[bool]], min_accuracy: float) -> Iterator[Flag]:
    for who, marks in right.items():
        if len(marks) >= _FEWEST_GOLD and sum(marks) / len(marks) < min_accuracy:
            yield Flag(who, Sign.MISSED_GOLD, len(marks), marks.count(False))
