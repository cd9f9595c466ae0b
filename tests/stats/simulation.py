"""Simulated rating studies, against which tests and benchmarks check the test and the planner."""

import heapq
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from annotation.stats.comparison import Ratings
from annotation.stats.estimate import Codes


@dataclass(frozen=True)
class Design:
    """A rating is the sum of normal effects with these SDs, rounded and clipped to `scale`."""

    items: int = 250
    annotators: int = 10
    ratings_per_unit: int = 3
    difference: float = 0.0
    mean: float = 2.5
    scale: tuple[int, int] | None = (1, 4)
    """None leaves ratings continuous."""
    item_sd: float = 0.4
    unit_sd: float = 0.4
    leniency_sd: float = 0.3
    taste_sd: float = 0.0
    """Annotator by system: drawn anew for each annotator and each system."""
    noise_sd: float = 0.6
    unevenness: float = 0.0
    """The nth busiest annotator is drawn with weight n ** -unevenness."""
    same_annotators: bool = False
    """Whether both outputs for an item go to the same people."""
    at_once: int | None = None
    """How many work at a time, each up to an equal limit, in the engine's order; None: by lot."""
    shared: float = 0.0
    """The share of items for which both systems gave one text. `difference` is for the others."""
    missing: float = 0.0
    """The share of each system's outputs that go unrated."""
    systems: int = 2
    """Any beyond the first two lie midway between them."""
    documents: int | None = None
    document_sd: float = 0.0
    """Document by system: drawn anew for each document and each system."""
    document_unevenness: float = 0.0
    """The nth longest document has a share of the items that goes with n ** -this."""
    whole_documents: bool = False
    """Whether a system's outputs for a document all go to the same people."""

    def expected_means(self) -> tuple[float, float]:
        """The two systems' true means on the scale, which rounding and clipping pull together."""
        common = self.item_sd**2 + self.unit_sd**2 + self.leniency_sd**2 + self.noise_sd**2
        common += self.document_sd**2
        first, second = (
            (1 - self.shared) * self._expected(self.mean + shift, common + self.taste_sd**2)
            + self.shared * self._expected(self.mean, common)
            for shift in (self.difference / 2, -self.difference / 2)
        )
        return first, second

    def _expected(self, mean: float, variance: float) -> float:
        if self.scale is None:
            return mean
        thresholds = np.arange(*self.scale) + 0.5
        return float(self.scale[0] + ndtr((mean - thresholds) / variance**0.5).sum())


def simulate(design: Design, random: np.random.Generator) -> tuple[Ratings, ...]:
    """One study's ratings of each system, with new items and annotators."""
    items, each = design.items, min(design.ratings_per_unit, design.annotators)
    systems, document = design.systems, _documents(design)
    # Whoever comes first after an exponential wait takes the place; the busy wait less.
    waits = random.exponential(
        size=(1 if design.same_annotators else systems, items, design.annotators)
    )
    waits *= np.arange(1, design.annotators + 1) ** design.unevenness
    if design.whole_documents:
        waits = waits[:, document]
    annotator = np.argpartition(waits, each - 1)[..., :each] * np.ones((systems, 1, 1), np.intp)
    people = design.annotators
    if design.at_once:
        turns = np.array(take_turns(systems * items, each, people, design.at_once, random)[0])
        rows = random.permuted(np.tile(np.arange(systems), (items, 1)), axis=1)
        annotator = turns.reshape(items, systems, each)[np.arange(items), rows.T]
        people = annotator.max() + 1

    shared = random.random(items) < design.shared
    by_system = random.normal(0, design.taste_sd, (systems, people))
    by_system[:2] += np.array([[0.5], [-0.5]]) * design.difference
    value = (  # (systems, items, ratings)
        random.normal(design.mean, design.item_sd, (items, 1))
        + random.normal(0, design.unit_sd, (systems, items, 1))
        + random.normal(0, design.leniency_sd, people)[annotator]
        + by_system[np.arange(systems)[:, None, None], annotator] * ~shared[:, None]
        + random.normal(0, design.noise_sd, annotator.shape)
    )
    if design.documents:
        value += random.normal(0, design.document_sd, (systems, design.documents, 1))[:, document]
    if design.scale:
        value = np.clip(np.round(value), *design.scale)
    unit = np.arange(systems * items).reshape(systems, items)
    for array in (unit, annotator, value):
        array[1, shared] = array[0, shared]

    rated = random.random((systems, items)) >= design.missing
    return tuple(
        Ratings(
            np.repeat(np.flatnonzero(kept), each),
            np.repeat(unit[system, kept], each),
            annotator[system, kept].ravel(),
            value[system, kept].ravel(),
            np.repeat(document[kept], each) if design.documents else None,
        )
        for system, kept in enumerate(rated)
    )


def take_turns(
    tasks: int, quota: int, people: int, at_once: int, random: np.random.Generator
) -> tuple[list[list[int]], list[int]]:
    """Who answers each task, and who asked for one in which order, as the engine would serve them.

    Each gets the first free task that they have not had. Somebody new takes over from whoever has
    done their share, and if the last places are on tasks that the rest have had, one more comes.
    """
    places = tasks * quota
    left = np.diff(np.arange(people + 1) * places // people).tolist() + [tasks] * quota
    seconds = iter(random.lognormal(0, 0.5, 2 * (places + len(left))).tolist())
    arrived = min(at_once, people)
    working = sorted((next(seconds), person) for person in range(arrived))
    answered, asked, cursors, front = [[] for _ in range(tasks)], [], [0] * len(left), 0
    while front < tasks:
        now, person = heapq.heappop(working)
        # Tasks fill in their order, so every task from the front on has a place.
        task = max(cursors[person], front)
        if task < tasks:
            answered[task].append(person)
            asked.append(person)
            cursors[person], left[person] = task + 1, left[person] - 1
            front += len(answered[task]) == quota
        if task < tasks and left[person]:
            heapq.heappush(working, (now + next(seconds), person))
        elif arrived < people or not working:
            heapq.heappush(working, (now + next(seconds), arrived))
            arrived += 1
    return answered, asked


def _documents(design: Design) -> Codes:
    """Each item's document."""
    lengths = np.arange(1.0, (design.documents or design.items) + 1) ** -design.document_unevenness
    ends = np.cumsum(lengths) / lengths.sum()
    return np.searchsorted(ends, (np.arange(design.items) + 0.5) / design.items)
