"""An annotator's own answers, and the tasks that they put off or skipped."""

from django.db.models import Exists, OuterRef, Prefetch, Q, QuerySet
from django.http import HttpResponse, HttpResponseRedirect
from django.shortcuts import render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_safe

from annotation.rounds.engine.answering import can_change
from annotation.rounds.engine.leasing import barred
from annotation.rounds.engine.offers import Idle, find_offer
from annotation.rounds.models import Assignment, Judgment, Member, Participant
from annotation.rounds.people import WorkRequest
from annotation.workbench.entry import through_link
from annotation.workbench.views import described_answers, task_page
from metaphorum.errors import InputError
from metaphorum.ui.responses import page_of

State = Assignment.State

_SET_ASIDE = Q(state__in=[State.DEFERRED, State.SKIPPED])


def own_history(participant: Participant) -> QuerySet[Assignment]:
    """Newest first, with each one's current judgments."""
    current = Prefetch("judgments", Judgment.objects.filter(current=True).order_by("id"))
    return (
        participant.assignments.filter(Q(revision__gt=0) | _SET_ASIDE, task__retired=False)
        .select_related("task__unit")
        .prefetch_related(current)
        .order_by("-leased_at", "-id")
    )


@through_link
@require_safe
def history(request: WorkRequest) -> HttpResponse:
    participant, protocol = request.participant, request.participant.round.protocol
    assignments = own_history(participant)
    if set_aside := request.GET.get("show") == "set-aside":
        assignments = assignments.filter(_SET_ASIDE)
    if search := request.GET.get("search", "").replace("\0", "").strip():
        members = Member.objects.filter(lineup=OuterRef("task__unit"))
        assignments = assignments.filter(
            Q(task__unit__output__icontains=search)
            | Q(task__unit__input__icontains=search)
            | Exists(members.filter(unit__output__icontains=search))
            | Exists(members.filter(unit__input__icontains=search))
        )
    page = page_of(request, assignments, 25)
    rows = [
        {
            "assignment": assignment,
            "answers": described_answers(
                protocol,
                {j.question: j.value for j in assignment.judgments.all()},
                assignment.stimulus,
                brief=True,
            ),
            "can_open": _can_open(participant, assignment),
        }
        for assignment in page
    ]
    context = {"round": participant.round, "page": page, "rows": rows}
    context |= {"set_aside": set_aside, "search": search}
    return render(request, "workbench/history.html", context)


@through_link
@require_safe
def revisit(request: WorkRequest, assignment_id: int | None = None) -> HttpResponse:
    """With no ID, the task that they left last."""
    participant = request.participant
    own = own_history(participant)
    assignment = (own if assignment_id is None else own.filter(pk=assignment_id)).first()
    offer = assignment and find_offer(participant, assignment.pk)
    if not assignment or not offer:
        return HttpResponseRedirect(request.work_url + "history/")
    if not _can_open(participant, assignment):
        raise InputError(_("This task can no longer be answered or changed."))
    return task_page(request, offer)


def _can_open(participant: Participant, assignment: Assignment) -> bool:
    task = assignment.task
    if assignment.revision:
        return can_change(participant, assignment.state, retired=task.retired)
    has_place = task.taken < task.quota or participant.reservation_id or task.unit.gold
    return bool(has_place) and barred(participant) in (None, Idle.PAUSED)
