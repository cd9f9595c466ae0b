"""One of several named options."""

from typing import Any, Literal, Self

from django.utils.translation import gettext as _
from pydantic import Field, model_validator

from annotation.protocol.questions.base import QUESTION_TYPES, Question, Word
from annotation.stats.vocabulary import Level
from metaphorum.errors import InputError


class Choice(Question):
    template = "workbench/questions/points.html"

    type: Literal["choice"] = "choice"
    options: list[Word] = Field(min_length=1, max_length=1000)
    labels: dict[str, str] = {}
    positive: Word | None = None
    level: Literal["nominal", "ordinal"] = "nominal"

    @model_validator(mode="after")
    def _check_options(self) -> Self:
        if len(set(self.options)) < len(self.options):
            raise ValueError("an option is listed twice")
        for named in [*self.labels, *filter(None, [self.positive])]:
            if named not in self.options:
                raise ValueError(f"{named!r} is not among the options")
        return self

    def parse(self, answer: str) -> str:
        if answer not in self.options:
            raise InputError(
                _("Choose one of: %(options)s.") % {"options": ", ".join(self.options)}
            )
        return answer

    def points(self) -> list[tuple[str, str]]:
        return [(option, self.labels.get(option, "")) for option in self.options]

    def measurement(self) -> Level:
        return self.level

    def measure(self, answer: str) -> float:
        return self.options.index(answer)

    def describe(self, answer: str) -> str:
        return self.labels.get(answer) or answer

    def as_criterion(self) -> dict[str, Any]:
        return super().as_criterion() | {"options": tuple(self.options), "positive": self.positive}


QUESTION_TYPES.register("choice", Choice)
