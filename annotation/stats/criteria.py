"""What is measured, and in which way. It imports none of the numerical libraries."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from annotation.stats.vocabulary import Level

CriterionType = Literal["choice", "scale", "slider", "text"]
"""The ways to analyse answers. Every type of question maps its answers onto these."""

YES, NO = "yes", "no"


@dataclass(frozen=True)
class Criterion:
    """One thing that a study measures: a question, or a part of one."""

    name: str
    type: CriterionType = "scale"
    level: Level = "ordinal"
    minimum: float | None = None
    maximum: float | None = None
    options: tuple[str, ...] = ()
    """A choice's answers, in order."""
    labels: Mapping[str, str] = field(default_factory=dict)
    """What each option or scale point was described as."""
    positive: str | None = None
    """The option whose share serves as a system's mean, such as "metaphor"."""
    copy_value: float | None = None
    """What an output that copies its input scores when copies get default scores."""
    lower_is_better: bool = False
    option_of: str = ""
    """The multi-select question of which this criterion is one option."""

    @property
    def is_numeric(self) -> bool:
        return self.type in ("scale", "slider")

    @property
    def is_categorical(self) -> bool:
        return self.type == "choice"

    @property
    def is_measured(self) -> bool:
        return self.type != "text"

    @property
    def points(self) -> tuple[str, ...]:
        """Every possible answer in order, or none where they cannot be listed."""
        if self.type == "scale" and self.minimum is not None and self.maximum is not None:
            return tuple(map(str, range(int(self.minimum), int(self.maximum) + 1)))
        return self.options

    def measure(self, answer: str) -> float:
        """The answer as a number at the criterion's level."""
        return float(answer) if self.is_numeric else self.options.index(answer)


def option_criteria(question: str, options: Iterable[str]) -> list[Criterion]:
    """A multi-select question is analysed as one yes-or-no criterion for each option."""
    return [
        Criterion(
            f"{question}:{option}",
            "choice",
            "nominal",
            options=(YES, NO),
            positive=YES,
            option_of=question,
        )
        for option in options
    ]


def option_answers(
    question: str, options: Iterable[str], chosen: Collection[str]
) -> list[tuple[str, str]]:
    """What one answer to a multi-select question says on each of its `option_criteria`."""
    return [(f"{question}:{option}", YES if option in chosen else NO) for option in options]
