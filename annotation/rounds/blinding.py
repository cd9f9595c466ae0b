"""A member who also labels must not see others' votes on units that are still ahead of them."""

from django.db.models import Exists, OuterRef, QuerySet

from annotation.rounds.models import Assignment, Member, Participant, Round, Task
from metaphorum.projects.models import User


def labelling_seat(round: Round, user: User | None) -> Participant | None:
    if user is None or round.status == Round.Status.CLOSED:
        return None
    return round.participants.filter(annotator__user=user, finished=False, excluded=False).first()


def tasks_ahead(round: Round, user: User | None) -> QuerySet[Task]:
    """None for anyone who does not label."""
    participant = labelling_seat(round, user)
    if participant is None:
        return Task.objects.none()
    answered = Assignment.objects.filter(
        task=OuterRef("pk"), participant=participant, revision__gt=0
    )
    return Task.objects.of(round).filter(retired=False).exclude(Exists(answered))


def units_ahead(round: Round, user: User | None) -> set[str]:
    """The keys of the units whose votes this user must not see."""
    tasks = tasks_ahead(round, user)
    members = Member.objects.filter(lineup__in=tasks.values("unit"))
    return {key for rows in (tasks, members) for key in rows.values_list("unit__key", flat=True)}
