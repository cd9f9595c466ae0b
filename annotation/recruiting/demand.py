"""How much work a campaign has to offer, and to whom."""

from collections.abc import Iterable
from typing import Any
from unicodedata import east_asian_width

from django.db.models import Count, F, QuerySet

from annotation.recruiting.campaign_settings import MOST_SECONDS_PER_TASK, SECONDS_PER_TASK
from annotation.recruiting.models import Campaign, GoldItem
from annotation.recruiting.screening.admissions import steps_of
from annotation.recruiting.screening.settings import screening_of
from annotation.recruiting.submissions import HANDED_IN, submissions_of
from annotation.rounds.engine.reservations import free_tasks
from annotation.rounds.launching.size import first_lineups, round_size
from annotation.rounds.models import Annotator, Assignment, Round, Task

READING_SECONDS = 120
# About 200 words a minute. A Chinese, Japanese or Korean character counts as three.
_CHARACTERS_A_SECOND = 20
_SECONDS_TO_DECIDE = 10


def free_places(round: Round, *, unseen_by: Annotator | None = None) -> dict[int, int]:
    """By task ID, in the seeded order. A draft has no tasks yet, so numbers stand in for them."""
    if round.is_draft:
        return dict.fromkeys(range(round_size(round).tasks), round.protocol.annotators_per_unit)
    tasks: QuerySet[Any] = free_tasks(round, unseen_by=unseen_by)
    return dict(tasks.values_list("id", "free"))


def lacks_answers(round: Round) -> bool:
    """Whether any task is short of its quota, even if its places are leased or reserved."""
    return Task.objects.of(round).filter(done__lt=F("quota")).exists()


def places_left(campaign: Campaign) -> int:
    """Of a campaign for a number of people: those that its closed postings have not used."""
    used = submissions_of(campaign).filter(posting__closed=True, status__in=HANDED_IN).count()
    return max(0, (campaign.places or 0) - used)


def expected_pace(round: Round) -> int:
    """Seconds for a task, until a pilot says better. Every text of a line-up has to be read."""
    if round.protocol.lineup is None or not (shown := first_lineups(round)):
        return SECONDS_PER_TASK
    texts = "".join(each.input + each.text for each in shown)
    characters = len(texts) + 2 * sum(east_asian_width(each) == "W" for each in texts)
    seconds = _SECONDS_TO_DECIDE + characters // (len(shown) * _CHARACTERS_A_SECOND)
    return min(max(seconds, SECONDS_PER_TASK), MOST_SECONDS_PER_TASK)


def screening_seconds(round: Round, seconds_per_task: int) -> int:
    """The expected time for consent, guidelines, practice and the test."""
    return READING_SECONDS + len(steps_of(round)) * seconds_per_task


def seconds_per_real_task(round: Round, seconds_per_task: int) -> float:
    """With its share of hidden gold, which is work too."""
    screening = screening_of(round)
    if screening is None or not round.gold_items.filter(use=GoldItem.Use.HIDDEN).exists():
        return seconds_per_task
    return seconds_per_task * screening.hidden_gold_every / (screening.hidden_gold_every - 1)


def barred_annotators(round: Round, tasks: int, among: Annotator | None = None) -> set[int]:
    """The IDs of those who are excluded, or whom `tasks` more would take past the round's cap."""
    only = {} if among is None else {"annotator": among}
    barred = set(round.exclusions.filter(**only).values_list("annotator", flat=True))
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
