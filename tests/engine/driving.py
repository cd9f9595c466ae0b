"""Annotators who work through the engine's functions, and the invariants that must always hold."""

from collections import Counter, defaultdict
from contextlib import contextmanager
from datetime import timedelta

from django.db import connection
from django.db.models import Count
from django.utils import timezone

from annotation.rounds.engine.answering import Action, submit
from annotation.rounds.engine.leasing import next_task
from annotation.rounds.engine.offers import Offer
from annotation.rounds.models import Assignment, Judgment, Participant, ReservedPlace, Task
from annotation.rounds.people import create_annotators, seat, start_visit


class Person:
    """A simulated annotator. Like a request, each action starts from freshly loaded rows."""

    def __init__(self, round):
        (annotator,) = create_annotators(project=round.project, count=1, simulated=True)
        self.pseudonym = annotator.pseudonym
        self.id = seat(round=round, annotator=annotator).pk

    @property
    def participant(self):
        return Participant.objects.select_related("round").get(pk=self.id)

    def look(self):
        return next_task(participant=self.participant)

    def send(self, offer, value=None, *, action=Action.ANSWER, go_on=False, **more):
        participant = self.participant
        questions = participant.round.protocol.screens[offer.screen] if value else []
        return submit(
            participant=participant,
            submission_key=more.pop("key", offer.submission_key),
            sent={question.name: str(value) for question in questions},
            action=Action(action),
            go_on=go_on,
            **more,
        )

    def work(self, tasks=None, value=3):
        """Answers until there is no task, or that many are done, and returns those answered."""
        answered = []
        while len(answered) != tasks and isinstance(offer := self.look(), Offer):
            self.send(offer, value)
            answered.append(offer)
        return answered

    def stay_away(self):
        """Their lease runs out, though nothing has noticed yet."""
        leases = Assignment.objects.filter(participant=self.id, state="leased")
        leases.update(expires_at=timezone.now() - timedelta(seconds=1))


class Visitor(Person):
    """A marketplace's worker on one visit; `again` is the same worker on an earlier one."""

    def __init__(self, reservation, again=None):
        round = reservation.round
        if again:
            annotator = again.participant.annotator
        else:
            (annotator,) = create_annotators(project=round.project, count=1, simulated=True)
        self.pseudonym = annotator.pseudonym
        self.id = start_visit(round=round, annotator=annotator, reservation=reservation).pk


def people(round, count):
    return [Person(round) for _ in range(count)]


def state_of(offer):
    return Assignment.objects.get(pk=offer.assignment_id).state


def history_of(offer):
    judgments = Judgment.objects.filter(assignment=offer.assignment_id).order_by("revision")
    return list(judgments.values_list("value", "current"))


def check_books(round):
    """Every counter equals what the assignments say, and no task is over its quota."""
    holders = defaultdict(list)
    assignments = Assignment.objects.filter(participant__round=round)
    for task, annotator, state in assignments.values_list("task", "annotator", "state"):
        holders[task, state].append(annotator)
    reserved = Counter()
    for task, held in ReservedPlace.objects.values_list("task", "held"):
        reserved[task] += held
    for task in Task.objects.of(round):
        counted, leased = holders[task.pk, "counted"], holders[task.pk, "leased"]
        assert task.done == len(counted)
        assert task.taken == len(counted) + len(leased) + reserved[task.pk] <= task.quota
        assert len({*counted, *leased}) == len(counted) + len(leased)
    answered = Counter(assignments.filter(revision__gt=0).values_list("participant", flat=True))
    assert answered == Counter(dict(round.participants.values_list("id", "answered")))
    assert not assignments.filter(state__in=["counted", "surplus"], revision=0).exists()
    leases = assignments.filter(state="leased").values("participant").annotate(n=Count("id"))
    assert not leases.filter(n__gt=1).exists()


def check_complete(round):
    check_books(round)
    tasks = Task.objects.of(round).filter(retired=False)
    assert set(tasks.values_list("done", flat=True)) == {round.protocol.annotators_per_unit}


@contextmanager
def recording():
    """Each statement with its values. Django's own record has no text for a prepared one."""
    ran = []

    def note(execute, statement, values, *rest):
        if "SAVEPOINT" not in statement:
            ran.append((statement, values))
        return execute(statement, values, *rest)

    with connection.execute_wrapper(note):
        yield ran


def statements(queries):
    return [statement for statement, _ in queries]
