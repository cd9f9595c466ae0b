"""`each = true`: a question of any type, asked about every text of a line-up."""

import json
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any, Self

from django.utils.datastructures import MultiValueDict
from django.utils.translation import gettext as _
from pydantic import SerializationInfo, model_serializer

from annotation.protocol.questions.base import (
    Instrument,
    Part,
    Points,
    Question,
    Sent,
    decoded,
    is_blank,
    part_field,
    slot_lettered,
)
from annotation.protocol.stimulus import LETTERS, Stimulus
from annotation.stats.criteria import Criterion
from metaphorum.errors import InputError
from metaphorum.wording import gettext, setting


class Each(Question):
    """Stored as a list by slot of what `asked` stores, with null where a text has no answer.

    Its criteria are those of `asked`, and are observed on the members' own units.
    """

    design = "all"

    asked: Question
    follows: "Each | None" = None
    """What `ask_if` names, if that is asked about each text too. They then go text by text."""
    only: frozenset[int] | None = None
    """On one screen, the slots that meet that condition."""

    @classmethod
    def of(cls, asked: Question) -> Self:
        if asked.compares:
            raise ValueError(
                gettext(
                    "{name} compares the texts, so it cannot have {each}",
                    name=asked.name,
                    each=setting("each", True),
                )
            )
        return cls(asked=asked, **{name: getattr(asked, name) for name in Question.model_fields})

    @model_serializer
    def _as_written(self, info: SerializationInfo) -> dict[str, Any]:
        options: dict[str, Any] = {"mode": info.mode, "exclude": info.exclude}
        return self.asked.model_dump(**options)

    @property
    def single(self) -> Question:
        return self.asked

    def applies_to(self, shown: Stimulus) -> bool:
        """A text that stands alone is rated, unless that depends on a comparison."""
        if self.follows:
            return self.follows.applies_to(shown)
        return self.ask_if is None or super().applies_to(shown)

    def meets(self, value: str, answers: Collection[str]) -> bool:
        """One text is enough."""
        return bool(self._meeting(value, answers))

    def _meeting(self, value: str, answers: Collection[str]) -> frozenset[int]:
        given = self.by_slot(value)
        return frozenset(
            s for s, own in given if own is not None and self.asked.meets(own, answers)
        )

    def after(self, earlier: Question, value: str | None) -> Self | None:
        if not (self.follows and self.ask_if and value):
            return super().after(earlier, value)
        only = self.follows._meeting(value, self.ask_if.answers)
        return self.model_copy(update={"only": only}) if only else None

    def by_slot(self, value: str) -> list[tuple[int, str | None]]:
        return list(enumerate(json.loads(value), 1))

    def parts(self, value: Sent | None, shown: Stimulus) -> list[Part]:
        given = _by_slot(value)
        return [
            Part(
                str(slot),
                self.asked,
                self.asked.widget_for(given.get(str(slot)), shown.member(slot)),
                letter,
            )
            for letter, slot in zip(LETTERS, shown.order, strict=False)
        ]

    def read_form(self, form: MultiValueDict[str, str], field: str) -> Sent | None:
        slots = range(1, len(LETTERS) + 1)
        given = {str(slot): self.asked.read_form(form, part_field(field, slot)) for slot in slots}
        return {slot: sent for slot, sent in given.items() if not is_blank(sent)} or None

    def parse(self, sent: Sent, shown: Stimulus | None = None) -> str:
        """Takes a list in the order of the slots, or an object with an answer for each slot."""
        given = _by_slot(sent)
        slots = shown.slots if shown else range(1, len(given) + 1)
        wanted = set(map(str, self.only or slots))
        answered = wanted & {slot for slot, answer in given.items() if not is_blank(answer)}
        is_stray = not given.keys() <= set(map(str, slots))
        if is_stray or not (answered or self.only) or (self.required and answered != wanted):
            raise InputError(_("Answer for every text."))
        return _stored(
            self.asked.parse(given[str(slot)], shown.member(slot) if shown else None)
            if str(slot) in answered
            else None
            for slot in slots
        )

    def simulate(self, share: float, shown: Stimulus) -> Sent:
        return self.simulate_from(lambda _member: share, shown)

    def simulate_from(self, share_of: Callable[[Stimulus], float], shown: Stimulus) -> Sent:
        return [self.asked.simulate_from(share_of, shown.member(slot)) for slot in shown.slots]

    def for_model(self, shown: Stimulus) -> str:
        keys = ", ".join(f'"{letter}": …' for letter in LETTERS[: len(shown.order)])
        single = self.asked.for_model(shown.member(1))
        return f"Answer for each text, in an object: {{{keys}}}. For one text: {single}"

    def read_model(self, given: Sent, shown: Stimulus) -> str:
        named = given.items() if isinstance(given, dict) else ()
        answers = {
            str(slot): self.asked.read_model(answer, shown.member(slot))
            for letter, answer in named
            if not is_blank(answer) and (slot := slot_lettered(letter, shown))
        }
        return self.parse(answers, shown)

    def criteria(self) -> list[Criterion]:
        return self.asked.criteria()

    def observations(self, value: str) -> Iterable[tuple[str, str]]:
        """Those of all texts. `by_slot` tells them apart."""
        given = filter(None, json.loads(value))
        return [found for answer in given for found in self.asked.observations(answer)]

    def describe(self, value: str) -> str:
        return "; ".join(
            f"{LETTERS[slot - 1]}: {self.asked.describe(answer)}"
            for slot, answer in self.by_slot(value)
            if answer is not None
        )

    def erased(self, value: str) -> str:
        return _stored(answer and self.asked.erased(answer) for answer in json.loads(value))

    def moved(self, value: str, to: Mapping[int, int]) -> str:
        answers = {to[slot]: answer for slot, answer in self.by_slot(value)}
        return _stored(answers[slot] for slot in sorted(to.values()))

    def refitted(self, value: str, was: Stimulus, now: Stimulus) -> str:
        return _stored(
            answer and self.asked.refitted(answer, was.member(slot), now.member(slot))
            for slot, answer in self.by_slot(value)
        )

    def gold(self, written: str) -> str:
        """A list, or the answers by slot between bars or semicolons."""
        return _stored(self.asked.gold(cell) if cell else None for cell in _cells(written))

    def gold_for(self, written: str, shown: Stimulus) -> str:
        if len(cells := _cells(written)) != len(shown.slots):
            return self.gold(written)
        texts = zip(cells, map(shown.member, shown.slots), strict=True)
        return _stored(self.asked.gold_for(cell, text) if cell else None for cell, text in texts)

    def distances(self, gold: str, given: str) -> list[Fraction]:
        return [
            self.asked.distance(expected, answer)
            for expected, answer in zip(json.loads(gold), json.loads(given), strict=True)
            if expected is not None and answer is not None
        ]

    def distance(self, gold: str, given: str) -> Fraction:
        """The worst of the texts'."""
        return max(self.distances(gold, given), default=Fraction(1))

    def consensus(self, votes: Sequence[str]) -> tuple[str, float]:
        by_slot = zip(*map(json.loads, votes), strict=True)
        cast = [[vote for vote in own if vote is not None] for own in by_slot]
        found = [self.asked.consensus(own) if own else (None, 0.0) for own in cast]
        return _stored(answer for answer, _dissent in found), max(d for _answer, d in found)

    def instrument(self, imported: Iterable[str] | None = None) -> Instrument:
        single = self.asked.instrument(imported)
        return replace(single, summary=f"for each text shown, {single.summary}")

    def outline(self) -> str:
        return _("For each text: %(answers)s") % {"answers": self.asked.outline()}

    def listed(self) -> Points:
        return self.asked.listed()


def _by_slot(sent: Sent | None) -> dict[str, Any]:
    given = decoded(sent)
    answers = enumerate(given, 1) if isinstance(given, list) else (given or {}).items()
    return {
        str(slot): answer if isinstance(answer, list | dict | None) else str(answer)
        for slot, answer in answers
    }


def _cells(written: str) -> list[Any]:
    listed = list(_by_slot(written).values()) or re.split(r"\s*[;|]\s*", written)
    return [json.dumps(cell) if isinstance(cell, list | dict) else cell for cell in listed]


def _stored(answers: Iterable[str | None]) -> str:
    return json.dumps(list(answers), ensure_ascii=False, separators=(",", ":"))
