"""The page that annotators work on: guidelines, then one task at a time."""

from collections.abc import Mapping

from django.http import HttpResponse, HttpResponseRedirect
from django.shortcuts import render
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_http_methods, require_safe

from annotation.protocol.answers import FaultyAnswers
from annotation.protocol.questions.base import Sent
from annotation.protocol.screens import screen_context, sent_answers
from annotation.recruiting.visits import visit_ending
from annotation.rounds.engine.answering import Action, Outcome, offer_for_key, submit
from annotation.rounds.engine.leasing import barred, next_task
from annotation.rounds.engine.offers import Idle, Offer
from annotation.rounds.models import Assignment, Participant
from annotation.rounds.people import WorkRequest, note_guidelines_seen
from annotation.workbench.entry import admit, through_link
from metaphorum.errors import InputError
from metaphorum.ui.stencils import fill
from metaphorum.ui.tags import count

_SECONDS_BETWEEN_TRIES = 20

_NOTICES = {
    Outcome.CORRECTED: gettext_lazy("Your correction is saved."),
    Outcome.FLAGGED: gettext_lazy("Thank you. The manager will see your flag."),
    Outcome.SUPERSEDED: gettext_lazy(
        "You had sent that answer before, and changed it since. The later answer stands; "
        "you can change it in your history."
    ),
}


@through_link
@require_http_methods(["GET", "HEAD", "POST"])
def work(request: WorkRequest) -> HttpResponse:
    participant = request.participant
    was_admitted = participant.admitted
    if (gate := admit(request)) is not None:
        return gate
    if request.method == "POST":
        return _receive(request) if was_admitted else _see_other(request)
    if (idle := barred(participant)) is not None:
        return _idle_page(request, idle)
    if _has_guidelines_to_read(participant):
        return _guidelines_page(request)
    found = next_task(participant=participant)
    return task_page(request, found) if isinstance(found, Offer) else _idle_page(request, found)


@through_link
@require_safe
def guidelines(request: WorkRequest) -> HttpResponse:
    return _guidelines_page(request) if request.participant.admitted else _see_other(request)


def task_page(
    request: WorkRequest,
    offer: Offer,
    *,
    values: Mapping[str, Sent | None] | None = None,
    faults: Mapping[str, str] | None = None,
    notice: object = "",
    submission_key: str = "",
    status: int = 200,
) -> HttpResponse:
    participant, round = request.participant, request.participant.round
    screen = screen_context(
        round.protocol.screens[offer.screen], offer.stimulus, values=values, faults=faults
    )
    fixed = {
        "round.protocol.title": round.protocol.title,
        "round.simulated": round.simulated,
        "request.participant.admitted": participant.admitted,
        "has_answered": participant.answered > 0,
        "is_correction": offer.revision > 0,
    }
    holes = screen | {
        "request.work_url": request.work_url,
        "submission_key": submission_key or offer.submission_key,
        "guidelines_seen": str(participant.guidelines_seen),
        "done": count(participant.answered),
        "percent": str(_percent_done(participant)),
        "notice": str(notice),
    }
    return HttpResponse(fill("workbench/task.html", fixed=fixed, holes=holes), status=status)


def _receive(request: WorkRequest) -> HttpResponse:
    participant, form = request.participant, request.POST
    shown = form.get("guidelines", "")[:9]
    version = int(shown) if shown.isdecimal() else None
    if "submission" not in form:
        note_guidelines_seen(participant, version or 0)
        return _see_other(request)
    if form.get("do", Action.ANSWER) not in list(Action):
        raise InputError(_("This form does not belong to your link. Open your link again."))
    key, sent = form.get("submission", ""), sent_answers(participant.round.protocol.questions, form)
    try:
        receipt = submit(
            participant=participant,
            submission_key=key,
            sent=sent,
            action=Action(form.get("do", Action.ANSWER)),
            note=form.get("note", ""),
            guidelines_version=version,
            go_on=participant.guidelines_seen >= participant.round.guidelines_version,
        )
    except FaultyAnswers as error:
        offer, _revision = offer_for_key(participant, key)
        return task_page(
            request, offer, values=sent, faults=error.faults, submission_key=key, status=400
        )
    if receipt.outcome is Outcome.CONFLICT:
        notice = _("You have answered this one before. Save to replace that answer with this one.")
        return task_page(request, receipt.offer, values=sent, notice=notice, status=409)
    if receipt.outcome is Outcome.LOCKED:
        raise InputError(_("This answer can no longer be changed. Your earlier answer stands."))
    if isinstance(receipt.next, Offer):
        return task_page(request, receipt.next, notice=_NOTICES.get(receipt.outcome, ""))
    return _see_other(request)


def _see_other(request: WorkRequest) -> HttpResponse:
    return HttpResponseRedirect(request.work_url, status=303)


def _has_guidelines_to_read(participant: Participant) -> bool:
    round = participant.round
    if participant.guidelines_seen >= round.guidelines_version:
        return False
    if round.current_guidelines().text:
        return True
    note_guidelines_seen(participant, round.guidelines_version)
    return False


def _guidelines_page(request: WorkRequest) -> HttpResponse:
    round, seen = request.participant.round, request.participant.guidelines_seen
    context = {
        "round": round,
        "guidelines": round.current_guidelines(),
        "is_first_visit": seen == 0,
        "has_changed": 0 < seen < round.guidelines_version,
    }
    return render(request, "workbench/guidelines.html", context)


def _idle_page(request: WorkRequest, idle: Idle) -> HttpResponse:
    if (last_page := visit_ending(request, idle)) is not None:
        return last_page
    participant = request.participant
    context = {
        "round": participant.round,
        "idle": idle.value,
        "answered": participant.answered,
        "skipped": participant.assignments.filter(state=Assignment.State.SKIPPED).count(),
    }
    response = render(request, "workbench/idle.html", context)
    if idle in (Idle.NOTHING_FREE, Idle.PAUSED, Idle.NOT_LAUNCHED):
        response["Refresh"] = str(_SECONDS_BETWEEN_TRIES)
    return response


def _percent_done(participant: Participant) -> int:
    """The bar shows how near the end is: of their own share, or of the round's order."""
    round = participant.round
    if participant.reservation is not None:
        limit: int | None = participant.reservation.size
        share = 0.0
    else:
        limit = round.protocol.max_tasks_per_annotator
        share = participant.cursor / (round.last_position + 1) if participant.answered else 0.0
    share = max(share, participant.answered / limit if limit else 0)
    return min(int(share * 100), 99)
