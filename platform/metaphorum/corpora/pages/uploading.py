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

from metaphorum.corpora.importing.base import Import, Imported
from metaphorum.corpora.importing.kinds import IMPORT_KINDS, ImportKind, kinds_for
from metaphorum.corpora.importing.previews import Preview, preview_of, rehearse
from metaphorum.corpora.importing.uploads import import_upload, open_upload, store_upload
from metaphorum.corpora.models import Upload
from metaphorum.corpora.pages.correcting import change_rows, seal_of
from metaphorum.corpora.pages.forms import ImportForm, UploadForm
from metaphorum.corpora.pages.mapping import ColumnRow, apply_choices, arguments_from, column_rows
from metaphorum.errors import AmbiguousError, Choice, InputError
from metaphorum.jobs.models import Job
from metaphorum.projects.access import CONTRIBUTORS, MANAGERS, ProjectRequest, project_view
from metaphorum.projects.names import check_name, free_name
from metaphorum.tables import Summary, read_items
from metaphorum.ui.forms import errors_into
from metaphorum.wording import for_page


@project_view(read=CONTRIBUTORS, write=CONTRIBUTORS)
def upload(request: ProjectRequest) -> HttpResponse:
    """`?kind=`, `?name=` (or `?dataset=`) and `?replace=` preset what is imported, and how."""
    kinds = kinds_for(request.membership)
    posted = (request.POST, request.FILES) if request.method == "POST" else ()
    form = UploadForm(kinds, *posted, initial={"kind": request.GET.get("kind", next(iter(kinds)))})
    if form.is_valid():
        with errors_into(form):
            file = form.cleaned_data["file"]
            stored = store_upload(project=request.project, user=request.user, file=file)
            kind = form.cleaned_data["kind"]
            # "Outputs" is ticked from the start, so whoever brings texts to label may leave it.
            if kind == "outputs" and not request.GET and _holds_only_items(stored):
                kind = "items"
                messages.info(request, _("The file has no outputs, so it is read as items."))
            url = reverse("corpora:preview", args=[request.project.name, stored.pk, kind])
            name = request.GET.get("name") or request.GET.get("dataset")
            preset = {"name": name, "replace": request.GET.get("replace")}
            query = urlencode({key: value for key, value in preset.items() if value})
            return redirect(f"{url}?{query}" if query else url)
    return render(request, "corpora/upload.html", {"form": form})


def _holds_only_items(upload: Upload) -> bool:
    """A spreadsheet that names no system, and each of whose columns is one that items have."""
    if PurePath(upload.name).suffix.lower() not in (".xlsx", ".csv", ".tsv"):
        return False
    try:
        table = open_upload(upload, {})
        columns = read_items(table).mapping.values()
    except InputError:
        return False
    return set(table.header) <= set(columns)


@dataclass
class _Shown:
    arguments: dict[str, Any]
    kind: ImportKind
    file: Summary | None = None
    columns: list[ColumnRow] = field(default_factory=list)
    preview: Preview | None = None
    planned: Imported | None = None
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
    targets = chosen.targets(request.project)
    preset = request.GET.dict() | {
        "name": request.GET.get("name") or _default_name(stored, chosen, targets)
    }
    form = ImportForm(chosen, _with_reading(request.POST) or preset)
    shown, name = _Shown(form.arguments(), chosen), form.data.get("name", "").strip()
    wants_import = request.POST.get("action") in ("import", "round") and form.is_valid()
    # It says what the page has shown of a dataset or round that exists, and of changes to it.
    seal, is_confirmed = seal_of(name), False
    with errors_into(form):
        try:
            found = _look(request, stored, chosen, name, shown)
            is_confirmed = name not in targets or request.POST.get("seal", seal) == seal
            if shown.preview and (found.replaces or not (wants_import and is_confirmed)):
                shown.planned = rehearse(chosen, found, shown.preview)
            if shown.planned:
                shown.file = shown.planned.reading
            if shown.planned and (correction := shown.planned.correction):
                seal = seal_of(name, correction.corrected, correction.removed, correction.changes)
                is_confirmed = request.POST.get("seal") == seal
            if wants_import and is_confirmed:
                return _import(request, stored, chosen, name, shown.arguments)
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
        "options_are_open": bool(form.errors) or any(each.data for each in form.options()),
        "targets": targets,
        "exists": name in targets,
        "seal": seal,
        "needs_confirming": wants_import and not is_confirmed and not form.errors,
        "planned": shown.planned and shown.planned.correction,
        "changes": change_rows(shown.planned.correction) if shown.planned else [],
        "starts_round": kind in ("items", "outputs") and not shown.arguments["replace"],
    }
    return render(request, "corpora/preview.html", context)


def form_of_job(job: Job) -> tuple[ImportForm | None, str]:
    """The address is that of the preview with the job's options, while the file is kept."""
    if (kind := job.params.get("kind")) not in IMPORT_KINDS:
        return None, ""
    upload = job.params["upload"]
    given = {"name": job.params["name"]} | {
        name: "\n".join(value) if isinstance(value, list) else value
        for name, value in job.params["arguments"].items()
        if value
    }
    url = f"{reverse('corpora:preview', args=[job.project.name, upload, kind])}?{urlencode(given)}"
    is_kept = Upload.objects.filter(pk=upload, project=job.project).exists()
    return ImportForm(IMPORT_KINDS[kind], None), url if is_kept else ""


def _default_name(upload: Upload, kind: ImportKind, targets: list[str]) -> str:
    """Never one that exists, unless the kind needs that: two files must not merge by chance."""
    name = slugify(PurePath(upload.name).name.partition(".")[0])[:64].strip("_-")
    if not kind.creates:
        return name if name in targets or not targets else targets[0]
    return free_name(name or kind.name, targets)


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
) -> Import:
    """Fills in as much as can be read, so that an error stands beside the columns it is about."""

    def read() -> Import:
        table = open_upload(upload, shown.arguments, whole=bool(shown.arguments.get("replace")))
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
    return found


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
    said = " ".join([result.sentence, *result.correction.effects])
    messages.success(request, for_page(said, {}))
    return redirect(url)
