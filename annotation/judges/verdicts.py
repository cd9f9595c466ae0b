"""Reading a round's verdicts, in the shapes that people's answers have."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

from annotation.judges.models import Entrant, Judge, judges_of
from annotation.protocol.questions.base import Question, decoded
from annotation.protocol.questions.comparative import BestWorst, Comparative, Outcome, Preference
from annotation.rounds.comparisons import BestWorstRow, Vote
from annotation.rounds.models import Round, Unit
from annotation.rounds.observations import State, members_by_lineup, sources_by_unit

ORDERS = 2
"""A line-up is put to a judge forwards and backwards."""

_COUNTED = State.COUNTED.value
_IMPORTED_VOTE = Preference(name="vote", prompt="-")


class Observation(NamedTuple):
    """A row like those of `Study.judgments`. A judge may give several: by sample and by order."""

    item: str
    system: str
    rank: int
    unit: str
    """The round's own key where people are asked about it too, and otherwise no key of theirs."""
    criterion: str
    judge: str
    value: str
    sample: int
    position: int | None
    """From 1, where the text was rated in a line-up."""
    length: int | None
    """Of the text, in characters."""


def verdicts_of(round: Round) -> Iterator[Observation | Vote | BestWorstRow]:
    """Streams every published judge's usable answers, for all items.

    In a `Vote` and a `BestWorstRow`, `annotator` is the judge. A line-up gives one for each order
    and sample, and so does a tie between identical outputs, which no judge is asked about.
    """
    if judges := list(judges_of(round)):
        keys = UnitKeys(round)
        for judge in judges:
            for case, answers in cases_of(judge, keys):
                for name, value, sample, order, _fault in answers:
                    if value is not None:
                        question = round.protocol.question(name)
                        yield from case.read(question, value, sample, slots_of(order))
                if case.is_lineup and len(case.entrants) == 1:
                    yield from case.unasked_ties()


def slots_of(shown_order: str) -> list[int]:
    return [int(slot) for slot in shown_order.split(",") if slot]


class UnitKeys:
    """Finds the round's unit for a judged text. People may get to it after the judge has."""

    def __init__(self, round: Round) -> None:
        self.round = round
        self._has_ranks = round.protocol.outputs_per_item > 1
        # Of an import's repeated units, the first one is found.
        units = Unit.objects.of(round).order_by("-id").values_list("id", "key", "item_key")
        sources, members = sources_by_unit(round), members_by_lineup(round)
        keys, self._texts = {}, dict[tuple[str, str, int], str]()
        for id, key, item in units.iterator():
            keys[id] = key
            if id not in members:
                self._texts |= {(item, *source): key for source in sources.get(id, [("", 1)])}
        by_slot = {keys[id]: [keys[unit] for unit in units] for id, units in members.items()}
        self._lineups = {frozenset(own): (key, own) for key, own in by_slot.items()}

    def name(self, entrant: Entrant) -> str:
        """As a table of best and worst has it."""
        own = [f"{s}#{rank}" if self._has_ranks else s for s, rank in sorted(entrant.sources)]
        return f"{entrant.item}/{'+'.join(own)}" if own else entrant.item

    def text(self, entrant: Entrant) -> str:
        system, rank = min(entrant.sources, default=("", 1))
        return self._texts.get((entrant.item, system, rank)) or f"unseen/{self.name(entrant)}"

    def lineup(self, units: list[str]) -> tuple[str, list[str]]:
        """Its key, and its units by the slots that people's answers use."""
        return self._lineups.get(frozenset(units)) or (" | ".join(sorted(units)), sorted(units))


@dataclass(frozen=True)
class Case:
    """A subject, with the keys that it has in its round."""

    judge: Judge
    keys: UnitKeys
    id: int
    item: str
    is_lineup: bool
    entrants: list[Entrant]
    pairs: list[Any]

    @property
    def units(self) -> list[str]:
        return [self.keys.text(entrant) for entrant in self.entrants]

    def is_among(self, units: set[str]) -> bool:
        return not units.isdisjoint(self.units)

    def read(
        self, question: Question, value: str, sample: int, order: Sequence[int]
    ) -> Iterator[Observation | Vote | BestWorstRow]:
        if not self.is_lineup or question.each:
            for slot, answer in question.by_slot(value) if self.is_lineup else [(1, value)]:
                if answer is not None:
                    yield from self._about_text(question.single, answer, sample, slot, order)
            return
        lineup, by_slot = self.keys.lineup(self.units)
        if self.judge.imported and decoded(value) is None:
            yield from self._votes(question.name, _IMPORTED_VOTE, value, lineup, order)
            return
        if isinstance(question, Comparative):
            yield from self._votes(question.name, question, value, lineup, order)
        if isinstance(question, BestWorst):
            names = dict(enumerate(map(self.keys.name, self.entrants), 1))
            shown = tuple(names[slot] for slot in order or names)
            best, worst = (names[slot] for slot in question.chosen(value))
            yield BestWorstRow(lineup, question.name, self.judge.name, shown, best, worst, _COUNTED)
        to = {slot: by_slot.index(unit) + 1 for slot, unit in enumerate(self.units, 1)}
        for name, said in question.observations(question.moved(value, to)):
            about = (self.item, "", 1, lineup, name)
            yield Observation(*about, self.judge.name, said, sample, None, None)

    def _about_text(
        self, question: Question, value: str, sample: int, slot: int, order: Sequence[int]
    ) -> Iterator[Observation]:
        entrant = self.entrants[slot - 1]
        unit, place = self.keys.text(entrant), _place(slot, order)
        for name, said in question.observations(value):
            for system, rank in entrant.sources or [("", 1)]:
                about = (entrant.item, system, rank, unit, name)
                yield Observation(*about, self.judge.name, said, sample, place, entrant.length)

    def _votes(
        self, name: str, question: Comparative, value: str, lineup: str, order: Sequence[int]
    ) -> Iterator[Vote]:
        for system_a, system_b, a, b in self.pairs:
            if found := Outcome("tie") if a == b else question.outcome(value, a, b):
                at_a, at_b = (None, None) if a == b else (_place(a, order), _place(b, order))
                lengths = self.entrants[a - 1].length, self.entrants[b - 1].length
                yield Vote(
                    *(self.item, name, self.judge.name, system_a, system_b, found.winner, lineup),
                    *(at_a, at_b, *lengths, found.grade, a == b, _COUNTED),
                )

    def unasked_ties(self) -> Iterator[Vote]:
        if self.judge.imported:
            return
        for question in self.keys.round.protocol.questions:
            if isinstance(question, Comparative):
                for _time in range(ORDERS * self.judge.recipe.get("samples", 1)):
                    yield from self._votes(question.name, question, "", "", ())


def _place(slot: int, order: Sequence[int]) -> int | None:
    return order.index(slot) + 1 if order else None


def cases_of(judge: Judge, keys: UnitKeys) -> Iterator[tuple[Case, list[tuple[Any, ...]]]]:
    """Each subject with its verdicts' question, value, sample, order and fault."""
    own = ("question", "value", "sample", "shown_order", "fault")
    rows = judge.subjects.order_by("id", "verdicts__id").values_list(
        "id", "item_key", "is_lineup", "entrants", "pairs", *(f"verdicts__{name}" for name in own)
    )
    for id, group in groupby(rows.iterator(chunk_size=10_000), itemgetter(0)):
        found = list(group)
        item, is_lineup, entrants, pairs = found[0][1:5]
        case = Case(judge, keys, id, item, is_lineup, [Entrant(*e) for e in entrants], pairs)
        yield case, [row[5:] for row in found if row[5] is not None]
