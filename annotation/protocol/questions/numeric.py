"""What scales and sliders share."""

from typing import Any, Self

from pydantic import model_validator

from annotation.protocol.questions.base import Question
from annotation.stats.vocabulary import Level


class NumericQuestion(Question):
    min: float
    max: float
    labels: dict[str, str] = {}
    level: Level
    # What an output that copies its input scores where copies get default scores.
    copy_value: float | None = None

    @model_validator(mode="after")
    def _check_range(self) -> Self:
        if self.min >= self.max:
            raise ValueError("min must be below max")
        if self.level == "ratio" and self.min < 0:
            raise ValueError("the ratio level needs a scale that starts at 0 or above")
        if self.copy_value is not None and not self.min <= self.copy_value <= self.max:
            raise ValueError("copy_value must lie between min and max")
        return self

    def measurement(self) -> Level:
        return self.level

    def as_criterion(self) -> dict[str, Any]:
        bounds = {"minimum": self.min, "maximum": self.max, "copy_value": self.copy_value}
        return super().as_criterion() | bounds
