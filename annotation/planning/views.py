"""The planner's page, and the form for primary comparisons."""

from typing import Any
from urllib.parse import urlencode

from django.http import Http404, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST, require_safe

from annotation.planning.primary import set_primary
from annotation.reports.showing import picture_response, shown_block
from annotation.rounds.display_advice import use_fitting_display
from annotation.rounds.drafting import edit_draft
from annotation.rounds.models import Round
from annotation.rounds.views.base import round_view
from metaphorum.errors import InputError
from metaphorum.projects.access import ProjectRequest, project_view
from metaphorum.wording import on_page


@project_view()
@require_safe
def planner(request: ProjectRequest) -> HttpResponse:
    from annotation.planning.document import plan_blocks
    from annotation.planning.forms import PlanForm
    from annotation.planning.options import option_labels
    from annotation.planning.plan import build_plan
    from annotation.planning.requests import PARAMETERS, model_from

    given = {name: value for name in PARAMETERS if (value := request.GET.get(name))}
    context: dict[str, Any] = {"query": urlencode(given)}
    try:
        with on_page(option_labels()):
            model = model_from(request.GET, request.project, request.user)
    except InputError as error:
        context |= {"error": error, "form": PlanForm(request.project, given, None)}
        return render(request, "planning/planner.html", context, status=400)
    plan = build_plan(model)
    with on_page(option_labels()):
        blocks = [shown_block(block) for block in plan_blocks(model, plan)]
    context |= {"plan": plan, "blocks": blocks, "form": PlanForm(request.project, given, model)}
    return render(request, "planning/planner.html", context)


@project_view()
@require_safe
def plot(request: ProjectRequest) -> HttpResponse:
    from annotation.planning.document import plot_document
    from annotation.planning.requests import model_from

    try:
        model = model_from(request.GET, request.project, request.user)
    except InputError as error:
        raise Http404 from error
    return picture_response(plot_document(model))


@project_view()
@require_safe
def export(request: ProjectRequest) -> HttpResponseBase:
    from annotation.planning.requests import model_from, plan_file

    model = model_from(request.GET, request.project, request.user)
    return plan_file(model, request.GET.get("format", "html"))


@round_view()
@require_POST
def primary(request: ProjectRequest, round: Round) -> HttpResponse:
    pair = request.POST.get("a", ""), request.POST.get("b", "")
    set_primary(round=round, pair=pair, primary="remove" not in request.POST, user=request.user)
    return redirect(f"{round.get_absolute_url()}#primary")


@round_view()
@require_POST
def detokenise(request: ProjectRequest, round: Round) -> HttpResponse:
    edit_draft(round=round, changes={"detokenise": "detokenise" in request.POST}, user=request.user)
    return redirect(f"{round.get_absolute_url()}#check")


@round_view()
@require_POST
def display(request: ProjectRequest, round: Round) -> HttpResponse:
    use_fitting_display(round=round, user=request.user)
    return redirect(f"{round.get_absolute_url()}#check")
