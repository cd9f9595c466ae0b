"""Upload, then preview and import."""

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Any
from urllib.parse import urlencode

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.text import slugify
from django.utils.translation import gettext as _

from metaphorum.corpora.importing.base import Import
from metaphorum.corpora.importing.kinds import IMPORT_KINDS, ImportKind, kinds_for
from metaphorum.corpora.importing.previews import Preview, preview_of
from metaphorum.corpora.importing.uploads import import_upload, open_upload, store_upload
from metaphorum.corpora.models import Upload
from metaphorum.corpora.pages.forms import ImportForm, UploadForm
from metaphorum.corpora.pages.mapping import ColumnRow, apply_choices, arguments_from, column_rows
from metaphorum.errors import AmbiguousError, Choice, InputError
from metaphorum.jobs.models import Job
from metaphorum.projects.access import CONTRIBUTORS, MANAGERS, ProjectRequest, project_view
from metaphorum.projects.names import check_name
from metaphorum.tables import Summary
from metaphorum.ui.forms import errors_into


@project_view(read=CONTRIBUTORS, write=CONTRIBUTORS)
def upload(request: ProjectRequest) -> HttpResponse:
    """`?kind=` and `?name=` (or `?dataset=`) preset what is imported, and into what."""
    kinds = kinds_for(request.membership)
    posted = (request.POST, request.FILES) if request.method == "POST" else ()
    form = UploadForm(kinds, *posted, initial={"kind": request.GET.get("kind", next(iter(kinds)))})
    if form.is_valid():
        with errors_into(form):
            file = form.cleaned_data["file"]
            stored = store_upload(project=request.project, user=request.user, file=file)
            url = reverse(
                "corpora:preview", args=[request.project.name, stored.pk, form.cleaned_data["kind"]]
            )
            name = request.GET.get("name") or request.GET.get("dataset")
            return redirect(f"{url}?{urlencode({'name': name})}" if name else url)
    return render(request, "corpora/upload.html", {"form": form})


@dataclass
class _Shown:
    arguments: dict[str, Any]
    kind: ImportKind
    file: Summary | None = None
    columns: list[ColumnRow] = field(default_factory=list)
    preview: Preview | None = None
    # Where the file can be read in several ways: each, and its options as a button posts them.
    question: str = ""
    readings: list[tuple[Choice, str]] = field(default_factory=list)


@project_view(read=CONTRIBUTORS, write=CONTRIBUTORS)
def preview(request: ProjectRequest, upload: int, kind: str) -> HttpResponse:
    stored = Upload.objects.filter(project=request.project, pk=upload).first()
    if kind not in IMPORT_KINDS:
        raise Http404
    kinds = kinds_for(request.membership)
    is_anothers = stored is not None and stored.user != request.user
    if kind not in kinds or (is_anothers and request.role not in MANAGERS):
        raise PermissionDenied
    if stored is None:
        messages.warning(request, _("That file was imported, or is no longer kept."))
        return redirect("corpora:upload", request.project.name)
    chosen = IMPORT_KINDS[kind]
    name = request.GET.get("name") or slugify(PurePath(stored.name).name.partition(".")[0])[:64]
    form = ImportForm(chosen, _with_reading(request.POST) or {"name": name.strip("_-") or kind})
    shown = _Shown(form.arguments(), chosen)
    with errors_into(form):
        try:
            _look(request, stored, chosen, form.data.get("name", ""), shown)
            if request.POST.get("action") in ("import", "round") and form.is_valid():
                return _import(request, stored, chosen, form.cleaned_data["name"], shown.arguments)
        except AmbiguousError as error:
            shown.question = error.question
            shown.readings = [(each, urlencode(each.options, True)) for each in error.choices]
    context = {
        "form": form,
        "upload": stored,
        "kind": chosen,
        "other_kinds": [other for other in kinds.values() if other is not chosen],
        "shown": shown,
        "headings": [_heading(shown.kind, name) for name in shown.preview.header]
        if shown.preview
        else [],
        "options_are_open": bool(form.errors) or any(form.arguments().values()),
        "starts_round": kind in ("items", "outputs"),
    }
    return render(request, "corpora/preview.html", context)


def _with_reading(posted: QueryDict) -> QueryDict:
    """The options of the reading that was chosen join those in the form."""
    data = posted.copy()
    for name, values in QueryDict(posted.get("reading", "")).lists():
        earlier = posted.get(name, "").splitlines() if name in ("map", "where") else []
        settled = {value.partition("=")[0] for value in values}
        kept = [line for line in earlier if line.partition("=")[0].strip() not in settled]
        data[name] = "\n".join([*kept, *values])
    return data


def _look(
    request: ProjectRequest, upload: Upload, kind: ImportKind, name: str, shown: _Shown
) -> None:
    """Fills in as much as can be read, so that an error stands beside the columns it is about."""

    def read() -> Import:
        table = open_upload(upload, shown.arguments)
        shown.file, shown.kind = table.summary, kind.of(table)
        return Import(request.project, name, table, request.user, shown.arguments)

    found, reading = read(), None
    with suppress(InputError):
        reading = kind.read(found)
    shown.columns = column_rows(shown.kind, found.table, reading)
    if request.POST and apply_choices(shown.columns, request.POST):
        shown.arguments = arguments_from(shown.kind, shown.columns, shown.arguments)
        found, reading = read(), None
    shown.preview = preview_of(kind, found, reading)
    shown.file = shown.preview.reading


def _heading(kind: ImportKind, attribute: str) -> str:
    role = {"key": "item", "text": "text" if "text" in kind.roles else "output"}
    return str({**kind.roles, **kind.headings}[role.get(attribute, attribute)])


def _import(
    request: ProjectRequest, upload: Upload, kind: ImportKind, name: str, arguments: dict[str, Any]
) -> HttpResponse:
    if request.POST["action"] == "round":
        url = f"{reverse('rounds:new', args=[request.project.name])}?dataset={check_name(name)}"
    else:
        url = kind.url_of(request.project, check_name(name))
    result = import_upload(
        upload=upload, kind=kind, name=name, arguments=arguments, user=request.user, next_url=url
    )
    if isinstance(result, Job):
        return redirect(result)
    messages.success(request, result.sentence)
    return redirect(url)
