"""Questions that compare a line-up's texts: a preference, a ranking, and best and worst.

An answer names texts by slot, counted from 1. Only the display is shuffled, so no answer
is ever translated back from the order that somebody saw.
"""

import json
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from fractions import Fraction
from itertools import combinations
from typing import Any, Literal, NamedTuple

from django.utils.datastructures import MultiValueDict
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop, pgettext
from pydantic import Field

from annotation.protocol.questions.base import (
    QUESTION_TYPES,
    Instrument,
    Part,
    Points,
    Question,
    Sent,
    Word,
    as_text,
    decoded,
    listed_for_model,
    part_field,
    slot_lettered,
)
from annotation.protocol.stimulus import LETTERS, Stimulus
from annotation.stats.criteria import Criterion
from metaphorum.errors import InputError

TIE = "tie"
_PREFERRED = "preferred"
_SLOTS = range(1, len(LETTERS) + 1)
# How a table of gold items may name a slot.
_WRITTEN = {
    name: slot
    for slot, letter in enumerate(LETTERS.lower(), 1)
    for name in (str(slot), letter, f"output_{slot}")
}
# Simulated annotators call texts equal whose qualities are this close.
_CLOSE = 0.05


class Outcome(NamedTuple):
    """What an answer says about two of the texts."""

    winner: Literal["a", "b", "tie"]
    grade: int | None = None


class Comparative(Question):
    compares = True
    template = "protocol/questions/slots.html"

    def outcome(self, value: str, a: int, b: int) -> Outcome | None:
        """None where the answer does not order these two slots."""
        raise NotImplementedError

    def _answer(self, qualities: Mapping[int, float]) -> Sent:
        """That of somebody who finds the slots this good, from 0 to 1."""
        raise NotImplementedError

    def simulate(self, share: float, shown: Stimulus) -> Sent:
        last = len(shown.outputs)
        return self._answer({s: abs(1 - share - (s - 1) / (last - 1)) for s in shown.slots})

    def simulate_from(self, share_of: Callable[[Stimulus], float], shown: Stimulus) -> Sent:
        return self._answer({slot: share_of(shown.member(slot)) for slot in shown.slots})

    def criteria(self) -> list[Criterion]:
        return []

    def observations(self, value: str) -> Iterable[tuple[str, str]]:
        return []

    @property
    def can_be_gold(self) -> bool:
        return True

    def _written_slot(self, written: str, allowed: str) -> int:
        if (slot := _WRITTEN.get(written.strip().lower())) is None:
            raise self._no_gold(written, allowed)
        return slot


class Preference(Comparative):
    """Stored as the better slot or `tie`. With grades, `2:1` is slot 2 by the first grade."""

    title = gettext_noop("Preference between two")
    design = "pairs"
    most_texts = 2

    type: Literal["preference"] = "preference"
    ties: bool = True
    # By how much, from least to most, such as "Slightly better" and "Much better".
    grades: list[Word] = Field([], max_length=4)

    def _choices(self, order: Iterable[int]) -> list[tuple[str, str, str]]:
        """Each answer with its letter and words, from the first text's side to the other's."""
        sides = []
        for letter, slot in zip(LETTERS, order, strict=False):
            graded = [(f"{slot}:{n}", letter, grade) for n, grade in enumerate(self.grades, 1)]
            sides.append(graded or [(str(slot), letter, "")])
        tie = [(TIE, "", pgettext("between two texts", "Tie"))] if self.ties else []
        return [*reversed(sides[0]), *tie, *sides[1]]

    def widget_for(self, value: Sent | None, shown: Stimulus) -> dict[str, Any]:
        return {"points": self._choices(shown.order), "value": value}

    def points(self) -> Points:
        """A condition cannot name a side, as sides are drawn by lot."""
        preferred = (_PREFERRED, _("One of the two"))
        return [preferred, (TIE, pgettext("between two texts", "Tie"))][: 1 + self.ties]

    def meets(self, value: str, answers: Collection[str]) -> bool:
        return (TIE if value == TIE else _PREFERRED) in answers

    def places(self, answers: Collection[str]) -> list[int]:
        choices = self._choices((1, 2))
        return [place for place, choice in enumerate(choices) if self.meets(choice[0], answers)]

    def parse(self, sent: Sent, shown: Stimulus | None = None) -> str:
        allowed = [choice[0] for choice in self._choices((1, 2))]
        if (answer := as_text(sent)) not in allowed:
            raise InputError(_("Choose one of: %(options)s.") % {"options": ", ".join(allowed)})
        return answer

    def _lettered(self) -> dict[str, str]:
        """Each stored answer, under the words that a model gives it in."""
        return {TIE if v == TIE else self.describe(v): v for v, *_rest in self._choices((1, 2))}

    def for_model(self, shown: Stimulus) -> str:
        answers = listed_for_model([(words, "") for words in self._lettered()])
        return (
            f"Answer with one of these, where a letter names the text that you choose:\n{answers}"
        )

    def read_model(self, given: Sent, shown: Stimulus) -> str:
        said = as_text(given).strip().casefold().removeprefix("text ")
        for words, value in (answers := self._lettered()).items():
            if words.casefold() == said:
                return value
        raise InputError(_("Choose one of: %(options)s.") % {"options": ", ".join(answers)})

    def _answer(self, qualities: Mapping[int, float]) -> Sent:
        lead = qualities[1] - qualities[2]
        if self.ties and abs(lead) < _CLOSE:
            return TIE
        grade = min(int(abs(lead) * 2 * len(self.grades)) + 1, len(self.grades))
        return f"{1 if lead > 0 else 2}:{grade}".removesuffix(":0")

    def outcome(self, value: str, a: int, b: int) -> Outcome:
        if value == TIE:
            return Outcome("tie")
        slot, _colon, grade = value.partition(":")
        return Outcome("a" if int(slot) == a else "b", int(grade) if grade else None)

    def criteria(self) -> list[Criterion]:
        options = ("1", "2", TIE)[: 2 + self.ties]
        return [Criterion(self.name, "choice", "nominal", options=options, labels=_SIDES)]

    def observations(self, value: str) -> Iterable[tuple[str, str]]:
        return [(self.name, _side(value))]

    def describe(self, value: str) -> str:
        if value == TIE:
            return pgettext("between two texts", "Tie")
        slot, _colon, grade = value.partition(":")
        letter = LETTERS[int(slot) - 1]
        return f"{letter}: {self.grades[int(grade) - 1]}" if grade else letter

    def moved(self, value: str, to: Mapping[int, int]) -> str:
        slot, colon, grade = value.partition(":")
        return value if value == TIE else f"{to[int(slot)]}{colon}{grade}"

    def gold(self, written: str) -> str:
        """Only the side counts, since people who agree on it differ on the grade."""
        allowed = "1, 2, tie" if self.ties else "1, 2"
        if self.ties and written.lower() == TIE:
            return TIE
        if (slot := self._written_slot(_side(written), allowed)) > 2:
            raise self._no_gold(written, allowed)
        return str(slot)

    def distance(self, gold: str, given: str) -> Fraction:
        return Fraction(_side(gold) != _side(given))

    def instrument(self, imported: Iterable[str] | None = None) -> Instrument:
        summary = f"choose one of two texts{', or a tie' if self.ties else ''}"
        if self.grades:
            summary += f", graded as {', '.join(f'“{grade}”' for grade in self.grades)}"
        size = len(self._choices((1, 2)))
        return Instrument(summary, _RELATIVE, "Multiple-choice options", size, "Relative")

    def outline(self) -> str:
        return "; ".join(self.describe(choice[0]) for choice in self._choices((1, 2)))

    def listed(self) -> Points:
        return [(grade, "") for grade in self.grades]

    @classmethod
    def from_listed(cls, lines: Mapping[str, str], kept: Mapping[str, Any]) -> dict[str, Any]:
        if any(lines.values()):
            raise InputError(_("Leave this empty, or give grades such as “Much better”."))
        return {"grades": list(lines)}


class Ranking(Comparative):
    """Stored as groups of equal slots from first to last: `[[3],[1,2]]`."""

    title = gettext_noop("Ranking")
    design = "all"

    type: Literal["ranking"] = "ranking"
    ties: bool = True

    def parts(self, value: Sent | None, shown: Stimulus) -> list[Part]:
        ranks = value if isinstance(value, dict) else {}
        if value and not ranks:
            # A draft that came through the API may be no ranking at all.
            with suppress(InputError):
                ranks = _ranks(json.loads(self.parse(value, shown)))
        points = [(str(rank), "", "") for rank in shown.slots]
        return [
            Part(str(slot), self, {"points": points, "value": str(ranks.get(str(slot)))}, letter)
            for letter, slot in zip(LETTERS, shown.order, strict=False)
        ]

    def hint(self) -> str:
        if self.ties:
            return _("Give each text a rank, where 1 comes first. Equal texts may share a rank.")
        return _("Give each text a rank of its own, where 1 comes first.")

    def read_form(self, form: MultiValueDict[str, str], field: str) -> Sent | None:
        ranks = {str(slot): form.get(part_field(field, slot)) for slot in _SLOTS}
        return {slot: rank for slot, rank in ranks.items() if rank} or None

    def parse(self, sent: Sent, shown: Stimulus | None = None) -> str:
        """Takes groups of slots, slots alone, or an object with the rank of each slot."""
        given = decoded(sent)
        if isinstance(given, dict):
            ranks = {slot: _slot(rank) for slot, rank in given.items()}
            given = [[s for s in ranks if ranks[s] == rank] for rank in sorted(set(ranks.values()))]
            given = [] if 0 in ranks.values() else given
        groups = [
            sorted(map(_slot, group if isinstance(group, list) else [group]))
            for group in (given if isinstance(given, list) else [])
        ]
        ranked = sorted(slot for group in groups for slot in group)
        size = len(shown.outputs) if shown else max(len(ranked), 2)
        if ranked != list(range(1, size + 1)) or not all(groups):
            raise InputError(_("Give every text a rank."))
        if not self.ties and len(groups) < size:
            raise InputError(_("No two texts may share a rank."))
        return _stored(groups)

    def for_model(self, shown: Stimulus) -> str:
        letters = ", ".join(f'"{letter}"' for letter in LETTERS[: len(shown.order)])
        ties = " Put texts that share a rank together in an inner list." if self.ties else ""
        return (
            f"Answer with a list of the letters {letters}, from the first rank to the last.{ties}"
        )

    def read_model(self, given: Sent, shown: Stimulus) -> str:
        ranked = decoded(given)
        groups = (
            (g if isinstance(g, list) else [g] for g in ranked) if isinstance(ranked, list) else ()
        )
        return self.parse(
            [[slot_lettered(each, shown) for each in group] for group in groups], shown
        )

    def _answer(self, qualities: Mapping[int, float]) -> Sent:
        groups: list[list[int]] = []
        for slot in sorted(qualities, key=lambda slot: -qualities[slot]):
            if self.ties and groups and qualities[groups[-1][0]] - qualities[slot] < _CLOSE:
                groups[-1].append(slot)
            else:
                groups.append([slot])
        return groups

    def outcome(self, value: str, a: int, b: int) -> Outcome:
        group = next(group for group in json.loads(value) if a in group or b in group)
        return Outcome("b" if a not in group else "tie" if b in group else "a")

    def describe(self, value: str) -> str:
        return " > ".join(" = ".join(LETTERS[s - 1] for s in group) for group in json.loads(value))

    def moved(self, value: str, to: Mapping[int, int]) -> str:
        groups = json.loads(value)
        if sum(map(len, groups)) != len(to):
            raise LookupError(value)
        return _stored([sorted(to[slot] for slot in group) for group in groups])

    def gold(self, written: str) -> str:
        if written.startswith("["):
            return self.parse(written)
        groups = [group.split("=") for group in re.split("[>,]", written)]
        return self.parse([[self._written_slot(s, "3 > 1 = 2") for s in group] for group in groups])

    def distance(self, gold: str, given: str) -> Fraction:
        """Kendall's: the share of pairs that are reversed, where a tie on one side counts half."""
        side = {"a": 0, "tie": 1, "b": 2}
        pairs = list(combinations(range(1, len(_ranks(json.loads(gold))) + 1), 2))
        apart = sum(
            abs(side[self.outcome(gold, *pair).winner] - side[self.outcome(given, *pair).winner])
            for pair in pairs
        )
        return Fraction(apart, 2 * len(pairs))

    def instrument(self, imported: Iterable[str] | None = None) -> Instrument:
        summary = f"rank the texts, with{'' if self.ties else 'out'} ties"
        return Instrument(summary, _RELATIVE, "Multiple-choice options", None, "Relative")

    def outline(self) -> str:
        return self.hint()


class BestWorst(Comparative):
    """Stored as `{"best":3,"worst":1}`."""

    title = gettext_noop("Best and worst")
    design = "blocks"
    scores_items = True

    type: Literal["best-worst"] = "best-worst"
    # What the two ends are called, such as "Most novel" and "Most conventional".
    best: Word | None = None
    worst: Word | None = None

    def _ends(self) -> dict[str, str]:
        return {"best": self.best or _("Best"), "worst": self.worst or _("Worst")}

    def parts(self, value: Sent | None, shown: Stimulus) -> list[Part]:
        chosen = _object(value)
        points = [(str(s), letter, "") for letter, s in zip(LETTERS, shown.order, strict=False)]
        return [
            Part(end, self, {"points": points, "value": str(chosen.get(end))}, label=label)
            for end, label in self._ends().items()
        ]

    def read_form(self, form: MultiValueDict[str, str], field: str) -> Sent | None:
        chosen = {end: form.get(part_field(field, end)) for end in ("best", "worst")}
        return chosen if any(chosen.values()) else None

    def parse(self, sent: Sent, shown: Stimulus | None = None) -> str:
        chosen = {end: _slot(_object(sent).get(end)) for end in ("best", "worst")}
        if len(set(chosen.values()) & set(shown.slots if shown else _SLOTS)) < 2:
            raise InputError(_("Choose two different texts."))
        return _stored(chosen)

    def for_model(self, shown: Stimulus) -> str:
        letters = ", ".join(f'"{letter}"' for letter in LETTERS[: len(shown.order)])
        ends = " ".join(f'"{end}" means: {label}.' for end, label in self.listed())
        form = f'Answer with two different letters of {letters}, as {{"best": …, "worst": …}}.'
        return f"{form} {ends}".strip()

    def read_model(self, given: Sent, shown: Stimulus) -> str:
        ends = given if isinstance(given, dict) else {}
        return self.parse({e: slot_lettered(ends.get(e), shown) for e in ("best", "worst")}, shown)

    def _answer(self, qualities: Mapping[int, float]) -> Sent:
        worst, *_others, best = sorted(qualities, key=qualities.__getitem__)
        return {"best": best, "worst": worst}

    def chosen(self, value: str) -> tuple[int, int]:
        """The best slot and the worst."""
        ends = json.loads(value)
        return ends["best"], ends["worst"]

    def outcome(self, value: str, a: int, b: int) -> Outcome | None:
        best, worst = self.chosen(value)
        if a == best or b == worst:
            return Outcome("a")
        return Outcome("b") if b == best or a == worst else None

    def describe(self, value: str) -> str:
        ends = zip(self._ends().values(), self.chosen(value), strict=True)
        return ", ".join(f"{label}: {LETTERS[slot - 1]}" for label, slot in ends)

    def moved(self, value: str, to: Mapping[int, int]) -> str:
        return _stored({end: to[slot] for end, slot in json.loads(value).items()})

    def gold(self, written: str) -> str:
        """The best and then the worst, as `3 > 1`."""
        if written.startswith("{"):
            return self.parse(written)
        slots = [self._written_slot(slot, "3 > 1") for slot in re.split("[>,]", written)]
        if len(slots) != 2:
            raise self._no_gold(written, "3 > 1")
        return self.parse({"best": slots[0], "worst": slots[1]})

    def distance(self, gold: str, given: str) -> Fraction:
        ends = zip(self.chosen(gold), self.chosen(given), strict=True)
        return Fraction(sum(expected != chosen for expected, chosen in ends), 2)

    def instrument(self, imported: Iterable[str] | None = None) -> Instrument:
        summary = f"choose one text as “{self.best or 'Best'}” and one as “{self.worst or 'Worst'}”"
        return Instrument(summary, _RELATIVE, "Multiple-choice options", None, "Relative")

    def outline(self) -> str:
        return "; ".join(self._ends().values())

    def listed(self) -> Points:
        return [(end, label) for end in ("best", "worst") if (label := getattr(self, end))]

    @classmethod
    def from_listed(cls, lines: Mapping[str, str], kept: Mapping[str, Any]) -> dict[str, Any]:
        if lines.keys() - {"best", "worst"}:
            raise InputError(_("Leave this empty, or write “best = …” and “worst = …”."))
        return {end: lines.get(end) or None for end in ("best", "worst")}


_RELATIVE = "Relative quality estimation"
_SIDES = {"1": LETTERS[0], "2": LETTERS[1]}


def _side(value: str) -> str:
    return value.partition(":")[0]


def _slot(given: object) -> int:
    """0 for anything that is no slot."""
    return int(str(given)) if str(given) in map(str, _SLOTS) else 0


def _object(sent: Sent | None) -> dict[str, Any]:
    return given if isinstance(given := decoded(sent), dict) else {}


def _ranks(groups: list[list[int]]) -> dict[str, Any]:
    return {str(slot): rank for rank, group in enumerate(groups, 1) for slot in group}


def _stored(answer: object) -> str:
    return json.dumps(answer, separators=(",", ":"))


QUESTION_TYPES.register("preference", Preference)
QUESTION_TYPES.register("ranking", Ranking)
QUESTION_TYPES.register("best-worst", BestWorst)
