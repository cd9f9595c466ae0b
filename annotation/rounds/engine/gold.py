"""Hidden gold: units with known answers, which hold no place and never reach a result."""

from collections.abc import Mapping

from django.db import transaction

from annotation.protocol.stimulus import Stimulus
from annotation.rounds.engine.locks import lock_round
from annotation.rounds.models import DocumentVersion, Round, Task, Unit


@transaction.atomic
def add_gold_unit(
    *,
    round: Round,
    stimulus: Stimulus,
    answers: Mapping[str, str],
    version: DocumentVersion | None = None,
    segment: int | None = None,
) -> list[Task]:
    """Returns its tasks, one per screen, for a detour to offer."""
    lock_round(round)
    protocol = round.protocol
    number = Unit.objects.filter(round=round, wave=Unit.GOLD_WAVE).count() + 1
    unit = Unit.objects.create(
        round=round,
        wave=Unit.GOLD_WAVE,
        key=f"gold-{number}",
        gold=dict(answers),
        version=version,
        segment=segment,
        **stimulus.changed(protocol.as_shown).columns(),
    )
    return [
        Task.objects.create(
            round=round, wave=Unit.GOLD_WAVE, unit=unit, screen=screen, position=0, quota=0
        )
        for screen in range(len(protocol.screens))
    ]
