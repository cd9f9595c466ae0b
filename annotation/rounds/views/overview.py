"""A project's rounds, and one round's state with the buttons that change it."""

from typing import Any

from django.contrib import messages
from django.db.models import Sum
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST, require_safe

from annotation.rounds import lifecycle, people, progress
from annotation.rounds.blinding import labelling_seat
from annotation.rounds.forms.labels import protocol_labels
from annotation.rounds.launching.size import RoundSize, round_size
from annotation.rounds.models import Round, rounds_of
from annotation.rounds.views.base import round_view
from metaphorum.corpora.models import Dataset
from metaphorum.errors import InputError
from metaphorum.projects.access import MEMBERS, STAFF, ProjectRequest, project_view
from metaphorum.projects.models import Role
from metaphorum.ui.stale_forms import require_as_seen
from metaphorum.wording import on_page

LABELLERS = frozenset({Role.MANAGER, Role.ANNOTATOR})


@project_view(read=MEMBERS)
@require_safe
def round_list(request: ProjectRequest) -> HttpResponse:
    rounds = rounds_of(request.project)
    if request.role not in STAFF:
        running = rounds.filter(status__in=[Round.Status.OPEN, Round.Status.PAUSED])
        return render(request, "rounds/list_for_annotator.html", {"rounds": running})
    current = rounds.filter(archived_at=None)
    context = {
        "archived": rounds.exclude(archived_at=None),
        "rounds": current.annotate(answers=Sum("participants__answered", default=0)).order_by(
            "-id"
        ),
        "has_datasets": Dataset.objects.filter(project=request.project).exists(),
    }
    return render(request, "rounds/list.html", context)


@round_view()
@require_safe
def overview(request: ProjectRequest, round: Round) -> HttpResponse:
    if round.is_draft:
        size, guidelines = round_size(round), round.guidelines.get()
        context: dict[str, Any] = {"round": round, "size": size, "guidelines": guidelines}
        return render(request, "rounds/draft.html", context | {"launched": _launched(round, size)})
    figures, taken_at = progress.live_figures(round)
    answers = progress.answer_count(round)
    context = {
        "round": round,
        "figures": figures,
        "taken_at": taken_at,
        "answers": answers,
        "active": progress.active_count(round),
        "has_annotators": answers > 0 or round.participants.exists(),
        "labels_too": labelling_seat(round, request.user),
    }
    return render(request, "rounds/overview.html", context)


def _launched(draft: Round, size: RoundSize) -> list[object]:
    """What a manager agrees to by confirming a launch."""
    return [draft.pk, draft.settings, draft.guidelines.get().text, size]


@round_view()
@require_POST
def change_status(request: ProjectRequest, round: Round) -> HttpResponse:
    match request.POST.get("do"):
        case "launch":
            if "seen" in request.POST:  # The confirmation of a launch, where Resume has none.
                require_as_seen(request, round.is_draft and _launched(round, round_size(round)))
            with on_page(protocol_labels()):
                if job := lifecycle.launch_soon(round=round, user=request.user):
                    return redirect(job)
            messages.success(request, _("The round is open."))
        case "pause":
            lifecycle.pause_round(round=round, user=request.user)
        case "close":
            lifecycle.close_round(round=round, user=request.user)
        case _:
            raise InputError(_("The form named no action."))
    return redirect(round)


@round_view(write=STAFF)
@require_POST
def stop_labelling(request: ProjectRequest, round: Round) -> HttpResponse:
    people.stop_labelling(round=round, user=request.user)
    return redirect(round)


@round_view(read=LABELLERS, write=LABELLERS)
@require_POST
def join(request: ProjectRequest, round: Round) -> HttpResponse:
    return redirect(people.link_path(people.join_round(round=round, user=request.user)))
