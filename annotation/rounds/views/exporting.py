"""Downloads, and labels as a training dataset."""

from collections.abc import Iterator
from typing import Any

from django.contrib import messages
from django.http import FileResponse, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_safe

from annotation.protocol.questions.spans import span_questions
from annotation.rounds.blinding import labelling_seat
from annotation.rounds.comparisons import best_worst_questions, comparing_questions
from annotation.rounds.exports import (
    best_worst_table,
    download_table,
    judgments_table,
    labels_table,
    preferences_table,
)
from annotation.rounds.forms.running import METHODS, TrainingSetForm
from annotation.rounds.labels import labelled_criteria
from annotation.rounds.models import Round
from annotation.rounds.training_sets import parse_selection, publish_training_set, remarks_on
from annotation.rounds.views.base import round_view
from metaphorum.projects.access import ProjectRequest
from metaphorum.tables import WRITE_FORMATS
from metaphorum.ui.forms import errors_into

TABLES = {
    "judgments": judgments_table,
    "preferences": preferences_table,
    "best-worst": best_worst_table,
}


@round_view()
def export(request: ProjectRequest, round: Round) -> HttpResponse:
    form = TrainingSetForm(request.POST if request.method == "POST" else None, round=round)
    if form.is_valid():
        with errors_into(form):
            chosen = {key: value for key, value in form.cleaned_data.items() if value is not None}
            name = chosen.pop("name")
            datasets = publish_training_set(
                round=round, name=name, selection=parse_selection(chosen), user=request.user
            )
            names = ", ".join(dataset.name for dataset in datasets)
            messages.success(request, _("Created: %(names)s.") % {"names": names})
            if remarks := remarks_on(datasets):
                messages.warning(request, " ".join(remarks))
            return redirect(datasets[0])
    context = {
        "round": round,
        "form": form,
        "tables": _tables_of(round),
        "formats": WRITE_FORMATS,
        "methods": METHODS,
        "has_labels": bool(labelled_criteria(round)),
        "has_spans": bool(span_questions(round.protocol.questions)),
        "labels_too": labelling_seat(round, request.user),
    }
    return render(request, "rounds/export.html", context)


def _tables_of(round: Round) -> Iterator[tuple[str, str, str]]:
    """The route, title and description of each table that the round has rows for."""
    comparing = comparing_questions(round)
    if comparing and not round.protocol.is_labelling:
        about = _("One row per vote between two systems, with the sides that they were shown on.")
        yield "rounds:export-preferences", _("Preferences"), about
    if best_worst_questions(round):
        about = _("One row per answer, with the texts in the order shown.")
        yield "rounds:export-best-worst", _("Best and worst"), about
    if len(comparing) < len(round.protocol.questions):
        about = _("One row per answer, with annotators by pseudonym.")
        yield "rounds:export-judgments", _("Judgments"), about


@round_view()
@require_safe
def answers(request: ProjectRequest, round: Round, subject: str) -> FileResponse:
    table = TABLES[subject](round, everything="all" in request.GET, viewer=request.user)
    return download_table(round, subject, table, request.GET.get("format", "csv"), request.user)


@round_view()
@require_safe
def labels(request: ProjectRequest, round: Round) -> FileResponse:
    chosen = request.GET.get("method", "")
    method: Any = chosen if chosen in dict(METHODS) else None
    table = labels_table(round, method=method, viewer=request.user)
    return download_table(round, "labels", table, request.GET.get("format", "csv"), request.user)
