"""What a judge is asked about: the round's own units, and the like for every other item."""

import random
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from django.utils.translation import gettext as _

from annotation.judges.models import Entrant
from annotation.protocol.lineup import Lineup
from annotation.protocol.stimulus import Stimulus
from annotation.rounds.launching.building import items_at_launch
from annotation.rounds.launching.designs import Draw, blocks_of_items, entries_of
from annotation.rounds.launching.documents import is_on_documents, planned_documents
from annotation.rounds.launching.sampling import PlannedItem, Source, plan_items, shuffled_items
from annotation.rounds.models import Pairing, Round, SampledOutput, Unit
from annotation.rounds.observations import members_by_lineup, sources_by_unit
from metaphorum.corpora.bulk import chunks
from metaphorum.errors import InputError

_UNITS_AT_ONCE = 200


@dataclass
class Planned:
    """A `Subject` that is not stored yet."""

    item: str
    entrants: list[Entrant]
    shown: Stimulus | None = None
    """None where there is nothing to ask."""
    is_lineup: bool = False
    pairs: list[Any] = field(default_factory=list)
    texts: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        if self.shown:
            self.texts = list(self.shown.outputs)


def check_texts(round: Round) -> None:
    if round.is_draft:
        raise InputError(
            _("The round %(name)s is a draft, whose questions can still change. Launch it first.")
            % {"name": round.name}
        )
    judged = "input" if round.protocol.is_labelling else "output"
    if round.imported and not Unit.objects.of(round).filter(**{f"{judged}__gt": ""}).exists():
        raise InputError(
            _(
                "The round was imported without its texts, so a model has nothing to read. Import "
                "it again with its dataset."
            )
        )


class Subjects:
    def __init__(self, round: Round) -> None:
        self._round, self._protocol = round, round.protocol
        self._sampled: set[str] = {
            key
            for rows in (Unit.objects.of(round).texts(), SampledOutput.objects.of(round))
            for key in rows.values_list("item_key", flat=True).distinct()
        }
        self._others = shuffled_items(round.dataset, self._protocol, without=self._sampled)

    @property
    def items(self) -> int:
        return len(self._sampled) + len(self._others)

    @property
    def likely_count(self) -> float:
        return Unit.objects.asked(self._round).count() * self.items / max(len(self._sampled), 1)

    def __iter__(self) -> Iterator[Planned]:
        yield from self._of_the_round()
        round, protocol, lineup = self._round, self._protocol, self._protocol.lineup
        items = plan_items(round.dataset, protocol, self._others, protocol.rated_systems)
        rng = random.Random(f"{protocol.seed}/judges")
        if lineup and protocol.is_labelling:
            yield from self._blocks(lineup, items, rng)
        elif lineup:
            yield from _meetings(Draw(protocol, lineup, rng, items_at_launch(round)), items)
        elif is_on_documents(round):
            for document in planned_documents(round, protocol, items):
                for version in document.versions:
                    for unit, shown in zip(version.units, version.stimuli(), strict=True):
                        yield _single(unit.item.key, shown, unit.sources)
        else:
            for item in items:
                for text, sources in item.units.items():
                    yield _single(item.key, Stimulus.of(item.input, text, item.context), sources)

    def _of_the_round(self) -> Iterator[Planned]:
        """With the texts that launch froze, so that the judge reads what people read."""
        round = self._round
        sources, members = sources_by_unit(round), members_by_lineup(round)
        entrants = {
            id: Entrant(item, sources.get(id, []), len(shown.text))
            for id, item, shown in Unit.objects.of(round).texts().stimuli("id", "item_key")
        }
        pairings = defaultdict(list)
        rows = Pairing.objects.of(round).order_by("id")
        for lineup, *pair in rows.values_list("lineup", "system_a", "system_b", "unit_a", "unit_b"):
            pairings[lineup].append(pair)
        # An import may hold one text or line-up several times, once for each repeated answer.
        seen: set[frozenset[str]] = set()
        asked = Unit.objects.asked(round).order_by("id")
        for ids in chunks(list(asked.values_list("id", flat=True)), _UNITS_AT_ONCE):
            for unit in asked.filter(pk__in=ids).prefetch_related("version"):
                own = members.get(unit.pk, [unit.pk])
                if (key := frozenset(repr(entrants[id]) for id in own)) in seen:
                    continue
                seen.add(key)
                pairs = [
                    [system_a, system_b, own.index(a) + 1, own.index(b) + 1]
                    for system_a, system_b, a, b in pairings[unit.pk]
                ]
                shown, texts = unit.stimulus_in_document, [entrants[id] for id in own]
                yield Planned(unit.item_key, texts, shown, unit.pk in members, pairs)
        for system_a, system_b, a, _b in pairings[None]:
            yield Planned(entrants[a].item, [entrants[a]], None, True, [[system_a, system_b, 1, 1]])

    def _blocks(
        self, lineup: Lineup, items: Iterable[PlannedItem], rng: random.Random
    ) -> Iterator[Planned]:
        """A few of the round's items join in, so that even one further item has company."""
        pool = [(item.key, Stimulus.of(item.input, None, item.context)) for item in items]
        further = len(pool)
        own = Unit.objects.of(self._round).texts().order_by("id")
        pool += [(u.item_key, u.stimulus) for u in own[: lineup.most_shown(self._protocol)]]
        for block in blocks_of_items(self._protocol, lineup, range(len(pool)), rng):
            if min(block) < further:
                members = [pool[number] for number in block]
                entrants = [Entrant(key, [], len(shown.text)) for key, shown in members]
                together = Stimulus.side_by_side([shown for _key, shown in members])
                yield Planned("", entrants, together, is_lineup=True)


def _entrant(item: str, text: str, sources: Sequence[Source]) -> Entrant:
    return Entrant(item, sorted((source.system, source.rank) for source in sources), len(text))


def _single(item: str, shown: Stimulus, sources: Sequence[Source]) -> Planned:
    return Planned(item, [_entrant(item, shown.text, sources)], shown)


def _meetings(draw: Draw, items: Iterable[PlannedItem]) -> Iterator[Planned]:
    for item in items:
        for meeting in draw.meetings(entries_of(item)):
            texts = meeting.texts
            entrants = [_entrant(item.key, text, item.units[text]) for text in texts]
            pairs = [
                [a[0], b[0], texts.index(a[1]) + 1, texts.index(b[1]) + 1] for a, b in meeting.pairs
            ]
            yield Planned(item.key, entrants, meeting.stimulus(item), True, pairs)
