"""Cutting a round's free places into paid pieces of work.

`free` gives the number of free places of each task ID, in the round's seeded order.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from math import ceil


@dataclass(frozen=True)
class Bundle:
    tasks: tuple[int, ...]
    places: int


def fixed_bundles(free: Mapping[int, int], size: int) -> Iterator[Bundle]:
    """Bundles that several people each do in full, so their tasks lack equally many answers."""
    filling: dict[int, list[int]] = defaultdict(list)
    for task, places in free.items():
        filling[places].append(task)
        if len(filling[places]) == size:
            yield Bundle(tuple(filling.pop(places)), places)
    for places, tasks in filling.items():
        yield Bundle(tuple(tasks), places)


def personal_bundle(free: Mapping[int, int], size: int) -> list[int]:
    """The tasks that lack most answers: taking these first needs the fewest people."""
    chosen = set(sorted(free, key=lambda task: -free[task])[:size])
    return [task for task in free if task in chosen]


def people_needed(free: Mapping[int, int], size: int) -> int:
    """How many personal bundles use up the free places, when nobody may do a task twice."""
    return max(ceil(sum(free.values()) / size), max(free.values(), default=0))
