import json
from collections import defaultdict
from typing import Any

from django.db.models import Q
from django.http import Http404, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, render

from metaphorum.corpora.exports import EXPORTS
from metaphorum.corpora.figures import datasets_of, systems_of
from metaphorum.corpora.models import Dataset, Item, Metric, Output
from metaphorum.projects.access import MANAGERS, ProjectRequest, project_view
from metaphorum.tables import WRITE_FORMATS, write_table
from metaphorum.ui.responses import download, page_of

_OUTPUTS_SHOWN = 12


@project_view()
def dataset_list(request: ProjectRequest) -> HttpResponse:
    context = {
        "page": page_of(request, datasets_of(request.project).filter(archived_at=None)),
        "archived": Dataset.objects.filter(project=request.project).exclude(archived_at=None),
        "can_import": request.role in MANAGERS,
    }
    return render(request, "corpora/list.html", context)


@project_view()
def dataset_detail(request: ProjectRequest, dataset: str) -> HttpResponse:
    shown = get_object_or_404(datasets_of(request.project), name=dataset)
    query = request.GET.get("q", "").replace("\0", "").strip()[:200]
    items = Item.objects.filter(dataset=shown)
    if query:
        items = items.filter(Q(key=query) | Q(label=query) | Q(text__icontains=query))
    page = page_of(request, items, 25)
    outputs = defaultdict(list)
    of_page = Output.objects.filter(item__in=[item.pk for item in page]).select_related("system")
    for output in of_page.order_by("rank", "system_id"):
        outputs[output.item_id].append(output)
    systems = list(systems_of(shown))
    logged = shown.batches.filter(published=True, source__has_any_keys=["reading", "correction"])
    context = {
        "dataset": shown,
        "can_import": request.role in MANAGERS,
        "systems": [(system, _facts(system.provenance)) for system in systems],
        "output_count": sum(system.output_count for system in systems),
        "summary": _facts(shown.summary),
        "provenance": _facts(shown.provenance),
        "imports": logged.order_by("-id")[:20],
        "query": query,
        "page": page,
        "rows": [
            (
                item,
                list(item.fields.items()),
                outputs[item.pk][:_OUTPUTS_SHOWN],
                max(len(outputs[item.pk]) - _OUTPUTS_SHOWN, 0),
            )
            for item in page
        ],
        "has_labels": any(item.label for item in page),
        "has_scores": Metric.objects.filter(dataset=shown).exists(),
        "formats": WRITE_FORMATS,
    }
    return render(request, "corpora/detail.html", context)


@project_view()
def export(request: ProjectRequest, dataset: str) -> HttpResponseBase:
    shown = get_object_or_404(Dataset.objects, project=request.project, name=dataset)
    table, format = request.GET.get("table", "items"), request.GET.get("format", "csv")
    if table not in EXPORTS or format not in WRITE_FORMATS:
        raise Http404
    return download(
        f"{shown.name}-{table}.{format}",
        lambda stream: write_table(stream, *EXPORTS[table](shown), format, bom=True),
    )


def _facts(stored: Any, path: str = "") -> list[tuple[str, str]]:
    """Nested JSON as rows of a name and a value."""
    if isinstance(stored, dict):
        return [
            fact
            for name, value in stored.items()
            for fact in _facts(value, f"{path} · {name}".removeprefix(" · "))
        ]
    if stored is None or stored in ("", []):
        return []
    values = stored if isinstance(stored, list) else [stored]
    return [(path.replace("_", " "), ", ".join(map(_written, values)))]


def _written(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.6g}"
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
