from collections.abc import Mapping
from typing import Any

from django import forms
from django.http import FileResponse, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from generation.generators import all_generators
from generation.modelling.options import references
from generation.runs.checkpoints import delete_checkpoint, start_training, training_options
from generation.runs.loss_plot import draw_losses
from generation.runs.models import Checkpoint
from generation.runs.option_forms import OptionsForm
from generation.runs.storage import zip_checkpoint
from metaphorum.corpora.models import Dataset
from metaphorum.projects.access import MANAGERS, ProjectRequest, project_view
from metaphorum.ui.forms import errors_into
from metaphorum.ui.option_labels import option_label
from metaphorum.ui.responses import download, page_of
from metaphorum.ui.stale_forms import require_as_seen


class _NameForm(forms.Form):
    name = forms.SlugField(
        max_length=64,
        required=False,
        label=_("Checkpoint name"),
        help_text=_("Letters, digits and hyphens. Left blank, it is named after the generator."),
    )


def _find(request: ProjectRequest, name: str) -> Checkpoint:
    return get_object_or_404(Checkpoint, project=request.project, name=name)


@project_view()
def index(request: ProjectRequest) -> HttpResponse:
    checkpoints = Checkpoint.objects.filter(project=request.project).select_related(
        "job", "project"
    )
    return render(request, "runs/models.html", {"page": page_of(request, checkpoints)})


@project_view(read=MANAGERS)
def train(request: ProjectRequest) -> HttpResponse:
    trainable = {name: each for name, each in all_generators().items() if each.train}
    generator = trainable.get(request.GET.get("generator", ""))
    if generator is None:
        return render(request, "runs/train.html", {"generators": trainable.values()})
    data = request.POST if request.method == "POST" else None
    form = _NameForm(data)
    options = OptionsForm(
        training_options(generator.name),
        request.project,
        data,
        initial={"data": request.GET.getlist("data")} if "data" in request.GET else None,
    )
    if form.is_valid() and options.is_valid():
        with errors_into(form, options):
            checkpoint = start_training(
                project=request.project,
                generator=generator.name,
                options=options.values(),
                name=form.cleaned_data["name"],
                user=request.user,
            )
            return redirect(checkpoint)
    context = {"generator": generator, "form": form, "options": options}
    return render(request, "runs/train.html", context)


@project_view()
def detail(request: ProjectRequest, checkpoint: str) -> HttpResponse:
    found = _find(request, checkpoint)
    generator = all_generators().get(found.generator)
    named = references(generator.train_options) if generator and generator.train_options else {}
    results = _as_rows(found.manifest.get("results", {}))
    options = sorted(_as_rows(found.options), key=lambda row: row[0] not in named)
    context = {
        "checkpoint": found,
        "generator": generator,
        "results": [(name.replace("_", " "), value) for name, value in results],
        "options": [(option_label(name), value) for name, value in options],
        "last_point": found.loss_points.last(),
        "datasets": Dataset.objects.filter(project=request.project),
    }
    return render(request, "runs/checkpoint.html", context)


@project_view()
def loss_plot(request: ProjectRequest, checkpoint: str) -> HttpResponse:
    points = list(_find(request, checkpoint).loss_points.all())
    return HttpResponse(draw_losses(points), content_type="image/svg+xml")


@project_view()
def download_files(request: ProjectRequest, checkpoint: str) -> FileResponse:
    found = get_object_or_404(Checkpoint.objects.ready(request.project), name=checkpoint)
    return download(f"{found.name}.zip", lambda stream: zip_checkpoint(found, stream))


@project_view()
@require_POST
def delete(request: ProjectRequest, checkpoint: str) -> HttpResponse:
    found = _find(request, checkpoint)
    require_as_seen(request, found.pk)  # A later checkpoint may have taken the name.
    delete_checkpoint(checkpoint=found, user=request.user)
    return redirect("runs:models", request.project.name)


def _as_rows(values: Mapping[str, Any]) -> list[tuple[str, str]]:
    return [(name, _shown(value)) for name, value in values.items()]


def _shown(value: object) -> str:
    if isinstance(value, dict):
        return "; ".join(f"{name}: {shown}" for name, shown in _as_rows(value))
    if isinstance(value, list):
        return ", ".join(map(_shown, value)) or "–"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return f"{value:.4g}"
    return "–" if value is None else str(value)
