"""A round as its annotators will see it, for its staff. Nothing is stored."""

from itertools import islice
from typing import Any

from django.http import HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _

from annotation.protocol.screens import screen_context
from annotation.rounds.launching.designs import screens_of
from annotation.rounds.launching.documents import planned_stimuli
from annotation.rounds.launching.sampling import plan_items
from annotation.rounds.launching.size import sampled_items
from annotation.rounds.models import Round
from annotation.rounds.prefills import prefilled
from annotation.rounds.questionnaire import questions_at
from annotation.rounds.views.base import round_view
from annotation.workbench.questionnaire import form_context
from metaphorum.errors import InputError
from metaphorum.projects.access import ProjectRequest

_SCREENS_SHOWN = 30


@round_view()
def preview(request: ProjectRequest, round: Round) -> HttpResponse:
    when: Any = request.GET.get("questionnaire")
    if questions_at(round, when):
        return render(request, "workbench/preview.html", form_context(round, when))
    step = request.GET.get("step", "")[:3]
    if not step.isdecimal():
        guidelines = round.guidelines.filter(version=round.guidelines_version).first()
        return render(request, "workbench/preview.html", {"round": round, "guidelines": guidelines})
    protocol = round.protocol
    item_ids = sampled_items(round)
    items = plan_items(round.dataset, protocol, item_ids[:200], protocol.rated_systems)
    screens = (
        (protocol.screens[screen], stimulus)
        for _items, units in planned_stimuli(round, protocol, items, len(item_ids))
        for stimulus in units
        for screen in screens_of(protocol, stimulus)
    )
    if not (shown := list(islice(screens, _SCREENS_SHOWN))):
        raise InputError(
            _("There is nothing to judge: the dataset has no items with these systems' outputs.")
        )
    place = int(step) % len(shown)
    drawn = screen_context(protocol, *shown[place], values=prefilled(round, *shown[place]))
    context = drawn | {"round": round, "next_step": place + 1}
    return render(request, "workbench/preview.html", context)
