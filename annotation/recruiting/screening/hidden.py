"""Hidden gold: one task with a known answer in each run of real ones."""

import random

from django.db import transaction
from django.db.models import Sum

from annotation.recruiting.models import GoldItem
from annotation.recruiting.screening.settings import SECTION
from annotation.rounds.engine.gold import add_gold_unit
from annotation.rounds.engine.locks import lock_round
from annotation.rounds.launching.documents import homes_of
from annotation.rounds.models import Assignment, DocumentVersion, Participant, Round, Task, Unit
from metaphorum import sql


def place_hidden_gold(round: Round) -> None:
    """Turn the hidden items into units, now that launch has frozen the round's screens."""
    if not sql.first(
        'SELECT 1 FROM recruiting_golditem WHERE round_id = %s AND "use" = %s AND unit_id IS NULL',
        *(round.pk, GoldItem.Use.HIDDEN.value),
    ):
        return
    waiting = round.gold_items.filter(use=GoldItem.Use.HIDDEN, unit=None)
    homes = homes_of(round, waiting.values_list("input", flat=True))
    with transaction.atomic():
        lock_round(round)
        screens = round.protocol.screens
        for item in waiting:
            version = segment = None
            if home := homes.get(item.input):
                segment = home.segment
                version = DocumentVersion.objects.create(
                    round=round, wave=Unit.GOLD_WAVE, name=home.item.document, segments=home.whole
                )
            tasks = add_gold_unit(
                round=round,
                stimulus=item.stimulus,
                answers=item.answers,
                version=version,
                segment=segment,
            )
            item.unit_id = tasks[0].unit_id
            item.save(update_fields=["unit"])
            for task in tasks:
                if not any(question.name in item.answers for question in screens[task.screen]):
                    task.delete()


def hidden_gold_detour(participant: Participant, was_held_back: bool) -> int | None:
    """This runs at every answer, so it asks the database nothing until a gold task is due."""
    round = participant.round
    if (screening := round.settings.get("sections", {}).get(SECTION)) is None:
        return None
    theirs = round.participants.filter(annotator=participant.annotator_id)
    answered = participant.answered
    if participant.is_visit:
        answered = theirs.aggregate(total=Sum("answered"))["total"]
    run, place = divmod(answered, screening["hidden_gold_every"])
    # The place differs by person and by run, so nobody can count their way to it.
    chance = random.Random(f"{round.settings['seed']}/{participant.annotator_id}/{run}")
    drawn = chance.randrange(screening["hidden_gold_every"])
    if place != drawn and not was_held_back:
        return None
    gold = Task.objects.filter(round=round, wave=Unit.GOLD_WAVE)
    shown = Assignment.objects.filter(task__in=gold, participant__in=theirs)
    seen = set(shown.values_list("task", flat=True))
    unseen = sorted(set(gold.values_list("id", flat=True)) - seen)
    return chance.choice(unseen) if unseen and len(seen) < run + (place >= drawn) else None
