"""Keeping a version of a document with the annotators who began it.

Left to the seeded order, ten people would take ten neighbouring segments, and nobody would read a
document through.
"""

from collections import defaultdict

from django.db.models import QuerySet
from django.utils import timezone

from annotation.rounds.engine.reservations import free_tasks
from annotation.rounds.models import Assignment, Participant, Task

_PLACE = ("unit__version", "screen", "position")
_PLACE_OF_TASK = tuple(f"task__{column}" for column in _PLACE)


def next_segment(participant: Participant) -> int | None:
    """The ID of the next task in the version that they were last given a task of."""
    last = participant.assignments.order_by("-id").values_list(*_PLACE_OF_TASK).first()
    if last is None or last[0] is None:
        return None
    version, screen, position = last
    rest = _free(participant).filter(unit__version=version, position__gte=position)
    # A line-up's screens follow one another. Otherwise each takes its own pass through a version.
    if not participant.round.protocol.lineup:
        rest = rest.filter(screen=screen)
    return _first_not_awaited(participant, rest)


def start_of_own_version(participant: Participant) -> int | None:
    """The ID of the first task ahead that those who are in its document will not fill."""
    ahead = _free(participant).filter(position__gte=participant.cursor)
    return _first_not_awaited(participant, ahead)


def _free(participant: Participant) -> QuerySet[Task]:
    return free_tasks(participant.round, unseen_by=participant.annotator)


def _first_not_awaited(participant: Participant, tasks: QuerySet[Task]) -> int | None:
    leases = Assignment.objects.filter(
        participant__round=participant.round,
        state=Assignment.State.LEASED,
        expires_at__gt=timezone.now(),
        task__unit__version__isnull=False,
    )
    readers, is_one_pass = defaultdict(list), participant.round.protocol.lineup is not None
    for version, screen, position in leases.values_list(*_PLACE_OF_TASK):
        readers[version, is_one_pass or screen].append(position)
    rows = tasks.values_list("id", "quota", "taken", *_PLACE).iterator(chunk_size=50)
    for task_id, quota, taken, version, screen, position in rows:
        on_their_way = sum(at < position for at in readers[version, is_one_pass or screen])
        if taken + on_their_way < quota:
            return int(task_id)
    return None
