"""A draft's questionnaire, and a launched round's answers to it."""

from django import forms
from django.http import FileResponse, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_safe

from annotation.protocol.presets import questionnaire_names
from annotation.rounds.exports import download_table
from annotation.rounds.forms.draft_edits import DraftEdit
from annotation.rounds.forms.labels import draft_labels
from annotation.rounds.forms.questionnaire import PersonalFormSet, personal_initial
from annotation.rounds.forms.questions import questions_of
from annotation.rounds.models import Round
from annotation.rounds.questionnaire import questionnaire_table
from annotation.rounds.views.base import round_view
from metaphorum.projects.access import MANAGERS, ProjectRequest
from metaphorum.ui.forms import errors_into
from metaphorum.wording import on_page


@round_view(read=MANAGERS)
def edit(request: ProjectRequest, round: Round) -> HttpResponse:
    if not round.is_draft and request.method != "POST":
        return redirect("rounds:protocol", request.project.name, round.name)
    data, edit = request.POST if request.method == "POST" else None, DraftEdit(request, round)
    initial = list(map(personal_initial, edit.protocol.questionnaire))
    questions = PersonalFormSet(data, initial=initial, prefix=edit.prefix("questionnaire"))
    form = forms.Form(data)  # For a refusal of the whole.
    if questions.is_valid():
        tables = questions_of(questions)
        if preset := request.POST.get("preset"):
            tables.append({"preset": preset})
        with errors_into(form), on_page(draft_labels(questions)):
            edit.save({"questionnaire": tables})
            return redirect(request.path if preset or "another" in request.POST else round)
    context = {"round": round, "edit": edit, "form": form, "questions": questions}
    context["presets"] = questionnaire_names()
    return render(request, "rounds/questionnaire.html", context)


@round_view()
@require_safe
def export(request: ProjectRequest, round: Round) -> FileResponse:
    table, format = questionnaire_table(round), request.GET.get("format", "csv")
    return download_table(round, "questionnaire", table, format, request.user)
