"""How large a round is, or will be."""

import math
from dataclasses import dataclass
from statistics import mean

from django.db.models import Count, Sum

from annotation.protocol.stimulus import Stimulus
from annotation.rounds.launching.designs import count_blocks, screens_of, shown_units
from annotation.rounds.launching.documents import planned_stimuli
from annotation.rounds.launching.sampling import (
    CHARACTERS_FOR_A_PAGE,
    enough_for_a_page,
    plan_items,
    shuffled_items,
)
from annotation.rounds.models import Round, SampledOutput, Task, Unit
from metaphorum.corpora.models import Item

_ITEMS_COUNTED = 20_000
_ITEMS_MEASURED = 10
_UNITS_MEASURED = 100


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
    return shuffled_items(round.dataset, round.protocol, round.protocol.sample_items)


def is_slow_to_launch(round: Round) -> bool:
    """Whether a draft has too many items, or too much text, to launch inside a web request."""
    protocol, items = round.protocol, Item.objects.filter(dataset=round.dataset)
    if min(items.count(), protocol.sample_items or math.inf) > _ITEMS_COUNTED:
        return True
    item_ids = sampled_items(round)
    first = plan_items(round.dataset, protocol, item_ids[:_ITEMS_MEASURED], protocol.rated_systems)
    lengths = [sum(map(len, item.written_texts)) for item in first]
    # A text is written again for each line-up that it stands in.
    copies = max(len(protocol.rated_systems), 4) if protocol.lineup else 1
    if protocol.lineup and len(item_ids) * copies**2 > 4 * _ITEMS_COUNTED:
        return True
    return bool(lengths) and mean(lengths) * len(item_ids) * copies > CHARACTERS_FOR_A_PAGE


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
        units=Unit.objects.asked(round).count(),
        tasks=tasks["n"],
        places=tasks["places"] or 0,
    )


def sample_stimuli(round: Round) -> list[Stimulus]:
    """Enough of a round's units to tell how long they are."""
    if not round.is_draft:
        ids = list(Unit.objects.asked(round).order_by("id").values_list("id", flat=True))
        spread = ids[:: len(ids) // _UNITS_MEASURED + 1]
        return [unit.stimulus for unit in Unit.objects.filter(pk__in=spread)]
    protocol, item_ids = round.protocol, sampled_items(round)
    if not protocol.lineup:
        # Which outputs are copies changes no length, and this rule costs nothing.
        protocol = protocol.model_copy(update={"copy_rule": "exact"})
    first = plan_items(round.dataset, protocol, item_ids[:_UNITS_MEASURED], protocol.rated_systems)
    by_item = shown_units(protocol, enough_for_a_page(protocol, first), len(item_ids))
    return [stimulus for _item, shown in by_item for stimulus in shown]


def item_keys(round: Round) -> set[str]:
    """Those of a launched round's items, even the ones whose outputs are all copies."""
    copies = SampledOutput.objects.of(round).filter(unit=None)
    return {
        key
        for rows in (Unit.objects.of(round).texts(), copies)
        for key in rows.values_list("item_key", flat=True).iterator()
    }


def _planned_size(round: Round) -> RoundSize:
    protocol, item_ids = round.protocol, sampled_items(round)
    counted = units = tasks = rated = copies = 0
    if protocol.is_labelling:
        counted = len(item_ids)
        units = count_blocks(protocol, protocol.lineup, counted) if protocol.lineup else counted
        tasks = units * len(protocol.screens)
    else:
        if protocol.rate_copies:
            # No count depends on which outputs are copies, and this rule costs nothing.
            protocol = protocol.model_copy(update={"copy_rule": "exact"})
        first = item_ids[:_ITEMS_COUNTED]
        items = plan_items(round.dataset, protocol, first, protocol.rated_systems)
        items = enough_for_a_page(protocol, items)
        for group, shown in planned_stimuli(round, protocol, items, len(item_ids)):
            counted += len(group)
            units += len(shown)
            tasks += sum(len(screens_of(protocol, stimulus)) for stimulus in shown)
            rated += sum(len(own) for item in group for own in item.units.values())
            copies += sum(len(item.unrated_copies) for item in group)
    units, tasks, rated, copies = (
        n * len(item_ids) // max(counted, 1) for n in (units, tasks, rated, copies)
    )
    return RoundSize(
        items=len(item_ids),
        outputs=rated + copies,
        unrated_copies=copies,
        units=units,
        tasks=tasks,
        places=tasks * protocol.annotators_per_unit,
        estimated=counted < len(item_ids),
    )
