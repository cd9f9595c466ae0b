"""A draft's questionnaire, and a launched round's answers to it."""

from django.contrib import messages
from django.http import FileResponse, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_safe

from annotation.protocol.presets import questionnaire_names
from annotation.rounds.drafting import edit_draft
from annotation.rounds.exports import download_table
from annotation.rounds.forms.labels import draft_labels
from annotation.rounds.forms.questionnaire import PersonalFormSet, personal_initial
from annotation.rounds.forms.questions import questions_of
from annotation.rounds.models import Round
from annotation.rounds.questionnaire import questionnaire_table
from annotation.rounds.views.base import round_view
from metaphorum.errors import InputError
from metaphorum.projects.access import MANAGERS, ProjectRequest
from metaphorum.wording import on_page


@round_view(read=MANAGERS)
def edit(request: ProjectRequest, round: Round) -> HttpResponse:
    if not round.is_draft and request.method != "POST":
        return redirect("rounds:protocol", request.project.name, round.name)
    initial = list(map(personal_initial, round.protocol.questionnaire))
    questions = PersonalFormSet(request.POST if request.method == "POST" else None, initial=initial)
    context = {"round": round, "questions": questions, "presets": questionnaire_names()}
    if questions.is_valid():
        tables = questions_of(questions)
        if preset := request.POST.get("preset"):
            tables.append({"preset": preset})
        try:
            with on_page(draft_labels(questions)):
                edit_draft(round=round, changes={"questionnaire": tables}, user=request.user)
        except InputError as error:
            context["error"] = error
        else:
            messages.success(request, _("The draft is saved."))
            return redirect(request.path if preset or "another" in request.POST else round)
    return render(request, "rounds/questionnaire.html", context)


@round_view()
@require_safe
def export(request: ProjectRequest, round: Round) -> FileResponse:
    table, format = questionnaire_table(round), request.GET.get("format", "csv")
    return download_table(round, "questionnaire", table, format, request.user)
