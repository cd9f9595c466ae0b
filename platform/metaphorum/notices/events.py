"""Finding the events that managers are told of, and recording each once."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import Exists, F, Max, OuterRef, QuerySet, Sum
from django.utils import timezone
from django.utils.translation import gettext as _

from annotation.recruiting.demand import lacks_answers
from annotation.recruiting.ledger import spending_of
from annotation.recruiting.models import Campaign, Posting
from annotation.recruiting.money import from_cents
from annotation.rounds.models import Round, Task
from annotation.rounds.progress import annotators_needed, answer_count
from metaphorum.errors import InputError
from metaphorum.jobs.models import Job
from metaphorum.notices.models import Delivery, Notice
from metaphorum.notices.recipients import gets_mail, subscribers
from metaphorum.projects.audit import events_of
from metaphorum.projects.models import Project, User

Kind = Notice.Kind
# An event's kind, what tells it apart from an earlier one of that kind, and its facts.
_Event = tuple[Kind, object, dict[str, Any]]

_LOW_PERCENT = 10
# An adaptive design looks at its pairs again after the last answer, and may ask for more.
_UNTIL_SETTLED = timedelta(minutes=1)
# A manager who has just excluded someone, or is still sending links, needs no notice.
_UNTIL_STUCK = timedelta(minutes=15)
_OLDEST_FAILURE = timedelta(days=7)
_BETWEEN_TESTS = timedelta(minutes=1)


def notices_of(project: Project) -> QuerySet[Notice]:
    notices = Notice.objects.filter(project=project, round__deleted_at=None, job__deleted_at=None)
    return notices.select_related("project", "round", "job").prefetch_related("deliveries__user")


def record_events() -> None:
    _record_failures()
    running = Round.objects.filter(
        status__in=[Round.Status.OPEN, Round.Status.PAUSED], project__deleted_at=None
    )
    faults = []
    for round in running.select_related("project"):
        try:
            _record_round(round)
        except Exception as error:  # One round's fault must not silence all that follow it.
            faults.append(error)
    if faults:
        raise faults[0]


def _record_round(round: Round) -> None:
    lasting = []
    for kind, occasion, facts in [*_progress(round), *_budget(round)]:
        lasting.append(f"{kind} {round.pk} {occasion}")
        _record(lasting[-1], project=round.project, round=round, kind=kind, facts=facts)
    # A budget is told of once for each limit, as what is held rises and falls all the time.
    ended = _standing(round).exclude(condition__in=lasting).exclude(kind=Kind.BUDGET_LOW)
    if ended.exists():
        ended.update(condition="")


@transaction.atomic
def queue_test(*, project: Project, user: User | None) -> Notice:
    """For the webhook and `user`, or all managers. A member gets one a minute."""
    project.lock()
    since = timezone.now() - _BETWEEN_TESTS
    tests = Notice.objects.filter(project=project, kind=Kind.TEST, created_at__gt=since)
    if user and (recent := tests.filter(facts__account=user.pk).first()):
        return recent
    notice = Notice.objects.create(
        project=project, kind=Kind.TEST, facts={"account": user and user.pk}
    )
    if not _address(notice, [user] if user else [each.user for each in subscribers(notice)]):
        raise InputError(
            _("A notice has nowhere to go: the site has no webhook, and no e-mail can be sent.")
        )
    return notice


def _record(condition: str, **fields: Any) -> None:
    if Notice.objects.filter(condition=condition).exists():
        return
    with transaction.atomic():
        notice, is_new = Notice.objects.get_or_create(condition=condition, defaults=fields)
        if is_new:
            _address(notice, [each.user for each in subscribers(notice)])


def _address(notice: Notice, users: Sequence[User]) -> list[Delivery]:
    deliveries = [Delivery(notice=notice, user=user) for user in users if gets_mail(user)]
    if settings.WEBHOOK_URL:
        deliveries.append(Delivery(notice=notice))
    return Delivery.objects.bulk_create(deliveries)


def _record_failures() -> None:
    """Not of the jobs that failed because one that they waited for failed or was cancelled."""
    failed = Job.objects.filter(
        status=Job.Status.FAILED,
        finished_at__gt=timezone.now() - _OLDEST_FAILURE,
        project__deleted_at=None,
    )
    causes = Job.objects.filter(awaited_by=OuterRef("pk")).exclude(status=Job.Status.SUCCEEDED)
    for job in failed.exclude(Exists(causes)).select_related("project").order_by("id"):
        condition = f"{Kind.JOB_FAILED} {job.pk} {job.attempt}"
        _record(condition, project=job.project, job=job, kind=Kind.JOB_FAILED)


def _standing(round: Round) -> QuerySet[Notice]:
    return Notice.objects.filter(round=round).exclude(condition="")


def _progress(round: Round) -> Iterator[_Event]:
    active_at = _last_activity(round)
    quiet = timezone.now() - active_at
    tasks = Task.objects.of(round)
    # A pass over a large round is spared where nothing has happened since it was told of.
    told = _standing(round).filter(created_at__gt=active_at)
    # A shortage of people is one event, however many breaks those people take.
    shortage = _standing(round).filter(kind=Kind.STALLED, facts__cause="nobody-left")
    if told.filter(kind=Kind.STALLED).exists() or (shortage.exists() and _nobody_can_answer(round)):
        yield Kind.STALLED, "", {}
    elif not tasks.filter(taken__lt=F("quota")).exists() and (
        told.filter(kind=Kind.COMPLETED).exists() or not lacks_answers(round)
    ):
        may_grow = round.protocol.lineup and round.protocol.lineup.adaptive
        is_told = _standing(round).filter(kind=Kind.COMPLETED).exists()
        if is_told or not may_grow or quiet > _UNTIL_SETTLED:
            yield Kind.COMPLETED, "", {"answers": answer_count(round)}
    elif round.status == Round.Status.OPEN and (cause := _cause_of_stall(round, quiet)):
        totals = tasks.filter(retired=False).aggregate(done=Sum("done"), places=Sum("quota"))
        yield Kind.STALLED, "", {"cause": cause, "hours": quiet // timedelta(hours=1), **totals}


def _cause_of_stall(round: Round, quiet: timedelta) -> str:
    if quiet > _UNTIL_STUCK and _nobody_can_answer(round):
        return "nobody-left"
    return "no-answers" if quiet > timedelta(hours=settings.STALL_HOURS) else ""


def _nobody_can_answer(round: Round) -> bool:
    if round.campaigns.filter(state=Campaign.State.RUNNING).exists():
        return False
    return round.participants.exists() and annotators_needed(round) > 0


def _last_activity(round: Round) -> datetime:
    """An answer, or something that a manager did: inviting, resuming, excluding, amending."""
    answered = round.participants.aggregate(at=Max("last_active_at"))["at"]
    logged = events_of(round.project).filter(details__round=round.name).first()
    times = [round.launched_at, answered, logged.created_at if logged else None]
    return max(filter(None, times), default=round.created_at)


def _budget(round: Round) -> Iterator[_Event]:
    """Low is under a tenth, or less than one more place costs, while a campaign still recruits."""
    recruiting = round.campaigns.filter(state__in=[Campaign.State.RUNNING, Campaign.State.PAUSED])
    if not recruiting.exists() or not (spending := spending_of(round)).limit:
        return
    postings = Posting.objects.filter(campaign__in=recruiting)
    dearest = postings.aggregate(cents=Max(F("reward_cents") + F("fee_cents"), default=0))["cents"]
    if spending.left < max(spending.limit * _LOW_PERCENT / 100, from_cents(dearest)):
        sums = {
            name: f"{getattr(spending, name):.2f}" for name in ("limit", "spent", "held", "left")
        }
        yield Kind.BUDGET_LOW, sums["limit"], {"currency": spending.currency, **sums}
