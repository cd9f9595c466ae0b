"""One of several named options or, with `multiple`, any number of them."""

import json
import math
import random
import re
from collections.abc import Collection, Iterable, Mapping
from fractions import Fraction
from typing import Any, Literal, Self

from django.utils.datastructures import MultiValueDict
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop
from pydantic import Field, model_validator

from annotation.protocol.questions.base import (
    QUESTION_TYPES,
    Instrument,
    Points,
    Question,
    QuestionType,
    Sent,
    Word,
    as_text,
    listed_for_model,
    with_keys,
)
from annotation.protocol.stimulus import Stimulus
from annotation.stats.criteria import Criterion, option_answers, option_criteria
from metaphorum.errors import InputError
from metaphorum.tables.findings import listing
from metaphorum.tables.lists import format_list, parse_list
from metaphorum.wording import gettext, setting

# What the box "None of these" sends. No option is empty.
_NONE = ""


class _Options(Question):
    title = gettext_noop("Choice")
    template = "protocol/questions/choice.html"

    type: Literal["choice"] = "choice"
    options: list[Word] = Field(min_length=1, max_length=1000)
    labels: dict[str, str] = {}

    @classmethod
    def variant(cls, settings: Mapping[str, Any]) -> QuestionType:
        return MultiSelect if settings.get("multiple") else Choice

    @model_validator(mode="after")
    def _check_options(self) -> Self:
        if len(set(self.options)) < len(self.options):
            raise ValueError(gettext("an option is listed twice"))
        if stray := self.labels.keys() - set(self.options):
            raise ValueError(gettext("{name!r} is not among the options", name=min(stray)))
        return self

    def points(self) -> Points:
        return [(option, self.labels.get(option, "")) for option in self.options]

    @classmethod
    def from_listed(cls, lines: Mapping[str, str], kept: Mapping[str, Any]) -> dict[str, Any]:
        return {"options": list(lines), "labels": {v: label for v, label in lines.items() if label}}

    def _instrument(self, choice: str, control: str, size: int, *, imported: bool) -> Instrument:
        summary = f"{choice} of {', '.join(f'“{option}”' for option in self.options)}"
        if imported:
            return Instrument(summary, unknown="any options that nobody chose")
        return Instrument(f"choose {summary}", "Classification", control, size)

    def _fitting(self, written: str) -> list[str]:
        """A table may give an option in another case, or by its description."""
        if written in self.options:
            return [written]
        wanted = written.casefold()
        return [v for v, label in self.points() if wanted in (v.casefold(), label.casefold())]

    def _option_meant(self, written: str) -> str:
        if len(fitting := self._fitting(written)) != 1:
            raise self._no_gold(written, listing(self.options))
        return fitting[0]


class Choice(_Options):
    multiple: Literal[False] = False
    positive: Word | None = None
    level: Literal["nominal", "ordinal"] = "nominal"

    @model_validator(mode="after")
    def _check_positive(self) -> Self:
        if self.positive and self.positive not in self.options:
            raise ValueError(gettext("{name!r} is not among the options", name=self.positive))
        return self

    def widget(self, value: Sent | None) -> dict[str, Any]:
        return {"points": with_keys(self.points(), numbered=True), "chosen": [value]}

    def parse(self, sent: Sent, shown: Stimulus | None = None) -> str:
        if (answer := as_text(sent)) not in self.options:
            raise InputError(
                _("Choose one of: %(options)s.") % {"options": ", ".join(self.options)}
            )
        return answer

    def read_model(self, given: Sent, shown: Stimulus) -> str:
        return self._option_meant(as_text(given).strip())

    def criteria(self) -> list[Criterion]:
        labels = {value: label for value, label in self.points() if label}
        answers: dict[str, Any] = {"options": tuple(self.options), "labels": labels}
        return [Criterion(self.name, "choice", self.level, positive=self.positive, **answers)]

    def describe(self, value: str) -> str:
        return self.labels.get(value) or value

    def gold(self, written: str) -> str:
        return self._option_meant(written)

    def instrument(self, imported: Iterable[str] | None = None) -> Instrument:
        size, is_imported = len(self.options), imported is not None
        return self._instrument("one", "Multiple-choice options", size, imported=is_imported)

    @classmethod
    def from_listed(cls, lines: Mapping[str, str], kept: Mapping[str, Any]) -> dict[str, Any]:
        positive = kept.get("positive") if kept.get("positive") in lines else None
        return super().from_listed(lines, kept) | {"positive": positive}


class MultiSelect(_Options):
    """Stored as a sorted JSON list. The empty list is the answer "none of these"."""

    multiple: Literal[True] = True
    min_choices: int = Field(0, ge=0)
    max_choices: int | None = Field(None, ge=1)

    @model_validator(mode="after")
    def _check_counts(self) -> Self:
        if self.min_choices > min(len(self.options), self.max_choices or len(self.options)):
            raise ValueError(
                gettext(
                    "{fewest} is more than {most}, or than there are options",
                    fewest=setting("min_choices"),
                    most=setting("max_choices"),
                )
            )
        return self

    def widget(self, value: Sent | None) -> dict[str, Any]:
        points = with_keys(self.points(), numbered=True)
        if not self.min_choices:
            key = "" if any(key == "0" for key, _value, _label in points) else "0"
            points.append((key, _NONE, _("None of these")))
        chosen = (self._listed_in(value) or [_NONE]) if value else []
        return {"points": points, "chosen": chosen, "hint": self._how_many()}

    def read_form(self, form: MultiValueDict[str, str], field: str) -> Sent | None:
        return form.getlist(field) or None

    def parse(self, sent: Sent, shown: Stimulus | None = None) -> str:
        chosen = self._listed_in(sent)
        if chosen == [_NONE]:
            chosen = []
        if _NONE in chosen:
            raise InputError(_("“None of these” cannot go with another answer."))
        if any(each not in self.options for each in chosen):
            raise InputError(_("Choose from: %(options)s.") % {"options": ", ".join(self.options)})
        if not self.min_choices <= len(set(chosen)) <= (self.max_choices or len(self.options)):
            raise InputError(self._how_many())
        return format_list(chosen)

    def _listed_in(self, sent: Sent) -> list[Any]:
        if isinstance(sent, list):
            return sent
        listed = parse_list(sent) if isinstance(sent, str) and sent not in self.options else None
        return [sent] if listed is None else listed

    def _how_many(self) -> str:
        counts = {"least": self.min_choices, "most": self.max_choices}
        if self.max_choices is None:
            if self.min_choices:
                return _("Choose all that apply, and at least %(least)d.") % counts
            return _("Choose all that apply.")
        if self.min_choices == self.max_choices:
            return _("Choose exactly %(most)d.") % counts
        if self.min_choices:
            return _("Choose from %(least)d to %(most)d.") % counts
        return _("Choose at most %(most)d.") % counts

    def meets(self, value: str, answers: Collection[str]) -> bool:
        return not set(json.loads(value)).isdisjoint(answers)

    def simulate(self, share: float, shown: Stimulus) -> Sent:
        most = min(self.max_choices or len(self.options), len(self.options))
        likeliest = random.Random(shown.text).sample(self.options, most)
        return likeliest[: round(self.min_choices + share * (most - self.min_choices))]

    def for_model(self, shown: Stimulus) -> str:
        empty = "" if self.min_choices else ", which is empty if none applies"
        return f"{self._how_many()} Answer with a list{empty}:\n{listed_for_model(self.points())}"

    def read_model(self, given: Sent, shown: Stimulus) -> str:
        chosen = [as_text(each).strip() for each in self._listed_in(given)]
        return self.parse(list(map(self._option_meant, chosen)))

    def criteria(self) -> list[Criterion]:
        return option_criteria(self.name, self.options)

    def observations(self, value: str) -> Iterable[tuple[str, str]]:
        return option_answers(self.name, self.options, json.loads(value))

    def describe(self, value: str) -> str:
        chosen = json.loads(value)
        described = [label or option for option, label in self.points() if option in chosen]
        return ", ".join(described) or _("None of these")

    def gold(self, written: str) -> str:
        """A list, or options between commas, semicolons or bars. `none` and `[]` are no option."""
        if self._fitting(written):
            parts = [written]
        elif (listed := parse_list(written)) is not None:
            parts = listed
        else:
            parts = [] if written.casefold() == "none" else re.split(r"\s*[,;|]\s*", written)
        return self.parse([self._option_meant(part) for part in parts])

    def distance(self, gold: str, given: str) -> Fraction:
        """Jaccard's. Counting the options that both left out would let "none of these" pass."""
        expected, chosen = set(json.loads(gold)), set(json.loads(given))
        return Fraction(len(expected ^ chosen), len(expected | chosen) or 1)

    def instrument(self, imported: Iterable[str] | None = None) -> Instrument:
        most = min(self.max_choices or len(self.options), len(self.options))
        size = sum(math.comb(len(self.options), n) for n in range(self.min_choices, most + 1))
        span = f"{self.min_choices} to {most}" if self.min_choices < most else str(most)
        choice = span if imported is None else "any"
        return self._instrument(choice, "Check-boxes", size, imported=imported is not None)

    def outline(self) -> str:
        return f"{super().outline()}. {self._how_many()}"


QUESTION_TYPES.register("choice", Choice)
