"""Which unit of a HIT a numbered column belongs to, as in `Input.text3` and `Answer.3fluency`."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

_NUMBER = re.compile(r"([0-9]{1,6})")


@dataclass(frozen=True)
class Slotted:
    """A column's name without its unit's number, and that unit's place in the HIT."""

    name: str
    # None if the column is about the whole HIT.
    slot: int | None = None


def assign_slots(
    inputs: Iterable[str], answers: Iterable[str]
) -> tuple[dict[str, Slotted], dict[str, Slotted]]:
    """Slots count from 1. A HIT has several only if both its inputs and answers are numbered."""
    input_families, answer_families = _families(inputs), _families(answers)
    runs = [
        {numbers[place] for numbers in family.values()}
        for family in input_families.values()
        for place in range(len(next(iter(family.values()))))
    ]
    longest: set[int] = max(runs, key=len, default=set())
    slots = sorted(longest)
    slotted_answers = _slot(answer_families, slots)
    if len(slots) < 2 or all(column.slot is None for column in slotted_answers.values()):
        return _slot(input_families, []), _slot(answer_families, [])
    return _slot(input_families, slots), slotted_answers


def without_numbers(name: str) -> str:
    return _tidy(_NUMBER.sub("", name))


def _families(names: Iterable[str]) -> dict[tuple[str, ...], dict[str, list[int]]]:
    """Names that differ only in their numbers, each with those numbers."""
    families: defaultdict[tuple[str, ...], dict[str, list[int]]] = defaultdict(dict)
    for name in names:
        parts = _NUMBER.split(name)
        families[tuple(parts[::2])][name] = [int(part) for part in parts[1::2]]
    return families


def _slot(
    families: dict[tuple[str, ...], dict[str, list[int]]], slots: list[int]
) -> dict[str, Slotted]:
    slotted = {}
    for texts, family in families.items():
        runs = [sorted({n[place] for n in family.values()}) for place in range(len(texts) - 1)]
        # Inputs may count from 1 while answers count from 0, so a run of the right length will do.
        fits = [place for place, run in enumerate(runs) if run == slots]
        fits += [place for place, run in enumerate(runs) if len(run) == len(slots)]
        partial = [p for p, run in enumerate(runs) if len(run) > 1 and set(run) < set(slots)]
        for name, numbers in family.items():
            if not slots or not (fits or partial):
                slotted[name] = Slotted(name)
                continue
            place = (fits or partial)[0]
            parts = _NUMBER.split(name)
            del parts[2 * place + 1]
            run = runs[place] if fits else slots
            slotted[name] = Slotted(_tidy("".join(parts)), run.index(numbers[place]) + 1)
    return slotted


def _tidy(name: str) -> str:
    return re.sub(r"([ _.-])[ _.-]+", r"\1", name).strip(" _.-") or "label"
