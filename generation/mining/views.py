from collections.abc import Callable
from functools import partial
from typing import Any

from django import forms
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext_lazy as _

from generation.mining import starting
from generation.mining.apps import MINE
from generation.mining.options import BuildOptions, DrawOptions, MineOptions
from generation.mining.statistics import LARGEST_COUNTED_ON_REQUEST, corpus_statistics
from generation.modelling.options import Options
from generation.runs.models import Checkpoint, Resource
from generation.runs.option_forms import OptionsForm
from metaphorum.corpora.models import Dataset, Item
from metaphorum.jobs.models import Job
from metaphorum.projects.access import MANAGERS, ProjectRequest, project_view
from metaphorum.ui.forms import errors_into

_SHOWN = 10
_FAULTS = {
    "repeated": _("Repeats"),
    "short": _("Too short"),
    "long": _("Too long"),
    "garbled": _("Garbled"),
}


class _NameForm(forms.Form):
    name = forms.CharField(label=_("Name of the new dataset"), max_length=64)


def _dataset(request: ProjectRequest, name: str) -> Dataset:
    return get_object_or_404(Dataset.objects, project=request.project, name=name)


@project_view()
def corpus(request: ProjectRequest, dataset: str) -> HttpResponse:
    found = _dataset(request, dataset)
    statistics = corpus_statistics(found, LARGEST_COUNTED_ON_REQUEST)
    dropped = statistics["dropped"] if statistics else {}
    context = {
        "dataset": found,
        "statistics": statistics,
        "dropped": [
            (label, dropped[fault]) for fault, label in _FAULTS.items() if fault in dropped
        ],
        "labels": list(statistics["labels"].items()) if statistics else [],
        "is_mined": found.provenance.get("made_by") == MINE,
        "first": Item.objects.filter(dataset=found)[:_SHOWN],
        "can_manage": request.role in MANAGERS,
    }
    return render(request, "mining/corpus.html", context)


@project_view(read=MANAGERS)
def build(request: ProjectRequest) -> HttpResponse:
    start = partial(starting.start_building, project=request.project)
    ready = Resource.objects.filter(project=request.project).exists()
    return _ask(request, "mining/build.html", BuildOptions, start, "literature", ready=ready)


@project_view(read=MANAGERS)
def mine(request: ProjectRequest, dataset: str) -> HttpResponse:
    found = _dataset(request, dataset)
    trained = Checkpoint.objects.ready(request.project)
    newest = trained.filter(generator__in=starting.IDENTIFIERS).first()
    return _ask(
        request,
        "mining/mine.html",
        MineOptions,
        partial(starting.start_mining, dataset=found),
        f"{found.name}-mined",
        initial={"model": newest.reference} if newest else {},
        dataset=found,
        ready=newest is not None,
    )


@project_view(read=MANAGERS)
def draw(request: ProjectRequest, dataset: str) -> HttpResponse:
    found = _dataset(request, dataset)
    start = partial(starting.start_drawing, dataset=found)
    return _ask(
        request, "mining/draw.html", DrawOptions, start, f"{found.name}-targets", dataset=found
    )


def _ask(
    request: ProjectRequest,
    template: str,
    model: type[Options],
    start: Callable[..., Job],
    suggested: str,
    initial: dict[str, str] | None = None,
    **context: Any,
) -> HttpResponse:
    data = request.POST if request.method == "POST" else None
    form = _NameForm(data, initial={"name": suggested})
    options = OptionsForm(model, request.project, data, initial=initial)
    if form.is_valid() and options.is_valid():
        with errors_into(form, options):
            name = form.cleaned_data["name"]
            return redirect(start(name=name, options=options.values(), user=request.user))
    return render(request, template, {"form": form, "options": options, **context})
