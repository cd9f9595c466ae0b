"""Pools: who passed a test, for this round and later ones."""

from typing import Any

from django.db import transaction
from django.db.models import Count, Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from annotation.recruiting.models import Admission, GoldItem, Pool, Standing
from annotation.recruiting.screening.settings import screening_of
from annotation.rounds.models import Annotator, Participant, Round
from annotation.rounds.people import find_annotator
from metaphorum.errors import InputError
from metaphorum.projects.audit import audit
from metaphorum.projects.models import Project, User
from metaphorum.projects.names import find_named


def pools_of(project: Project) -> QuerySet[Any]:
    """Each with the numbers of `people` and of `members`, those who passed."""
    members = Count("standings", filter=Q(standings__passed=True))
    pools = Pool.objects.filter(project=project).select_related("project")
    return pools.annotate(people=Count("standings"), members=members).order_by("name")


def find_pool(project: Project, name: str) -> Pool:
    return find_named(Pool.objects.filter(project=project), name, "pool")


def has_test(round: Round) -> bool:
    return round.gold_items.filter(use=GoldItem.Use.TEST).exists()


def pool_of(round: Round) -> Pool | None:
    """The pool that the round's annotators must belong to."""
    screening = screening_of(round)
    if screening is None or not (screening.pool or has_test(round)):
        return None
    return Pool.objects.get(project=round.project_id, name=screening.pool or round.name)


def has_passed(pool: Pool, annotator: Annotator | int) -> bool | None:
    """None for someone who has not been tested."""
    return pool.standings.filter(annotator=annotator).values_list("passed", flat=True).first()


def enter_result(*, participant: Participant) -> None:
    """Call this once it is proven who took the test, so that nobody can fail for another."""
    admission = Admission.objects.filter(participant=participant).exclude(tested_at=None).first()
    if admission is None or (pool := pool_of(participant.round)) is None:
        return
    pool.standings.get_or_create(
        annotator_id=participant.annotator_id,
        defaults={"passed": admission.passed, "admission": admission},
    )
    _earned_by(participant).update(passed=admission.passed)


def withdraw_result(*, participant: Participant) -> None:
    """A rejected test earns no place in the pool, and no second try either."""
    _earned_by(participant).update(passed=False)


@transaction.atomic
def overrule_standing(
    *, pool: Pool, pseudonym: str, passed: bool, reason: str, user: User | None = None
) -> None:
    """Admit someone who failed or was never tested, or keep a member out of further rounds."""
    if not (reason := reason.replace("\0", "").strip()):
        raise InputError(_("Give a reason for overruling the test."))
    pool.standings.update_or_create(
        annotator=find_annotator(pool.project, pseudonym),
        defaults={
            "passed": passed,
            "manager_reason": reason,
            "decided_at": timezone.now(),
        },
    )
    details = {"pool": pool.name, "annotator": pseudonym, "passed": passed}
    audit("pool.overruled", project=pool.project, user=user, **details)


def _earned_by(participant: Participant) -> QuerySet[Standing]:
    return Standing.objects.filter(admission__participant=participant, manager_reason="")
