from itertools import islice
from typing import Any

from django import forms
from django.contrib import messages
from django.http import FileResponse, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_safe

from annotation.judges.exports import faults, tables_of, verdicts_table
from annotation.judges.models import Verdict, judges_of
from annotation.judges.runs import (
    SUBJECTS_FOR_A_PAGE,
    JudgeOptions,
    judge_jobs,
    preview_judge,
    start_judge,
)
from annotation.judges.storage import LONGEST_NAME, remove_judge
from annotation.judges.verdicts import UnitKeys
from annotation.rounds.blinding import labelling_seat, units_ahead
from annotation.rounds.exports import download_table
from annotation.rounds.models import Round
from annotation.rounds.views.base import round_view
from metaphorum.chat.endpoints import describe_endpoints
from metaphorum.projects.access import MANAGERS, ProjectRequest
from metaphorum.tables import WRITE_FORMATS
from metaphorum.ui.forms import errors_into, option_field
from metaphorum.ui.option_labels import option_label

_FAULTS_SHOWN = 20
_TABLE_TITLES = {
    "preferences": _("Preferences"),
    "best-worst": _("Best and worst"),
    "judgments": _("Verdicts"),
    "faults": _("Answers that gave no verdict"),
}


class JudgeForm(forms.Form):
    name = forms.CharField(
        max_length=LONGEST_NAME,
        label=_("Judge's name"),
        help_text=_("Its verdicts appear under this name in results. Annotators never see them."),
    )
    model = forms.CharField(max_length=300, label=_("Model"))
    prompt = forms.CharField(
        label=_("Prompt"),
        widget=forms.Textarea({"rows": 11, "class": "code", "dir": "auto"}),
        help_text=_(
            "{guidelines} and {questions} are filled in from the round. The texts, and how "
            "to reply, are added after it."
        ),
    )
    replace = forms.BooleanField(required=False, label=_("Replace a judge of the same name"))

    def __init__(self, round: Round, data: Any, initial: dict[str, Any]) -> None:
        options = JudgeOptions.model_fields
        defaults = {name: each.default for name, each in options.items() if not each.is_required()}
        super().__init__(data, initial=defaults | initial)
        self._more = [name for name in options if name not in self.fields]
        self.fields |= {name: option_field(name, options[name]) for name in self._more}
        named = gettext("ENDPOINT/MODEL, or a Hugging Face name or a checkpoint for a local one.")
        self.fields["model"].help_text = f"{named} {describe_endpoints(round.project.name)}"

    def main_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in ("name", "model", "prompt")]

    def other_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in (*self._more, "replace")]

    def options(self) -> dict[str, Any]:
        given = {name: self.cleaned_data[name] for name in JudgeOptions.model_fields}
        return {name: value for name, value in given.items() if value is not None}


@round_view()
@require_safe
def judge_list(request: ProjectRequest, round: Round) -> HttpResponse:
    jobs = list(judge_jobs(round)[:5])
    context = {
        "round": round,
        "judges": judges_of(round),
        "jobs": jobs,
        "is_running": any(job.is_active for job in jobs),
        "tables": [(name, _TABLE_TITLES[name]) for name in tables_of(round)],
        "formats": WRITE_FORMATS,
        "labels_too": labelling_seat(round, request.user),
    }
    return render(request, "judges/list.html", context)


@round_view(read=MANAGERS)
def new(request: ProjectRequest, round: Round) -> HttpResponse:
    """`?like=NAME` starts from that judge's settings."""
    like = judges_of(round).filter(name=request.GET.get("like", "").replace("\0", "")).first()
    initial = like.recipe | {"name": like.name} if like else {}
    form = JudgeForm(round, request.POST if request.method == "POST" else None, initial)
    context: dict[str, Any] = {"round": round, "form": form}
    if form.is_valid():
        with errors_into(form):
            if "start" in request.POST:
                job = start_judge(
                    round=round,
                    name=form.cleaned_data["name"],
                    options=form.options(),
                    replace=form.cleaned_data["replace"],
                    user=request.user,
                )
                return redirect(job)
            options = form.options()
            context["preview"] = preview_judge(
                round=round, options=options, most=SUBJECTS_FOR_A_PAGE
            )
    return render(request, "judges/new.html", context)


@round_view()
def detail(request: ProjectRequest, round: Round, judge: int) -> HttpResponse:
    found = get_object_or_404(judges_of(round), pk=judge)
    if request.method == "POST":
        remove_judge(judge=found, user=request.user)
        messages.success(request, gettext("The judge is removed."))
        return redirect("judges:list", request.project.name, round.name)
    unusable = faults(found, UnitKeys(round), units_ahead(round, request.user))
    context = {
        "round": round,
        "judge": found,
        "settings": {
            option_label(name): found.recipe[name]
            for name in JudgeOptions.model_fields
            if name != "prompt" and found.recipe.get(name) not in (None, "")
        },
        "faults": [
            (item, systems, question, Verdict.Fault(fault).label, why, reply)
            for item, systems, question, _judge, _sample, fault, why, reply in islice(
                unusable if found.faults else (), _FAULTS_SHOWN
            )
        ],
        "labels_too": labelling_seat(round, request.user),
    }
    return render(request, "judges/detail.html", context)


@round_view()
@require_safe
def export(request: ProjectRequest, round: Round) -> FileResponse:
    chosen = request.GET.get("table") or tables_of(round)[0]
    table = verdicts_table(round, chosen, viewer=request.user)
    format = request.GET.get("format", "csv")
    return download_table(round, f"verdicts-{chosen}", table, format, request.user)
