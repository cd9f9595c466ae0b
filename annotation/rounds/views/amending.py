"""A launched round's frozen protocol, and the ways to amend it."""

from collections.abc import Callable
from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django_stubs_ext import StrOrPromise

from annotation.rounds import amendments
from annotation.rounds.forms import running
from annotation.rounds.models import Amendment, Round
from annotation.rounds.review import chosen_units
from annotation.rounds.views.base import round_view
from metaphorum.errors import InputError
from metaphorum.projects.access import ProjectRequest
from metaphorum.ui.forms import errors_into


def _relabel(*, round: Round, group: Any, items: str, **rest: Any) -> Amendment:
    keys = [key.strip() for key in items.splitlines() if key.strip()]
    return amendments.relabel_units(
        round=round, unit_keys=chosen_units(round, group or None, keys), **rest
    )


_WAYS: dict[str, tuple[StrOrPromise, type[running.RoundForm], Callable[..., Amendment]]] = {
    "guidelines": (
        gettext_lazy("Revise the guidelines"),
        running.GuidelinesForm,
        amendments.revise_guidelines,
    ),
    "items": (gettext_lazy("Add items"), running.ItemsForm, amendments.add_items),
    "system": (gettext_lazy("Add a system"), running.SystemForm, amendments.add_system),
    "outputs": (gettext_lazy("Add late outputs"), running.ReasonForm, amendments.add_late_outputs),
    "relabel": (gettext_lazy("Label units again"), running.RelabelForm, _relabel),
    "reopen": (gettext_lazy("Reopen the round"), running.ReasonForm, amendments.reopen_round),
}


def _ways_for(round: Round) -> list[str]:
    if round.imported or round.is_draft:
        return []
    if round.status == Round.Status.CLOSED:
        return ["reopen"]
    if round.protocol.is_labelling:
        return ["guidelines", "items", "relabel"]
    return ["guidelines", "items", "system", "outputs", "relabel"]


@round_view()
def protocol(request: ProjectRequest, round: Round) -> HttpResponse:
    if request.method == "POST" and request.POST.get("do") not in _ways_for(round):
        if round.status == Round.Status.CLOSED:
            raise InputError(_("The round is closed. Reopen it, with a reason, to go on."))
        raise InputError(_("The round has changed since this page was drawn. Nothing was done."))
    offered = []
    for way in _ways_for(round):
        title, form_class, amend = _WAYS[way]
        form = form_class(
            request.POST if request.POST.get("do") == way else None, prefix=way, round=round
        )
        if form.is_valid():
            with errors_into(form):
                amend(round=round, user=request.user, **form.cleaned_data)
                messages.success(request, _("The amendment is made and logged."))
                return redirect(request.path)
        offered.append({"way": way, "title": title, "form": form})
    context = {
        "round": round,
        "offered": offered,
        "overrides": round.overrides.filter(current=True).count(),
        "versions": round.guidelines.order_by("-version"),
    }
    return render(request, "rounds/protocol.html", context)
