"""Pools: who passed a test, for this round and later ones."""

from typing import Any

from django.db import transaction
from django.db.models import Count, Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from annotation.recruiting.models import Admission, GoldItem, Pool, Standing
from annotation.recruiting.screening.settings import SECTION, screening_of
from annotation.rounds.models import Annotator, Participant, Round
from annotation.rounds.people import find_annotator
from metaphorum import sql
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
    query = 'SELECT 1 FROM recruiting_golditem WHERE round_id = %s AND "use" = %s LIMIT 1'
    return sql.first(query, round.pk, GoldItem.Use.TEST.value) is not None


def pool_of(round: Round) -> Pool | None:
    """The pool that the round's annotators must belong to."""
    name = _pool_name(round)
    return sql.get(Pool, project_id=round.project_id, name=name) if name else None


def _pool_name(round: Round) -> str | None:
    screening = screening_of(round)
    if screening is None or not (screening.pool or has_test(round)):
        return None
    return screening.pool or round.name


def keep_pool_name(round: Round) -> None:
    """Call this before the round's name changes, which its pool may have been known by."""
    if name := _pool_name(round):
        round.settings["sections"][SECTION]["pool"] = name
        round.save(update_fields=["settings"])


def rounds_relying_on(round: Round) -> list[Round]:
    """Those whose annotators or write-up rest on this round's test."""
    tested = Standing.objects.filter(admission__participant__round=round).values("annotator")
    if not tested.exists():
        return []
    return [
        other
        for other in _sharing_pool(round)
        if not (has_test(other) or other.is_draft)
        or other.participants.filter(annotator__in=tested).exists()
    ]


def set_standings_aside(round: Round) -> None:
    """For a round that is being deleted. Its pool goes too, unless another round uses it."""
    if (pool := pool_of(round)) is None:
        return
    aside = Pool.with_hidden.create(project=round.project, name=round.name)
    if _sharing_pool(round):
        pool.standings.filter(admission__participant__round=round).update(pool=aside)
    else:
        pool.standings.update(pool=aside)
        pool.delete()


def bring_standings_back(round: Round) -> None:
    """Whoever has been tested again since keeps the later result."""
    if (name := _pool_name(round)) is None:
        return
    aside = Pool.with_hidden.get(project=round.project, name=round.name)
    pool, is_new = Pool.objects.get_or_create(project=round.project, name=name)
    if is_new and not (has_test(round) or aside.standings.exists()):
        raise InputError(
            _("It needs the pool “%(name)s”. Restore the round that tested its people first.")
            % {"name": name}
        )
    aside.standings.exclude(annotator__in=pool.standings.values("annotator")).update(pool=pool)
    aside.delete()


def _sharing_pool(round: Round) -> list[Round]:
    name, others = _pool_name(round), Round.objects.filter(project=round.project_id)
    return [other for other in others.exclude(pk=round.pk) if _pool_name(other) == name]


def has_passed(pool: Pool, annotator: Annotator | int) -> bool | None:
    """None for someone who has not been tested."""
    query = "SELECT passed FROM recruiting_standing WHERE pool_id = %s AND annotator_id = %s"
    standing = sql.first(query, pool.pk, annotator if isinstance(annotator, int) else annotator.pk)
    return bool(standing[0]) if standing else None


def enter_result(*, participant: Participant) -> None:
    """Call this once it is proven who took the test, so that nobody can fail for another."""
    admission = sql.find(Admission, participant_id=participant.pk)
    if admission is None or not admission.tested_at or (pool := pool_of(participant.round)) is None:
        return
    standing = Standing(
        pool=pool,
        annotator_id=participant.annotator_id,
        passed=admission.passed,
        admission=admission,
    )
    if sql.insert(standing, unless_there=True).pk is None:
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
