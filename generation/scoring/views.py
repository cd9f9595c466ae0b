from django.http import Http404, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_safe

from generation.scoring.forms import ScoringForm
from generation.scoring.reasons import translated
from generation.scoring.starting import scoring_jobs, start_scoring
from generation.scoring.stored import stored_table, summarise
from metaphorum.corpora.models import Dataset, System
from metaphorum.projects.access import CONTRIBUTORS, ProjectRequest, project_view
from metaphorum.ui.forms import errors_into
from metaphorum.ui.responses import download


def _dataset(request: ProjectRequest, name: str) -> Dataset:
    return get_object_or_404(Dataset.objects, project=request.project, name=name)


@project_view()
@require_safe
def scores(request: ProjectRequest, dataset: str) -> HttpResponseBase:
    found = _dataset(request, dataset)
    metrics = summarise(found)
    context = {
        "dataset": found,
        "metrics": metrics,
        "stale": [metric.name for metric in metrics if metric.stale],
        "outdated": [metric.name for metric in metrics if metric.outdated],
        "blank": [
            (metric.name, translated(reason), count)
            for metric in metrics
            for reason, count in metric.reasons
        ],
        "has_systems": System.objects.filter(dataset=found).exists(),
        "jobs": scoring_jobs(found).select_related("project").order_by("-id")[:5],
    }
    return render(request, "scoring/scores.html", context)


@project_view(read=CONTRIBUTORS, write=CONTRIBUTORS)
def new_scores(request: ProjectRequest, dataset: str) -> HttpResponseBase:
    found = _dataset(request, dataset)
    form = ScoringForm(request.project, request.POST if request.method == "POST" else None)
    if form.is_valid():
        with errors_into(form):
            return redirect(start_scoring(dataset=found, user=request.user, **form.cleaned_data))
    return render(request, "scoring/new.html", {"dataset": found, "form": form})


@project_view()
@require_safe
def export(request: ProjectRequest, dataset: str, by: str, format: str) -> HttpResponseBase:
    from metaphorum.tables import WRITE_FORMATS, write_table

    if by not in ("output", "system") or format not in WRITE_FORMATS:
        raise Http404
    table = stored_table(_dataset(request, dataset))
    header, rows = table.tabulate("system" if by == "system" else "output")
    return download(
        f"{dataset}-scores-by-{by}.{format}",
        lambda stream: write_table(stream, header, rows, format, bom=True),
    )
