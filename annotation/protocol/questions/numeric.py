"""Ratings: a scale of described points, and a slider as in direct assessment."""

from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from fractions import Fraction
from statistics import median
from typing import Any, ClassVar, Literal, Self

from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop
from pydantic import Field, model_validator

from annotation.protocol.questions.base import (
    QUESTION_TYPES,
    Instrument,
    Points,
    Question,
    Sent,
    as_text,
    with_keys,
)
from annotation.protocol.stimulus import Stimulus
from annotation.stats.criteria import Criterion, CriterionType
from annotation.stats.vocabulary import Level
from metaphorum.errors import InputError
from metaphorum.tables import format_number, parse_number
from metaphorum.wording import gettext, setting

MOST_POINTS = 101


class _Rating(Question):
    distance_in_points = True
    analysed_as: ClassVar[CriterionType]

    min: float
    max: float
    labels: dict[str, str] = {}
    level: Level
    # What an output that copies its input scores where copies get default scores.
    copy_value: float | None = None
    # An import was told the ends. Otherwise it takes the lowest and highest answer for them.
    ends_given: bool = Field(False, exclude_if=lambda given: not given)

    @model_validator(mode="after")
    def _check_range(self) -> Self:
        if self.min >= self.max:
            raise ValueError(
                gettext("{low} must be below {high}", low=setting("min"), high=setting("max"))
            )
        if self.level == "ratio" and self.min < 0:
            raise ValueError(gettext("the ratio level needs a scale that starts at 0 or above"))
        if self.copy_value is not None and not self.min <= self.copy_value <= self.max:
            raise ValueError(gettext("copy_value must lie between min and max"))
        return self

    def criteria(self) -> list[Criterion]:
        criterion = Criterion(
            self.name,
            self.analysed_as,
            self.level,
            minimum=self.min,
            maximum=self.max,
            labels={value: label for value, label in self.points() if label},
            copy_value=self.copy_value,
        )
        return [criterion]

    def read_model(self, given: Sent, shown: Stimulus) -> str:
        """4.0 is 4, but 3.5 is no point of a scale, and is not rounded to one."""
        number = parse_number(as_text(given))
        return self.parse(given if number is None else format_number(number), shown)

    def gold(self, written: str) -> str:
        """It may lie between a scale's points, as a mean of experts' ratings does."""
        number = parse_number(written)
        if number is None or not self.min <= number <= self.max:
            raise self._no_gold(written, f"{self.min:g}–{self.max:g}")
        return format_number(number)

    def distance(self, gold: str, given: str) -> Fraction:
        return abs(Fraction(gold) - Fraction(given))

    def consensus(self, votes: Sequence[str]) -> tuple[str, float]:
        middle = median(numbers := [float(vote) for vote in votes])
        furthest = max(abs(number - middle) for number in numbers)
        return format_number(middle), furthest / (self.max - self.min)

    def _instrument(self, control: str, step: float, imported: Iterable[str] | None) -> Instrument:
        span = f"from {_written(self.min)} to {_written(self.max)}"
        size = int((Decimal(str(self.max)) - Decimal(str(self.min))) / Decimal(str(step))) + 1
        if imported is None:
            return Instrument(f"a {self.type} {span}", "Direct quality estimation", control, size)
        if self.ends_given:
            return Instrument(f"a scale {span}")
        given = sorted(map(float, imported))
        if len(ends := list(dict.fromkeys(map(_written, given[:1] + given[-1:])))) == 2:
            return Instrument(f"answers ranged from {ends[0]} to {ends[1]}", unknown="the scale")
        return Instrument(
            f"every answer was {ends[0]}" if ends else "a rating", unknown="the scale"
        )

    @classmethod
    def from_listed(cls, lines: Mapping[str, str], kept: Mapping[str, Any]) -> dict[str, Any]:
        try:
            low, high = min(map(float, lines)), max(map(float, lines))
        except ValueError:
            raise InputError(_("Begin each line with a number, such as “1 = Poor”.")) from None
        is_same_range = (low, high) == (kept.get("min"), kept.get("max"))
        return {
            "min": low,
            "max": high,
            "labels": {value: label for value, label in lines.items() if label},
            "copy_value": kept.get("copy_value") if is_same_range else None,
        }


class Scale(_Rating):
    title = gettext_noop("Scale")
    template = "protocol/questions/scale.html"
    analysed_as = "scale"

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
            raise ValueError(
                gettext("a scale has at most {most} points; use a slider", most=MOST_POINTS)
            )
        if stray := self.labels.keys() - dict(self.points()):
            raise ValueError(
                gettext("there is a label for {name}, which is not on the scale", name=min(stray))
            )
        return self

    def points(self) -> Points:
        return [(str(n), self.labels.get(str(n), "")) for n in range(self.min, self.max + 1)]

    def widget(self, value: Sent | None) -> dict[str, Any]:
        return {"points": with_keys(self.points(), numbered=self.min == 1), "value": value}

    def parse(self, sent: Sent, shown: Stimulus | None = None) -> str:
        if (answer := as_text(sent)) not in map(str, range(self.min, self.max + 1)):
            bounds = {"min": self.min, "max": self.max}
            raise InputError(_("Choose a whole number from %(min)s to %(max)s.") % bounds)
        return answer

    def instrument(self, imported: Iterable[str] | None = None) -> Instrument:
        return self._instrument("Multiple-choice options", 1, imported)


class Slider(_Rating):
    title = gettext_noop("Slider")
    template = "protocol/questions/slider.html"
    analysed_as = "slider"

    type: Literal["slider"] = "slider"
    min: float = 0
    max: float = 100
    step: float = Field(1, gt=0)
    level: Level = "interval"

    @model_validator(mode="after")
    def _check_labels(self) -> Self:
        if stray := self.labels.keys() - dict(self.listed()):
            raise ValueError(
                gettext("a slider has labels at its ends only, not at {name}", name=min(stray))
            )
        return self

    def widget(self, value: Sent | None) -> dict[str, Any]:
        (_low, first), (_high, last) = self.listed()
        return self._bounds() | {"min_label": first, "max_label": last, "value": value or ""}

    def parse(self, sent: Sent, shown: Stimulus | None = None) -> str:
        try:
            number = Decimal(as_text(sent).replace(",", "."))
            low, high, step = (Decimal(str(n)) for n in (self.min, self.max, self.step))
            if low <= number <= high and (number - low) % step == 0:
                return _written(number)
        except ArithmeticError:
            pass
        raise InputError(
            _("Give a number from %(min)s to %(max)s, in steps of %(step)s.") % self._bounds()
        )

    def for_model(self, shown: Stimulus) -> str:
        ends = "".join(f" {end} means: {label}." for end, label in self.listed() if label)
        span = "Answer with a number from {min} to {max}, in steps of {step}."
        return span.format(**self._bounds()) + ends

    def simulate(self, share: float, shown: Stimulus) -> Sent:
        steps = int(share * (self.max - self.min) / self.step)
        return f"{self.min + steps * self.step:.10g}"

    def instrument(self, imported: Iterable[str] | None = None) -> Instrument:
        return self._instrument("Slider", self.step, imported)

    def outline(self) -> str:
        return "{min}–{max}".format(**self._bounds())

    def listed(self) -> Points:
        return [(end, self.labels.get(end, "")) for end in map(_written, (self.min, self.max))]

    def _bounds(self) -> dict[str, str]:
        return {name: _written(getattr(self, name)) for name in ("min", "max", "step")}


def _written(number: float | Decimal) -> str:
    return f"{Decimal(str(number)).normalize() + 0:f}"


QUESTION_TYPES.register("scale", Scale)
QUESTION_TYPES.register("slider", Slider)
