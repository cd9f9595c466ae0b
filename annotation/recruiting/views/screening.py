"""A round's screening, and the project's pools."""

from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_safe

from annotation.recruiting.careless_work import describe_suspicion, suspicions_of
from annotation.recruiting.forms import OverruleForm, ScreeningForm
from annotation.recruiting.models import Admission, GoldItem
from annotation.recruiting.screening.admissions import answers_by_item
from annotation.recruiting.screening.pools import overrule_standing, pool_of, pools_of
from annotation.recruiting.screening.results import (
    describe_finding,
    results_of_pool,
    results_of_round,
)
from annotation.recruiting.screening.section import GOLD_KEYS, set_screening
from annotation.recruiting.screening.settings import screening_of
from annotation.rounds.models import Annotator, Round
from annotation.rounds.views.base import round_view
from metaphorum.projects.access import MANAGERS, ProjectRequest, project_view
from metaphorum.ui.forms import errors_into
from metaphorum.ui.responses import page_of


@round_view(read=MANAGERS)
def screening_page(request: ProjectRequest, round: Round) -> HttpResponse:
    if "remove" in request.POST:
        set_screening(round=round, changes=None, user=request.user)
        return redirect(request.path)
    is_sent = request.method == "POST"
    form = ScreeningForm(*((request.POST, request.FILES) if is_sent else ()), round=round)
    if form.is_valid():
        with errors_into(form):
            set_screening(round=round, changes=form.changes(), user=request.user)
            messages.success(request, _("The screening is saved."))
            return redirect(request.path)
        round.refresh_from_db()
    screening, items = screening_of(round), list(round.gold_items.all())
    tested = sum(item.use == GoldItem.Use.TEST for item in items)
    context: dict[str, Any] = {
        "round": round,
        "form": form,
        "screening": screening,
        "rule": screening.rule(tested) if screening and tested else None,
        "pool": pool_of(round),
        "kinds": [
            {"use": use, "items": [i for i in items if i.use == use], "fields": form.fields_of(key)}
            for key, use in GOLD_KEYS.items()
        ],
    }
    if round.is_draft:
        return render(request, "recruiting/screening_setup.html", context)
    context |= {
        "page": page_of(request, results_of_round(round)),
        "flags": [(flag.annotator, describe_suspicion(flag)) for flag in suspicions_of(round)],
    }
    return render(request, "recruiting/screening.html", context)


@project_view(read=MANAGERS)
@require_safe
def pool_list(request: ProjectRequest) -> HttpResponse:
    return render(request, "recruiting/pools.html", {"pools": pools_of(request.project)})


@project_view(read=MANAGERS)
@require_safe
def pool_page(request: ProjectRequest, pool: str) -> HttpResponse:
    found = get_object_or_404(pools_of(request.project), name=pool)
    context = {"pool": found, "page": page_of(request, results_of_pool(found))}
    return render(request, "recruiting/pool.html", context)


@project_view(read=MANAGERS)
def standing_page(request: ProjectRequest, pool: str, pseudonym: str) -> HttpResponse:
    found = get_object_or_404(pools_of(request.project), name=pool)
    annotator = get_object_or_404(Annotator, project=request.project, pseudonym=pseudonym)
    form = OverruleForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        with errors_into(form):
            overrule_standing(
                pool=found,
                pseudonym=pseudonym,
                passed=request.POST.get("do") == "admit",
                reason=form.cleaned_data["reason"],
                user=request.user,
            )
            return redirect(request.path)
    standing = found.standings.filter(annotator=annotator).first()
    context = {"pool": found, "annotator": annotator, "standing": standing, "form": form}
    if standing is not None and standing.admission is not None:
        context |= _test(standing.admission)
    return render(request, "recruiting/standing.html", context)


def _test(admission: Admission) -> dict[str, Any]:
    return {
        "round": admission.participant.round,
        "findings": [(describe_finding(each), each["passed"]) for each in admission.findings],
        "answers": [
            (item, given and [(name, given.get(name), gold) for name, gold in item.answers.items()])
            for item, given in answers_by_item(admission)
        ],
    }
