"""A number on a fine scale, as in direct assessment."""

from decimal import Decimal
from typing import Literal, Self

from django.utils.translation import gettext as _
from pydantic import Field, model_validator

from annotation.protocol.questions.base import QUESTION_TYPES
from annotation.protocol.questions.numeric import NumericQuestion
from annotation.stats.vocabulary import Level
from metaphorum.errors import InputError


def _written(number: float | Decimal) -> str:
    return f"{Decimal(str(number)).normalize() + 0:f}"


class Slider(NumericQuestion):
    template = "workbench/questions/slider.html"

    type: Literal["slider"] = "slider"
    min: float = 0
    max: float = 100
    step: float = Field(1, gt=0)
    level: Level = "interval"

    @model_validator(mode="after")
    def _check_labels(self) -> Self:
        if stray := self.labels.keys() - {_written(self.min), _written(self.max)}:
            raise ValueError(f"a slider has labels at its ends only, not at {min(stray)}")
        return self

    def parse(self, answer: str) -> str:
        try:
            number = Decimal(answer.replace(",", "."))
            low, high, step = (Decimal(str(n)) for n in (self.min, self.max, self.step))
            if low <= number <= high and (number - low) % step == 0:
                return _written(number)
        except ArithmeticError:
            pass
        raise InputError(
            _("Give a number from %(min)s to %(max)s, in steps of %(step)s.") % self.bounds()
        )

    def bounds(self) -> dict[str, str]:
        low, high = _written(self.min), _written(self.max)
        return {
            "min": low,
            "max": high,
            "step": _written(self.step),
            "min_label": self.labels.get(low, ""),
            "max_label": self.labels.get(high, ""),
        }


QUESTION_TYPES.register("slider", Slider)
