"""The results pages."""

from collections import defaultdict
from typing import Any
from urllib.parse import urlencode

from django.contrib import messages
from django.http import Http404, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_safe

from annotation.protocol.span_pictures import pictures
from annotation.protocol.stimulus import LETTERS
from annotation.reports.document import Document
from annotation.reports.downloads import aggregation_file, report_file
from annotation.reports.formats.html import Linker
from annotation.reports.forms import JudgmentFilters, OptionsForm, options_from
from annotation.reports.section_links import links_beside_report, section_links
from annotation.reports.showing import picture_response, shown_block
from annotation.reports.storing import last_report, options_query, request_report
from annotation.reports.tracing import judgments_behind
from annotation.rounds.blinding import labelling_seat
from annotation.rounds.models import Judgment, Member, Round, SampledOutput, Unit
from annotation.rounds.views.base import round_view
from metaphorum.errors import InputError
from metaphorum.projects.access import ProjectRequest
from metaphorum.ui.responses import page_of


@round_view()
def results(request: ProjectRequest, round: Round, section: str = "results") -> HttpResponse:
    from annotation.reports.sections.selecting import has_answers

    try:
        options = options_from(request.GET)
        outcome = request_report(round=round, options=options, user=request.user)
    except InputError as error:
        return render(request, "reports/results.html", {"round": round, "error": error}, status=400)
    context: dict[str, Any] = {"round": round, "outcome": outcome, "query": options_query(options)}
    if (report := outcome.report) and has_answers(report):
        document = _document(report)
        sections = {each.key: each for each in document.sections}
        if section not in sections:
            # Options are sent to Breakdowns. With none chosen, the reader stays in place.
            other = request.GET.get("else", "")
            rest = f"{other}/" if other in sections and other != "results" else ""
            return redirect(f"{_address('results', round)}{rest}?{context['query']}")
        context |= {
            "document": document,
            "section": sections[section],
            "page_parts": section_links(round, document, section, context["query"]),
            "blocks": [shown_block(block, _linker(round)) for block in sections[section].blocks],
            "form": OptionsForm(options, report),
            "is_labelling": labelling_seat(round, request.user) is not None,
        }
    return render(request, "reports/results.html", context)


@round_view()
def plot(request: ProjectRequest, round: Round) -> HttpResponse:
    try:
        if (report := last_report(round, options_from(request.GET), request.user)) is None:
            raise Http404
        response = picture_response(_document(report).only(request.GET.get("only", "results")))
    except InputError as error:
        raise Http404 from error
    # The page's link holds the time of the report, so the picture never changes under it.
    response["Cache-Control"] = "private, max-age=3600"
    return response


@round_view()
def export(request: ProjectRequest, round: Round, table: str = "") -> HttpResponseBase:
    try:
        options = options_from(request.GET)
        if table:
            format = request.GET.get("format", "csv")
            return aggregation_file(
                round, options, format, request.user, competence=table == "competence"
            )
        outcome = request_report(round=round, options=options, user=request.user)
        if outcome.job or outcome.report is None:
            return redirect(outcome.job or _address("results", round))
        return report_file(
            round, outcome.report, request.GET.get("format", "json"), request.GET.get("only", "")
        )
    except InputError as error:
        messages.error(request, str(error))
        return redirect(_address("results", round))


@round_view()
def judgments(request: ProjectRequest, round: Round) -> HttpResponse:
    form = JudgmentFilters(request.GET)
    if not form.is_valid():
        raise Http404
    page = page_of(request, judgments_behind(round, form.cleaned_data, request.user), 100)
    systems = defaultdict(list)
    units = {judgment.assignment.task.unit_id for judgment in page}
    for unit, system in SampledOutput.objects.filter(unit__in=units).values_list("unit", "system"):
        systems[unit].append(system)
    members = Member.objects.filter(lineup__in=units, unit__sources__wave__lte=round.wave)
    for unit, slot, system in members.order_by("slot").values_list(
        "lineup", "slot", "unit__sources__system"
    ):
        systems[unit].append(f"{LETTERS[slot - 1]}: {system}")
    rows = []
    for judgment in page:
        unit = judgment.assignment.task.unit
        rows.append((judgment, unit, systems[unit.pk], _answer(round, unit, judgment)))
    context = {
        "round": round,
        "page": page,
        "rows": rows,
        "page_parts": links_beside_report(round),
        "has_systems": not round.protocol.is_labelling,
        "filters": [field for field in form if field.value()],
        "is_labelling": labelling_seat(round, request.user) is not None,
    }
    return render(request, "reports/judgments.html", context)


def _answer(round: Round, unit: Unit, judgment: Judgment) -> str:
    assert judgment.value is not None
    question = round.protocol.question(judgment.question)
    if marked := pictures(round.protocol, question, judgment.value, unit.stimulus):
        return marked
    # One option keeps its name, as in the report. Other answers are stored as codes.
    is_named = not unit.outputs and question.name in round.protocol.choice_labels
    return judgment.value if is_named else question.describe(judgment.value)


@round_view()
@require_safe
def metrics(request: ProjectRequest, round: Round) -> HttpResponse:
    from annotation.reports.metrics.page import page_context

    context = page_context(round, request.GET) | {"page_parts": links_beside_report(round)}
    return render(request, "reports/metrics.html", {"round": round, **context})


def _document(report: dict[str, Any]) -> Document:
    from annotation.reports.outline import document_of

    return document_of(report)


def _address(route: str, round: Round) -> str:
    return reverse(f"reports:{route}", args=[round.project.name, round.name])


def _linker(round: Round) -> Linker:
    listing = _address("judgments", round)
    return lambda filters: f"{listing}?{urlencode(filters)}"
