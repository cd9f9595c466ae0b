"""Excluding an annotator from a round's results, and undoing that."""

from django.db import transaction
from django.db.models import F, QuerySet
from django.utils.translation import gettext as _

from annotation.rounds.amendments import check_reason, log_amendment
from annotation.rounds.engine.locks import lock_everyone
from annotation.rounds.engine.places import (
    count_if_free,
    end_lease,
    promote_all_surplus,
    review_quota,
    set_state,
)
from annotation.rounds.models import Amendment, Annotator, Assignment, Exclusion, Round, Task
from annotation.rounds.people import find_annotator
from metaphorum.errors import InputError
from metaphorum.projects.audit import audit
from metaphorum.projects.models import User

State = Assignment.State


@transaction.atomic
def exclude_annotator(
    *, round: Round, pseudonym: str, reason: str, user: User | None = None
) -> Exclusion:
    """Their answers stay stored but no longer count, and their places reopen."""
    lock_everyone(round)
    annotator = find_annotator(round.project, pseudonym)
    if round.exclusions.filter(annotator=annotator).exists():
        raise InputError(_("%(name)s is excluded already.") % {"name": pseudonym})
    if not round.participants.filter(annotator=annotator).update(excluded=True):
        raise InputError(_("%(name)s does not take part in this round.") % {"name": pseudonym})
    theirs = _assignments(round, annotator)
    for lease in theirs.filter(state=State.LEASED):
        end_lease(lease.pk, State.EXPIRED)
    counted = theirs.filter(state=State.COUNTED)
    tasks = Task.objects.filter(pk__in=counted.values("task_id"))
    tasks.update(taken=F("taken") - 1, done=F("done") - 1)
    counted.update(state=State.EXCLUDED)
    # Everyone starts again, so that these places are filled in the seeded order.
    round.participants.update(cursor=0)
    promote_all_surplus(round)
    audit(
        "annotator.excluded",
        project=round.project,
        user=user,
        round=round.name,
        annotator=pseudonym,
    )
    return Exclusion.objects.create(
        round=round, annotator=annotator, reason=check_reason(reason), user=user
    )


@transaction.atomic
def reinstate_annotator(
    *, round: Round, pseudonym: str, reason: str, user: User | None = None
) -> Amendment:
    """Each answer counts again if its place is still free, and is surplus otherwise."""
    lock_everyone(round)
    annotator = find_annotator(round.project, pseudonym)
    exclusion = round.exclusions.filter(annotator=annotator).first()
    if exclusion is None:
        raise InputError(_("%(name)s is not excluded.") % {"name": pseudonym})
    exclusion.delete()
    round.participants.filter(annotator=annotator).update(excluded=False)
    excluded = _assignments(round, annotator).filter(state=State.EXCLUDED)
    for assignment_id, task_id in list(excluded.values_list("id", "task_id")):
        counts = count_if_free(task_id, annotator.pk)
        set_state(assignment_id, State.COUNTED if counts else State.SURPLUS)
        review_quota(round, task_id)
    # What they sent while they were excluded was kept as surplus.
    promote_all_surplus(round)
    detail = f"{pseudonym}, who had been excluded for: {exclusion.reason}"
    return log_amendment(round, Amendment.Kind.REINSTATE, reason, detail, user)


def _assignments(round: Round, annotator: Annotator) -> QuerySet[Assignment]:
    return Assignment.objects.filter(participant__in=round.participants.filter(annotator=annotator))
