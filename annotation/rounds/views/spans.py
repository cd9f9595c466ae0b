"""Everybody's spans on each text, settling them, and pre-filling them."""

from collections.abc import Callable
from typing import Any

from django import forms
from django.contrib import messages
from django.http import FileResponse, Http404, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.http import urlencode
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_safe

from annotation.protocol.panes import panes_of
from annotation.protocol.questions.base import Sent
from annotation.protocol.questions.spans import Spans, span_questions
from annotation.protocol.span_pictures import overlay, picture
from annotation.rounds.blinding import labelling_seat
from annotation.rounds.exports import download_table
from annotation.rounds.models import Round, Unit
from annotation.rounds.prefills import clear_prefills, prefill_from_table, prefill_sources
from annotation.rounds.spans import (
    MarkedText,
    marked_texts,
    prefill_records,
    settle_spans,
    spans_question,
    spans_table,
)
from annotation.rounds.views.base import round_view
from metaphorum.errors import InputError
from metaphorum.projects.access import MANAGERS, ProjectRequest
from metaphorum.tables import open_table
from metaphorum.tables.marks import format_spans, read_spans
from metaphorum.ui.forms import errors_into
from metaphorum.ui.responses import page_of
from metaphorum.ui.stale_forms import require_as_seen

_FIELD = "settled"
_QUEUES: dict[str, tuple[object, Callable[[MarkedText], bool]]] = {
    "all": (gettext_lazy("All"), lambda text: True),
    "marked": (gettext_lazy("With spans"), lambda text: text.is_marked),
    "disputed": (gettext_lazy("Disputed"), lambda text: text.override is None and text.is_disputed),
    "settled": (gettext_lazy("Settled"), lambda text: text.override is not None),
}


def _chosen(request: ProjectRequest, round: Round) -> tuple[Spans, str]:
    """The question and the queue that the address names."""
    first = next(iter(span_questions(round.protocol.questions)), "")
    queue = request.GET.get("show", "")
    question = spans_question(round, request.GET.get("question") or first)
    return question, queue if queue in _QUEUES else "all"


def _shown(round: Round, question: Spans, text: MarkedText, unit: Unit) -> dict[str, Any]:
    language, votes = round.protocol.judged_language, sorted(text.votes.items())
    settled = text.override and picture(question, text.text, text.spans, language)
    return {
        "text": text,
        "given": panes_of(round.protocol, unit.stimulus).given,
        "overlay": overlay(question, text.text, {n: read_spans(v) for n, v in votes}, language),
        "settled": settled,
    }


@round_view()
@require_safe
def overlaid(request: ProjectRequest, round: Round) -> HttpResponse:
    question, queue = _chosen(request, round)
    texts = marked_texts(round, question, request.user)
    queues = {name: list(filter(belongs, texts)) for name, (_label, belongs) in _QUEUES.items()}
    page = page_of(request, queues[queue], 20)
    units = Unit.objects.in_bulk([text.unit_id for text in page])
    context = {
        "round": round,
        "question": question.name,
        "questions": list(span_questions(round.protocol.questions)),
        "queue": queue,
        "queues": [(name, _QUEUES[name][0], len(own)) for name, own in queues.items()],
        "page": page,
        "rows": [_shown(round, question, text, units[text.unit_id]) for text in page],
        "record": prefill_records(round).get(question.name),
        "labels_too": labelling_seat(round, request.user),
    }
    return render(request, "rounds/spans.html", context)


@round_view(read=MANAGERS)
def settle(request: ProjectRequest, round: Round) -> HttpResponse:
    question, queue = _chosen(request, round)
    texts = marked_texts(round, question, request.user)
    at = next((n for n, each in enumerate(texts) if each.unit_key == request.GET.get("unit")), None)
    if at is None:
        raise Http404
    text, query = texts[at], {"question": question.name, "show": queue}
    following = next(filter(_QUEUES[queue][1], texts[at + 1 :]), None)
    onward = reverse("rounds:spans", args=[round.project.name, round.name]) + f"?{urlencode(query)}"
    context: dict[str, Any] = {"round": round, "back": onward, "query": urlencode(query)}
    if following:
        onward = f"{request.path}?{urlencode(query | {'unit': following.unit_key})}"
    start = text.votes.get(request.GET.get("from", ""))
    value: Sent | None = format_spans(
        span._replace(note="") for span in (read_spans(start) if start else text.spans)
    )
    if request.method == "POST":
        # No answer at all must be refused, and not taken for unsettling.
        value = (
            None if "unsettle" in request.POST else question.read_form(request.POST, _FIELD) or ""
        )
        reason = request.POST.get("reason", "").replace("\0", "")[:2000]
        try:
            require_as_seen(request, text.override)
            settle_spans(
                round=round,
                unit_key=text.unit_key,
                question=question.name,
                spans=value,
                reason=reason,
                user=request.user,
            )
        except InputError as fault:
            context |= {"fault": fault, "reason": reason}
        else:
            return redirect(request.get_full_path() if value is None else onward)
    unit, asked = Unit.objects.get(pk=text.unit_id), question.model_copy(update={"notes": False})
    context |= _shown(round, question, text, unit) | {"onward": onward, "field": _FIELD}
    context |= {"question": asked, "widget": asked.widget_for(value, unit.stimulus)}
    context["judged"] = panes_of(round.protocol, unit.stimulus, plain=True).judged
    return render(request, "rounds/settle.html", context, status=400 if "fault" in context else 200)


@round_view()
@require_safe
def export(request: ProjectRequest, round: Round) -> FileResponse:
    table = spans_table(round, settled="settled" in request.GET, viewer=request.user)
    return download_table(round, "spans", table, request.GET.get("format", "csv"), request.user)


class PrefillForm(forms.Form):
    file = forms.FileField(
        label=gettext_lazy("Table of spans"),
        help_text=gettext_lazy(
            "It has the columns item, start and end, and may have system, output, category and "
            "severity. Another round's export of spans will do."
        ),
    )
    question = forms.ChoiceField(label=gettext_lazy("Question"), required=False)


@round_view(read=MANAGERS)
def prefill(request: ProjectRequest, round: Round) -> HttpResponse:
    if not (names := list(span_questions(round.protocol.questions))):
        raise InputError(_("The round has no spans question."))
    if "clear" in request.POST:
        clear_prefills(round=round, question=request.POST["clear"], user=request.user)
        return redirect(request.path)
    form = PrefillForm(request.POST, request.FILES) if request.method == "POST" else PrefillForm()
    form.fields["question"].choices = [(name, name) for name in names]  # type: ignore[attr-defined]
    if len(names) == 1:
        del form.fields["question"]
    if form.is_valid():
        with errors_into(form):
            file, question = form.cleaned_data["file"], form.cleaned_data.get("question", "")
            table = open_table(file, name=file.name)
            made = prefill_from_table(
                round=round, table=table, question=question, user=request.user
            )
            messages.success(request, made.summary)
            return redirect(request.path)
    context = {"round": round, "form": form, "sources": prefill_sources(round)}
    return render(request, "rounds/prefill.html", context)
