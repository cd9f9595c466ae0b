"""Who meets whom in a round of line-ups, and which slot each text gets."""

import random
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import combinations, product
from math import ceil, floor
from typing import TypeVar

from annotation.protocol.lineup import Lineup
from annotation.protocol.settings import Protocol
from annotation.protocol.stimulus import Stimulus
from annotation.rounds.launching.sampling import PlannedItem

T = TypeVar("T", bound=Hashable)
Entry = tuple[str, str]
"""A system and its text as shown."""
Pair = tuple[str, str]

# A block's next member is chosen among this many, which keeps the work linear in their number.
_CANDIDATES = 24
_FEW_ITEMS = 200
# Slots are even within each group of systems first, and then over all groups.
_IN_THIS_COMPANY = 1 << 20


@dataclass
class Meeting:
    """Distinct texts of one item by slot, and the pairs of systems that they stand for."""

    texts: tuple[str, ...]
    pairs: list[tuple[Entry, Entry]] = field(default_factory=list)

    def stimulus(self, item: PlannedItem) -> Stimulus:
        return Stimulus.of(item.input, None, item.context, self.texts)


def entries_of(item: PlannedItem) -> dict[str, list[str]]:
    """Each system's texts, by rank."""
    entries: dict[str, list[str]] = {}
    ranked = [(s.rank, s.system, text or "") for text, own in item.units.items() for s in own]
    for _rank, system, text in sorted(ranked):
        entries.setdefault(system, []).append(text)
    return entries


class Draw:
    """Draws item after item, and keeps pairs and slots balanced over those drawn so far.

    Systems are drawn without a look at their texts. Otherwise a pair would be asked about more
    often on the items where it differs, and its ties would be too few.
    """

    def __init__(
        self, protocol: Protocol, lineup: Lineup, rng: random.Random, items: int, late: str = ""
    ) -> None:
        """The budget is spread over that many `items`. A `late` system is in every pair drawn."""
        # A generator of its own, so that a draft's size and preview draw what launch will.
        self.protocol, self._lineup, self._rng = protocol, lineup, random.Random(rng.random())
        self._systems = systems = protocol.rated_systems
        baseline = lineup.baseline_among(systems)
        every = [pair for pair in combinations(systems, 2) if baseline in (None, *pair)]
        self._pairs = {pair for pair in every if not late or late in pair}
        per_item = self._pairs_per_item(items)
        if late and per_item is not None:
            per_item *= Fraction(len(self._pairs), len(every) - len(self._pairs))
        self._per_item, self._owed = per_item, Fraction()
        self._deck, self._held = self._rotations(), list[Pair]()
        self._met: Counter[frozenset[str]] = Counter()
        self._stood: Counter[tuple[str, frozenset[str] | None, int, int]] = Counter()

    def _pairs_per_item(self, items: int) -> Fraction | None:
        protocol, lineup = self.protocol, self._lineup
        limits = [Fraction(lineup.pairs_per_item)] if lineup.pairs_per_item else []
        if lineup.budget:
            answers = protocol.annotators_per_unit * len(protocol.screens)
            limits.append(Fraction(lineup.budget // answers, max(items, 1)))
        return min(limits) / protocol.outputs_per_item if limits else None

    @property
    def shows_all(self) -> bool:
        """Whether an item's texts all stand in one line-up, so that there is nothing to draw."""
        everyone = len(self._systems) * self.protocol.outputs_per_item
        return self._lineup.most_shown(self.protocol) == everyone and self._per_item is None

    def meetings(self, entries: Mapping[str, Sequence[str]]) -> list[Meeting]:
        """In a random order. A meeting of one text holds ties alone."""
        found: dict[frozenset[str], Meeting] = {}
        for group in self._groups(entries):
            texts = frozenset(text for _system, text in group)
            if texts not in found:
                found[texts] = Meeting(self.slotted(group))
            meeting = found[texts]
            pairs = (pair for pair in combinations(sorted(group), 2) if pair[0][0] != pair[1][0])
            meeting.pairs = list(dict.fromkeys([*meeting.pairs, *pairs]))
        return self._rng.sample(list(found.values()), len(found))

    def _groups(self, entries: Mapping[str, Sequence[str]]) -> Iterator[list[Entry]]:
        protocol, lineup = self.protocol, self._lineup
        size = lineup.most_shown(protocol)
        if self.shows_all:
            yield [(system, text) for system, own in entries.items() for text in own]
            return
        # First outputs meet first outputs, second ones second ones, and so on.
        for place in range(protocol.outputs_per_item):
            texts = {system: own[place] for system, own in entries.items() if place < len(own)}
            groups: Sequence[Sequence[str]]
            if lineup.is_paired:
                groups = self._drawn_pairs(texts.keys())
            else:
                times = lineup.appearances_in(protocol)
                groups = list(balanced_blocks(sorted(texts), size, times, self._rng, self._met))
            yield from ([(system, texts[system]) for system in group] for group in groups)

    def _drawn_pairs(self, present: Collection[str]) -> list[Pair]:
        possible = self._pairs
        if len(present) < len(self._systems):
            possible = {pair for pair in possible if pair[0] in present and pair[1] in present}
        if self._per_item is None:
            return sorted(possible)
        self._owed += self._per_item
        wanted, self._owed = min(floor(self._owed), len(possible)), self._owed % 1
        drawn: dict[Pair, None] = {}
        held, self._held = self._held, []
        while len(drawn) < wanted:
            pair = held.pop() if held else next(self._deck)
            if pair not in drawn and pair in possible:
                drawn[pair] = None
            elif pair in drawn and pair not in self._held:
                self._held.append(pair)
        self._held += held
        return list(drawn)

    def _rotations(self) -> Iterator[Pair]:
        """Round-robin tournaments without end, so that systems too are even at any point."""
        while True:
            circle = self._rng.sample(self._systems, len(self._systems))
            circle += [""] * (len(circle) % 2)
            for _round in range(len(circle) - 1):
                facing = zip(circle, reversed(circle), strict=True)
                pairs = [pair for pair in facing if pair in self._pairs]
                yield from self._rng.sample(pairs, len(pairs))
                circle.insert(1, circle.pop())

    def slotted(self, group: list[Entry]) -> tuple[str, ...]:
        """The first annotator sees the slots in order, so systems must be even over them."""
        from scipy.optimize import linear_sum_assignment

        texts = list(dict.fromkeys(text for _system, text in group))
        self._rng.shuffle(texts)
        size, company = len(texts), frozenset(system for system, _text in group)
        wear = [[0] * size for _text in texts]
        for (system, text), slot in product(group, range(size)):
            here, anywhere = (self._stood[system, among, size, slot] for among in (company, None))
            wear[texts.index(text)][slot] += _IN_THIS_COMPANY * here + anywhere
        slots = dict(zip(texts, map(int, linear_sum_assignment(wear)[1]), strict=True))
        for (system, text), among in product(group, (company, None)):
            self._stood[system, among, size, slots[text]] += 1
        return tuple(sorted(texts, key=slots.__getitem__))


def balanced_blocks(
    members: Sequence[T],
    size: int,
    appearances: int,
    rng: random.Random,
    met: Counter[frozenset[T]],
) -> Iterator[list[T]]:
    """Each member stands in `appearances` blocks, or one more, and pairs meet evenly.

    All stand once before any stands again. `met` counts the pairs, and may come from earlier draws.
    """
    if len(members) <= size:
        if members:
            yield rng.sample(members, len(members))
        return
    waiting: list[T] = []
    for _block in range(ceil(len(members) * appearances / size)):
        block: list[T] = []
        while len(block) < size:
            waiting = waiting or rng.sample(members, len(members))
            best: tuple[int, int] | None = None
            for place in range(len(waiting) - 1, -1, -1)[:_CANDIDATES]:
                if waiting[place] not in block:
                    meetings = sum(met[frozenset((waiting[place], other))] for other in block)
                    best = min(best or (meetings, place), (meetings, place))
                    if not meetings:
                        break
            assert best is not None
            block.append(waiting.pop(best[1]))
        met.update(map(frozenset, combinations(block, 2)))
        yield rng.sample(block, size)


def blocks_of_items(
    protocol: Protocol, lineup: Lineup, items: Sequence[int], rng: random.Random
) -> Iterator[list[int]]:
    """None twice, since a person would get the same question again."""
    size, times, seen = lineup.most_shown(protocol), lineup.appearances_in(protocol), set()
    for block in balanced_blocks(items, size, times, rng, Counter()):
        if len(block) > 1 and frozenset(block) not in seen:
            seen.add(frozenset(block))
            yield block


def count_blocks(protocol: Protocol, lineup: Lineup, items: int) -> int:
    """Among a few items blocks may repeat, so those are drawn as launch would draw them."""
    if items > _FEW_ITEMS:
        return ceil(items * lineup.appearances_in(protocol) / lineup.most_shown(protocol))
    return sum(1 for _block in blocks_of_items(protocol, lineup, range(items), rng_of(protocol, 1)))


def rng_of(protocol: Protocol, wave: int) -> random.Random:
    return random.Random(f"{protocol.seed}/{wave}")


def shown_units(
    protocol: Protocol, items: Iterable[PlannedItem], total: int
) -> Iterator[tuple[PlannedItem, list[Stimulus]]]:
    """A draft's first items of `total`, each with what launch would put before annotators."""
    lineup, rng = protocol.lineup, rng_of(protocol, 1)
    if lineup is None:
        for item in items:
            yield item, [Stimulus.of(item.input, text, item.context) for text in item.units]
    elif protocol.is_labelling:
        first = list(items)
        blocks = defaultdict(list)
        for block in blocks_of_items(protocol, lineup, range(len(first)), rng):
            members = [Stimulus.of(first[n].input, None, first[n].context) for n in block]
            blocks[block[0]].append(Stimulus.side_by_side(members))
        yield from ((item, blocks[number]) for number, item in enumerate(first))
    else:
        draw = Draw(protocol, lineup, rng, total)
        for item in items:
            shown = (meeting.stimulus(item) for meeting in draw.meetings(entries_of(item)))
            yield item, [stimulus for stimulus in shown if screens_of(protocol, stimulus)]


def screens_of(protocol: Protocol, shown: Stimulus) -> list[int]:
    """A line-up of one text is compared with nothing, but may still be rated."""
    screens = enumerate(protocol.screens)
    return [number for number, screen in screens if any(q.applies_to(shown) for q in screen)]
