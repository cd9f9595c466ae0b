"""Simulated annotators who mark spans, for checking the intervals of their agreement."""

from dataclasses import dataclass

import numpy as np

from annotation.stats.span_agreement import Marks, Texts


@dataclass(frozen=True)
class Design:
    items: int = 100
    systems: int = 1
    """An item's outputs have the same faults."""
    annotators: int = 3
    faults: float = 1
    """In a text of usual length, on average. They come in clumps."""
    found: float = 0.5
    """The mean chance that an annotator finds a fault. Some faults are plainer than others."""
    false_marks: float = 0.3
    """For each fault, how many spans an annotator marks at random."""

    def draw(self, random: np.random.Generator) -> tuple[Texts, Marks]:
        length = random.integers(60, 400, self.items)
        rate = self.faults * length / 230 * random.gamma(2, 0.5, self.items)
        real, false = (
            np.repeat(np.arange(self.items), random.poisson(rate * share))
            for share in (1, self.false_marks * self.annotators)
        )
        item = np.concatenate([real, false])
        start = random.integers(0, length[item] - 5)
        end = start + 3 + random.lognormal(2.2, 0.8, len(item)).astype(int)
        shape = (len(item), self.systems, self.annotators)
        chance = random.beta(2 * self.found, 2 - 2 * self.found, len(item))
        seen = random.random(shape) < chance[:, None, None]
        seen[len(real) :] = np.arange(self.annotators) == random.integers(
            self.annotators, size=(len(false), self.systems, 1)
        )
        fault, system, annotator = np.nonzero(seen)
        ends = np.minimum(end[fault] + random.integers(-2, 3, len(fault)), length[item[fault]])
        group = np.repeat(np.arange(self.items), self.systems)
        return (
            Texts(length[group], np.full(len(group), self.annotators), group),
            Marks(item[fault] * self.systems + system, annotator, start[fault], ends),
        )
