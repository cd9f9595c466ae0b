"""How many votes a label needs, given the votes that it has."""

import math
import re
from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Literal

from pydantic import Field, ValidationError

from annotation.protocol.questions.base import Settings
from annotation.stats.vocabulary import ASSUMED_ACCURACY, Method
from metaphorum.errors import InputError, describe_faults
from metaphorum.wording import gettext

MOST_WEIGHTED_OPTIONS = 20

Confusion = list[list[float]]
"""The probability of each given label (row) under each true label (column)."""
Vote = tuple[Hashable, int]
"""An annotator, and the index of the label that they gave."""


def assumed_confusion(labels: int) -> Confusion:
    """That of somebody about whom nothing is known."""
    wrong = (1 - ASSUMED_ACCURACY) / max(labels - 1, 1)
    return [
        [ASSUMED_ACCURACY if given == true else wrong for true in range(labels)]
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

    @property
    def label_method(self) -> Method:
        return "dawid-skene" if self.rule == "weighted" else "majority"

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


def exported_rule(cells: Collection[str], unit_keys: Iterable[str]) -> Adaptive | None:
    """The rule that a file's rows name, from the distinct cells of `adaptive_labelling`."""
    if not any(cells):
        return None
    try:
        rules = [Adaptive.model_validate_json(cell) if cell else None for cell in cells]
    except ValidationError as error:
        fault = describe_faults(error).removesuffix(".") + "."
    else:
        if any(rule != rules[0] for rule in rules):
            fault = gettext("Its rows come from rounds with different settings.")
        elif not all(re.fullmatch("u[0-9]{1,15}", key) for key in unit_keys):
            fault = gettext("It needs the column “unit” as it was exported.")
        else:
            return rules[0]
    raise InputError(
        gettext(
            "The column “adaptive_labelling” cannot be used. {fault} Export the round again, or "
            "ignore the column with --map adaptive_labelling=, which lets early stopping bias α.",
            fault=fault,
        )
    )
