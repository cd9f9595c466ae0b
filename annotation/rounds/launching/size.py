"""How large a round is, or will be."""

from dataclasses import dataclass

from django.db.models import Count, Sum

from annotation.rounds.launching.sampling import plan_items, shuffled_items
from annotation.rounds.models import Round, SampledOutput, Task, Unit

_ITEMS_COUNTED = 20_000


@dataclass(frozen=True)
class RoundSize:
    items: int
    outputs: int
    unrated_copies: int
    units: int
    tasks: int
    places: int
    estimated: bool = False
    """Scaled up from the first items of a very large draft."""


def sampled_items(round: Round) -> list[int]:
    """The IDs of the items that a draft would launch with."""
    return shuffled_items(round.dataset, round.protocol)[: round.protocol.sample_items]


def round_size(round: Round) -> RoundSize:
    if round.is_draft:
        return _planned_size(round)
    outputs = SampledOutput.objects.of(round)
    tasks = (
        Task.objects.of(round).filter(retired=False).aggregate(n=Count("id"), places=Sum("quota"))
    )
    return RoundSize(
        items=len(item_keys(round)),
        outputs=outputs.count(),
        unrated_copies=outputs.filter(unit=None).count(),
        units=Unit.objects.of(round).count(),
        tasks=tasks["n"],
        places=tasks["places"] or 0,
    )


def item_keys(round: Round) -> set[str]:
    """Those of a launched round's items, even the ones whose outputs are all copies."""
    copies = SampledOutput.objects.of(round).filter(unit=None)
    return {
        key
        for rows in (Unit.objects.of(round), copies)
        for key in rows.values_list("item_key", flat=True).iterator()
    }


def _planned_size(round: Round) -> RoundSize:
    protocol, item_ids = round.protocol, sampled_items(round)
    counted = item_ids[:_ITEMS_COUNTED]
    units, rated, copies = len(counted), 0, 0
    if not protocol.is_labelling:
        units = 0
        for item in plan_items(round.dataset, protocol, counted, protocol.rated_systems):
            units += len(item.units)
            rated += sum(map(len, item.units.values()))
            copies += len(item.unrated_copies)
    units, rated, copies = (
        n * len(item_ids) // max(len(counted), 1) for n in (units, rated, copies)
    )
    tasks = units * len(protocol.screens)
    return RoundSize(
        items=len(item_ids),
        outputs=rated + copies,
        unrated_copies=copies,
        units=units,
        tasks=tasks,
        places=tasks * protocol.annotators_per_unit,
        estimated=len(counted) < len(item_ids) and not protocol.is_labelling,
    )
