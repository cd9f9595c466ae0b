"""Turning answers into tasks, assignments and judgments."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import count
from typing import Any

from django.db import connection
from django.db.models import F
from django.utils import timezone

from annotation.imports.answers import Answer
from annotation.protocol.settings import Protocol
from annotation.rounds.launching.waves import Wave
from annotation.rounds.models import Assignment, Judgment, Participant, Task
from metaphorum.corpora.bulk import insert_rows, insert_rows_with_ids

_TASK_COLUMNS = [
    *("round_id", "wave", "unit_id", "screen", "retired", "position"),
    *("quota", "taken", "done"),
]
_ASSIGNMENT_COLUMNS = [
    *("task_id", "participant_id", "annotator_id", "state", "revision"),
    *("leased_at", "answered_at", "seconds", "turn"),
]
_JUDGMENT_COLUMNS = [
    *("assignment_id", "revision", "question", "value", "guidelines_version", "current"),
    "created_at",
]

# A unit's ID, a screen, and whether relabelling has replaced the task.
TaskKey = tuple[int, int, bool]


@dataclass(slots=True)
class Sitting:
    """What one annotator said on one task: an assignment, before it is stored."""

    task: TaskKey
    annotator: int
    state: str
    # Which of the annotator's seats it takes. One seat holds one assignment to a task.
    seat: int
    current: dict[str, Answer] = field(default_factory=dict)
    superseded: list[Answer] = field(default_factory=list)
    # Set if an earlier import stored it.
    id: int | None = None
    revision: int = 1


@dataclass
class Stored:
    """What earlier imports stored about the units at hand."""

    tasks: dict[TaskKey, int] = field(default_factory=dict)
    sittings: dict[tuple[int, int, int], list[Sitting]] = field(default_factory=dict)


class AnswerWriter:
    def __init__(self, wave: Wave, protocol: Protocol, annotators: dict[str, int]) -> None:
        self._wave = wave
        self._annotators = annotators
        self._screens = protocol.screen_numbers
        self._now = _time(timezone.now())
        self._excluded = set(wave.round.exclusions.values_list("annotator_id", flat=True))
        self.seats: defaultdict[int, list[int]] = defaultdict(list)
        for annotator, seat in wave.round.participants.values_list("annotator_id", "id"):
            self.seats[annotator].append(seat)
        self.answered: Counter[int] = Counter()
        self.states: defaultdict[int, set[str]] = defaultdict(set)

    def write(self, answers: Iterable[tuple[int, Sequence[Answer]]], stored: Stored) -> None:
        """Store each unit's answers, inside a transaction."""
        sittings = [s for unit, given in answers for s in self._sittings(unit, given, stored)]
        new = [sitting for sitting in sittings if sitting.id is None]
        tasks = self._tasks(new, stored)
        self._seat(new)
        rows = []
        for sitting in new:
            last = next(reversed(sitting.current.values()), None) or sitting.superseded[-1]
            time = last.submitted_at and _time(last.submitted_at)
            seat = self.seats[sitting.annotator][sitting.seat]
            owner = (tasks[sitting.task], seat, sitting.annotator)
            times = (time or self._now, time, last.seconds)
            rows.append((*owner, sitting.state, sitting.revision, *times, last.turn))
            self.answered[seat] += 1
            self.states[sitting.annotator].add(sitting.state)
        for sitting, id in zip(
            new, insert_rows_with_ids(Assignment, _ASSIGNMENT_COLUMNS, rows), strict=True
        ):
            sitting.id = id
        insert_rows(Judgment, _JUDGMENT_COLUMNS, _judgments(sittings))

    def _sittings(self, unit: int, answers: Sequence[Answer], stored: Stored) -> list[Sitting]:
        by_place: dict[tuple[int, int, int], list[Sitting]] = {}
        # What was superseded comes last, to join the answer that replaced it.
        for answer in sorted(answers, key=lambda answer: answer.status == "superseded"):
            annotator, screen = self._annotators[answer.annotator], self._screens[answer.criterion]
            if annotator in self._excluded and answer.status == "counted":
                answer = answer._replace(status="excluded")
            place = (unit, screen, annotator)
            own = by_place.setdefault(place, stored.sittings.get(place, []))
            sitting = (
                next((sitting for sitting in own if _fits(sitting, answer)), None) if own else None
            )
            if sitting is None:
                state = "discarded" if answer.status == "superseded" else answer.status
                task = (unit, screen, state == "relabelled")
                seat = sum(other.task == task for other in own) if own else 0
                own.append(sitting := Sitting(task, annotator, state, seat))
            if answer.status == "superseded":
                sitting.superseded.append(answer)
                earlier = sum(a.criterion == answer.criterion for a in sitting.superseded)
                sitting.revision = max(sitting.revision, earlier + 1)
            else:
                assert answer.criterion not in sitting.current, "An answer would be overwritten."
                sitting.current[answer.criterion] = answer
        return [sitting for own in by_place.values() for sitting in own]

    def _tasks(self, sittings: list[Sitting], stored: Stored) -> dict[TaskKey, int]:
        """A task has a place for each answer that counts, or would if it were not excluded."""
        places: dict[TaskKey, list[int]] = {}
        for sitting in sittings:
            counts = places.setdefault(sitting.task, [0, 0])
            counts[0] += sitting.state in ("counted", "excluded")
            counts[1] += sitting.state == "counted"
        grown = defaultdict(list)
        rows, keys = [], []
        round = self._wave.round
        for key, (quota, done) in places.items():
            if key in stored.tasks:
                grown[quota, done].append(stored.tasks[key])
            else:
                keys.append(key)
                rows.append((round.pk, self._wave.number, *key, key[0], quota, done, done))
        for (quota, done), ids in grown.items():
            Task.objects.filter(pk__in=ids).update(
                quota=F("quota") + quota, taken=F("taken") + done, done=F("done") + done
            )
        return stored.tasks | dict(
            zip(keys, insert_rows_with_ids(Task, _TASK_COLUMNS, rows), strict=True)
        )

    def _seat(self, sittings: list[Sitting]) -> None:
        needed = {(s.annotator, s.seat) for s in sittings if s.seat >= len(self.seats[s.annotator])}
        for participant in Participant.objects.bulk_create(
            Participant(
                round=self._wave.round,
                annotator_id=annotator,
                is_visit=seat > 0,
                admitted=True,
                finished=True,
            )
            for annotator, seat in sorted(needed)
        ):
            self.seats[participant.annotator_id].append(participant.pk)


def _fits(sitting: Sitting, answer: Answer) -> bool:
    if answer.status == "superseded":
        return sitting.id is None
    if sitting.state != answer.status:
        return False
    # An annotator has one counted assignment to a task, whichever import brought its answers.
    return answer.status == "counted" or (
        sitting.id is None and answer.criterion not in sitting.current
    )


def _judgments(sittings: list[Sitting]) -> list[tuple[Any, ...]]:
    """In the order of `_JUDGMENT_COLUMNS`."""
    rows = []
    for sitting in sittings:
        answers = [(sitting.revision, True, answer) for answer in sitting.current.values()]
        if sitting.superseded:
            revisions: defaultdict[str, Iterator[int]] = defaultdict(lambda: count(1))
            answers[:0] = [(next(revisions[a.criterion]), False, a) for a in sitting.superseded]
        for revision, current, a in answers:
            time = a.submitted_at and _time(a.submitted_at)
            rows.append(
                (sitting.id, revision, a.criterion, a.value, a.guidelines_version, current, time)
            )
    return rows


def _time(moment: datetime) -> Any:
    return connection.ops.adapt_datetimefield_value(moment)
