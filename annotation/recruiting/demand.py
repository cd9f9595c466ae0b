"""How much work a campaign has to offer, and to whom."""

from collections.abc import Iterable
from typing import Any

from django.db.models import Count, QuerySet

from annotation.recruiting.models import Campaign
from annotation.recruiting.submissions import HANDED_IN, submissions_of
from annotation.rounds.engine.reservations import free_tasks
from annotation.rounds.launching.size import round_size
from annotation.rounds.models import Annotator, Assignment, Round
from metaphorum import sql


def free_places(round: Round, *, unseen_by: Annotator | None = None) -> dict[int, int]:
    """By task ID, in the seeded order. A draft has no tasks yet, so numbers stand in for them."""
    if round.is_draft:
        return dict.fromkeys(range(round_size(round).tasks), round.protocol.annotators_per_unit)
    tasks: QuerySet[Any] = free_tasks(round, unseen_by=unseen_by)
    return dict(tasks.values_list("id", "free"))


def lacks_answers(round: Round) -> bool:
    """Whether any task is short of its quota, even if its places are leased or reserved."""
    query = (
        "SELECT 1 FROM rounds_task WHERE round_id = %s AND wave BETWEEN 1 AND %s AND done < quota"
        " LIMIT 1"
    )
    return sql.first(query, round.pk, round.wave) is not None


def places_left(campaign: Campaign) -> int:
    """Of a campaign for a number of people: those that its closed postings have not used."""
    used = submissions_of(campaign).filter(posting__closed=True, status__in=HANDED_IN).count()
    return max(0, (campaign.places or 0) - used)


def barred_annotators(round: Round, tasks: int, among: Annotator | None = None) -> set[int]:
    """The IDs of those who are excluded or turned away, or whom `tasks` more take past the cap."""
    only = {} if among is None else {"annotator": among}
    barred = set(round.exclusions.filter(**only).values_list("annotator", flat=True))
    barred.update(
        round.replies.filter(turned_away=True, **only).values_list("annotator", flat=True)
    )
    if cap := round.protocol.max_tasks_per_annotator:
        participants = round.participants.filter(**only)
        counted = Assignment.objects.filter(
            participant__in=participants, state=Assignment.State.COUNTED
        )
        totals = counted.values("annotator").annotate(done=Count("id"))
        barred.update(totals.filter(done__gt=cap - tasks).values_list("annotator", flat=True))
        if among is not None and tasks > cap:
            barred.add(among.pk)
    return barred


def earlier_annotators(task_ids: Iterable[int]) -> QuerySet[Assignment, int]:
    """The IDs of those who have answered or skipped any of the tasks for certain."""
    unproven = [Assignment.State.OFFERED, Assignment.State.PROVISIONAL, Assignment.State.DISCARDED]
    seen = Assignment.objects.filter(task__in=task_ids).exclude(state__in=unproven)
    return seen.values_list("annotator", flat=True)
