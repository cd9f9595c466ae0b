"""One pass over what a draft would launch with, for the check and the planner."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from math import ceil

from django.utils.translation import gettext as _

from annotation.protocol.settings import Protocol
from annotation.rounds.launching.sampling import PlannedItem, Source, enough_for_a_page, plan_items
from annotation.rounds.launching.size import round_size, sampled_items
from annotation.rounds.models import Round
from metaphorum.errors import InputError

ITEMS_FOR_A_PAGE = 5000


@dataclass(frozen=True)
class Overlap:
    """The items on which two systems are both rated, and how many of those have one text."""

    pair: tuple[str, str]
    paired: int
    identical: int


@dataclass(frozen=True)
class Survey:
    round: Round
    item_count: int
    items: list[PlannedItem]
    """All of them, or a random sample."""

    @property
    def protocol(self) -> Protocol:
        return self.round.protocol

    @cached_property
    def outputs(self) -> dict[str, dict[str, list[Source]]]:
        """By system and then item, with the copies that are not rated."""
        found: dict[str, dict[str, list[Source]]] = {s: {} for s in self.protocol.rated_systems}
        for item in self.items:
            for source in item.sources:
                found[source.system].setdefault(item.key, []).append(source)
        return found

    @cached_property
    def overlaps(self) -> list[Overlap]:
        texts: dict[str, dict[str, set[str | None]]] = defaultdict(lambda: defaultdict(set))
        for item in self.items:
            for text, sources in item.units.items():
                for source in sources:
                    texts[source.system][item.key].add(text)
        overlaps = []
        for a, b in combinations(self.protocol.rated_systems, 2):
            both = texts[a].keys() & texts[b].keys()
            identical = sum(texts[a][key] == texts[b][key] for key in both)
            overlaps.append(Overlap((a, b), len(both), identical))
        return overlaps

    @cached_property
    def main_overlaps(self) -> list[Overlap]:
        """Those of the primary comparisons, or else of every pair."""
        primary = set(map(frozenset, self.protocol.planned_pairs))
        return [each for each in self.overlaps if not primary or frozenset(each.pair) in primary]

    @cached_property
    def units_per_item(self) -> float:
        return sum(len(item.units) for item in self.items) / max(len(self.items), 1)

    @cached_property
    def fewest_annotators(self) -> int:
        """How many it takes to finish the round."""
        protocol = self.protocol
        each, cap = protocol.annotators_per_unit, protocol.max_tasks_per_annotator
        tasks = round(self.item_count * self.units_per_item) * len(protocol.screens)
        if cap and protocol.lineup:
            tasks = round_size(self.round).tasks
        return max(each, ceil(tasks * each / cap)) if cap else each

    @cached_property
    def invited(self) -> int:
        return self.round.participants.filter(excluded=False).count()


def survey_of(round: Round, most_items: int | None = ITEMS_FOR_A_PAGE) -> Survey:
    if not round.is_draft:
        raise InputError(
            _("The round %(name)s has been launched, and only a draft can be checked or planned.")
            % {"name": round.name}
        )
    protocol, ids = round.protocol, sampled_items(round)
    items = plan_items(round.dataset, protocol, ids[:most_items], protocol.rated_systems)
    return Survey(
        round, len(ids), list(enough_for_a_page(protocol, items) if most_items else items)
    )
