"""A rating in whole points, each with a description."""

from typing import Any, Literal, Self

from django.utils.translation import gettext as _
from pydantic import model_validator

from annotation.protocol.questions.base import QUESTION_TYPES
from annotation.protocol.questions.numeric import NumericQuestion
from annotation.stats.vocabulary import Level
from metaphorum.errors import InputError

MOST_POINTS = 101


class Scale(NumericQuestion):
    template = "workbench/questions/points.html"

    type: Literal["scale"] = "scale"
    min: int
    max: int
    level: Level = "ordinal"

    @model_validator(mode="before")
    @classmethod
    def _number_listed_labels(cls, settings: Any) -> Any:
        labels, first = settings.get("labels"), settings.get("min")
        if isinstance(labels, list) and isinstance(first, int):
            return settings | {"labels": {str(n): label for n, label in enumerate(labels, first)}}
        return settings

    @model_validator(mode="after")
    def _check_points(self) -> Self:
        if self.max - self.min >= MOST_POINTS:
            raise ValueError(f"a scale has at most {MOST_POINTS} points; use a slider")
        if stray := self.labels.keys() - dict(self.points()):
            raise ValueError(f"there is a label for {min(stray)}, which is not on the scale")
        return self

    def parse(self, answer: str) -> str:
        if answer not in map(str, range(self.min, self.max + 1)):
            bounds = {"min": self.min, "max": self.max}
            raise InputError(_("Choose a whole number from %(min)s to %(max)s.") % bounds)
        return answer

    def points(self) -> list[tuple[str, str]]:
        return [(str(n), self.labels.get(str(n), "")) for n in range(self.min, self.max + 1)]


QUESTION_TYPES.register("scale", Scale)
