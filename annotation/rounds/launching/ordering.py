"""The order of a round's tasks.

An item's tasks stand together, so a round that stops early has rated all systems on a random
sample of items. Within an item the systems follow a row of a random Latin square, so each is
first, second and so on equally often. The rows of many squares are shuffled together, so that one
item's order says nothing of the next.
"""

import random
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import TypeVar

T = TypeVar("T")

# Positions are sparse, so that amendments can put tasks in between.
ITEM_GAP = 1 << 32
TASK_GAP = 2


def latin_rows(systems: Sequence[str], rng: random.Random) -> Iterator[list[str]]:
    size = len(systems)
    while True:
        symbols, columns = rng.sample(systems, size), rng.sample(range(size), size)
        for shift in rng.sample(range(size), size) or [0]:
            yield [symbols[(column + shift) % size] for column in columns]


def shuffled_rows(rows: Iterator[list[str]], count: int, rng: random.Random) -> list[list[str]]:
    """The next rows, with their squares mixed.

    Within a square the last row follows from the others, so whoever recognised one output of two
    systems would know the three next to it.
    """
    return rng.sample(list(islice(rows, count)), count)


def ordered_units(
    systems: Mapping[T, Sequence[str]], row: Sequence[str], rng: random.Random
) -> list[T]:
    """Units in the order of a row, which names a system once for each of its outputs.

    `systems` has those of each unit. A shared unit takes a place of one of them, at random.
    """
    free = defaultdict(list)
    for place in rng.sample(range(len(row)), len(row)):
        free[row[place]].append(place)
    places = {unit: free[rng.choice(own)].pop() if own else 0 for unit, own in systems.items()}
    return sorted(systems, key=places.__getitem__)


def start_among_remaining(frontier: int, last: int, rng: random.Random) -> int:
    """A random start for an added item, among the items that nobody has reached."""
    gap = rng.randint(frontier // ITEM_GAP, max(frontier, last) // ITEM_GAP)
    return gap * ITEM_GAP + rng.randrange(ITEM_GAP // 2, ITEM_GAP - (1 << 24), TASK_GAP)
