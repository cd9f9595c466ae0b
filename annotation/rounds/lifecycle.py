"""Launching, pausing and closing a round."""

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from annotation.rounds.engine.locks import lock_everyone
from annotation.rounds.engine.places import end_lease
from annotation.rounds.launching.building import add_items
from annotation.rounds.launching.sampling import plan_items
from annotation.rounds.launching.size import is_slow_to_launch, sampled_items
from annotation.rounds.launching.waves import Wave
from annotation.rounds.models import Assignment, Round
from annotation.rounds.prefills import check_prefills
from metaphorum.errors import InputError
from metaphorum.jobs.attempt import RunningJob
from metaphorum.jobs.models import Job
from metaphorum.jobs.queue import submit_job
from metaphorum.projects.audit import audit
from metaphorum.projects.models import User
from metaphorum.wording import setting

Status = Round.Status


def launch_round(*, round: Round, user: User | None = None, job: RunningJob | None = None) -> None:
    """Freeze a draft's units, questions and rules and open it; or resume a paused round."""
    round.refresh_from_db()
    if not round.is_draft or round.imported:
        _change_status(round, Status.OPEN, user)
        return
    check_prefills(round)
    wave = Wave(round, job.fenced if job else transaction.atomic)
    if not round.is_draft:
        return
    protocol, item_ids = round.protocol, sampled_items(round)
    items = plan_items(round.dataset, protocol, item_ids, protocol.rated_systems)
    total = len(item_ids)
    if not add_items(wave, items, total, lambda done: job.progress(done, total) if job else None):
        raise InputError(_why_nothing(round, has_items=bool(item_ids)))
    with wave.publishing():
        round.status, round.launched_at = Status.OPEN, timezone.now()
        audit("round.launched", project=round.project, user=user, round=round.name)


def _why_nothing(round: Round, *, has_items: bool) -> str:
    if not has_items:
        return _("There is nothing to judge: the dataset has no items with these systems' outputs.")
    if round.protocol.lineup:
        return _("There is nothing to compare: no line-up would have two different texts.")
    return _("Every sampled output copies its input. They are rated only with %(setting)s.") % {
        "setting": setting("rate_copies", True)
    }


def launch_soon(*, round: Round, user: User) -> Job | None:
    """Launch at once, or in a job where that would keep a web request waiting."""
    if round.is_draft and is_slow_to_launch(round):
        title = _("Launch %(round)s") % {"round": round.name}
        params = {"round": round.pk}
        return submit_job(
            project=round.project, kind="rounds.launch", title=title, params=params, user=user
        )
    launch_round(round=round, user=user)
    return None


def run_launch(job: RunningJob) -> dict[str, str]:
    round = Round.objects.filter(pk=job.params["round"]).first()
    if round is None:
        raise InputError(_("The draft was deleted."))
    if round.is_draft:
        launch_round(round=round, user=job.user, job=job)
    return {"url": round.get_absolute_url()}


def pause_round(*, round: Round, user: User | None = None) -> None:
    """No new task is leased. Answers to the tasks on annotators' screens still count."""
    _change_status(round, Status.PAUSED, user)


def close_round(*, round: Round, user: User | None = None) -> None:
    """Answers that arrive afterwards are kept as surplus, and corrections are refused."""
    _change_status(round, Status.CLOSED, user)


@transaction.atomic
def _change_status(round: Round, status: Round.Status, user: User | None) -> None:
    lock_everyone(round)
    if round.imported:
        raise InputError(_("This round's judgments were imported, so it takes no annotators."))
    if round.status == status:
        return
    if round.is_draft:
        raise InputError(_("The round is a draft. Launch it first."))
    if round.status == Status.CLOSED:
        raise InputError(_("The round is closed. Reopen it, with a reason, to go on."))
    if status == Status.CLOSED:
        round.closed_at = timezone.now()
        leases = Assignment.objects.filter(participant__round=round, state=Assignment.State.LEASED)
        for assignment_id in list(leases.values_list("id", flat=True)):
            end_lease(assignment_id, Assignment.State.EXPIRED)
    round.status = status
    round.save(update_fields=["status", "closed_at"])
    audit(f"round.{status.value}", project=round.project, user=user, round=round.name)
