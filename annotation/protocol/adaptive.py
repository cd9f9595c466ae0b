"""How many votes a label needs, given the votes that it has."""

import math
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Literal

from pydantic import Field

from annotation.protocol.questions.base import Settings

MOST_WEIGHTED_OPTIONS = 20
_ASSUMED_ACCURACY = 0.7

Confusion = list[list[float]]
"""The probability of each given label (row) under each true label (column)."""
Vote = tuple[Hashable, int]
"""An annotator, and the index of the label that they gave."""


def assumed_confusion(labels: int) -> Confusion:
    """That of somebody about whom nothing is known."""
    wrong = (1 - _ASSUMED_ACCURACY) / max(labels - 1, 1)
    return [
        [_ASSUMED_ACCURACY if given == true else wrong for true in range(labels)]
        for given in range(labels)
    ]


@dataclass(frozen=True)
class Weights:
    """What is known about one question: how common each label is, and who confuses which."""

    prevalence: Sequence[float]
    confusions: Mapping[Hashable, Confusion] = field(default_factory=dict)

    def confidence(self, votes: Sequence[Vote]) -> float:
        """The posterior probability of the likeliest label."""
        unknown = assumed_confusion(len(self.prevalence))
        rows = [self.confusions.get(annotator, unknown)[given] for annotator, given in votes]
        logs = [sum(map(math.log, column)) for column in zip(self.prevalence, *rows, strict=True)]
        return 1 / sum(math.exp(log - max(logs)) for log in logs)


class Adaptive(Settings):
    """The round file's `[adaptive]` table. `annotators_per_unit` is then the full count."""

    rule: Literal["weighted", "majority"] = "weighted"
    min_annotators: int = Field(2, ge=1, le=1000)
    confidence: float = Field(0.92, gt=0.5, lt=1)
    full_count_share: float = Field(0.1, ge=0.01, le=1)

    def gets_full_count(self, unit_key: str) -> bool:
        """Units are numbered in a random order, so evenly spaced ones are a random sample."""
        number, share = int(unit_key.removeprefix("u")), Fraction(str(self.full_count_share))
        return math.ceil(number * share) > math.ceil((number - 1) * share)

    def first_quota(self, unit_key: str, full_count: int) -> int:
        return full_count if self.gets_full_count(unit_key) else self.fewest_votes(full_count)

    def fewest_votes(self, full_count: int) -> int:
        return max(full_count // 2 + 1 if self.rule == "majority" else 1, self.min_annotators)

    def votes_needed(self, votes: Sequence[Vote], weights: Weights, full_count: int) -> int:
        """The fewest votes that could settle the label, those at hand included."""
        if self.rule == "weighted":
            more = int(weights.confidence(votes) < self.confidence)
        else:
            first, second, *_ = *sorted(Counter(v for _, v in votes).values(), reverse=True), 0, 0
            # Each vote for the leader widens its lead by one, and leaves one fewer to catch it.
            more = max(0, (full_count - len(votes) - (first - second)) // 2 + 1)
        return min(len(votes) + more, full_count)
