"""Reading a round's answers."""

from collections import defaultdict
from collections.abc import Collection

from django.db.models import QuerySet

from annotation.rounds.models import Assignment, Judgment, Round, SampledOutput

State = Assignment.State


def judgments_of(round: Round, states: Collection[str] = (State.COUNTED,)) -> QuerySet[Judgment]:
    """Current answers to questions that applied, once per unit however many systems share it."""
    return Judgment.objects.filter(
        assignment__participant__round=round,
        assignment__state__in=states,
        assignment__task__wave__range=(1, round.wave),
        current=True,
        value__isnull=False,
    )


def sources_by_unit(round: Round) -> dict[int, list[tuple[str, int]]]:
    """For each unit's ID, the system and rank of every output that it stands for."""
    sources = defaultdict(list)
    outputs = SampledOutput.objects.of(round).exclude(unit=None).order_by("system", "rank")
    for unit_id, system, rank in outputs.values_list("unit_id", "system", "rank").iterator():
        sources[unit_id].append((system, rank))
    return dict(sources)
