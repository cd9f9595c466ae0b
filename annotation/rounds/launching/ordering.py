"""The order of a round's tasks.

An item's tasks stand together, so a round that stops early has rated all systems on a random
sample of items. Within an item the systems follow the rows of random Latin squares, so each is
first, second and so on equally often, in no pattern that an annotator could learn.
"""

import random
from collections.abc import Iterator, Sequence

from annotation.rounds.launching.sampling import PlannedItem

# Positions are sparse, so that amendments can put tasks in between.
ITEM_GAP = 1 << 32
TASK_GAP = 2


def latin_rows(systems: Sequence[str], rng: random.Random) -> Iterator[list[str]]:
    while True:
        square = rng.sample(systems, len(systems))
        for shift in rng.sample(range(len(square)), len(square)) or [0]:
            yield square[shift:] + square[:shift]


def ordered_units(item: PlannedItem, row: Sequence[str], rng: random.Random) -> list[str | None]:
    """The item's units in the row's order; a shared unit follows one of its systems, at random."""
    slots = {}
    turns = dict.fromkeys(row, 0)
    for text in rng.sample(list(item.units), len(item.units)):
        if sources := item.units[text]:
            system = rng.choice(sources).system
            slots[text] = (turns[system], row.index(system))
            turns[system] += 1
    return sorted(item.units, key=lambda text: slots.get(text, (0, 0)))


def start_among_remaining(frontier: int, last: int, rng: random.Random) -> int:
    """A random start for an added item, among the items that nobody has reached."""
    gap = rng.randint(frontier // ITEM_GAP, max(frontier, last) // ITEM_GAP)
    return gap * ITEM_GAP + rng.randrange(ITEM_GAP // 2, ITEM_GAP - (1 << 24), TASK_GAP)
