from typing import Any

from django import forms
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from metaphorum.jobs.queue import cancel_job
from metaphorum.projects.access import ProjectRequest, project_view
from metaphorum.studies.files import LARGEST_FILE, decode_study, recipe, recipes
from metaphorum.studies.models import Study
from metaphorum.studies.starting import start_study
from metaphorum.studies.steps import parse_step
from metaphorum.ui.forms import errors_into
from metaphorum.ui.responses import page_of


class _StudyForm(forms.Form):
    recipe = forms.ChoiceField(
        label=_("Recipe"),
        required=False,
        choices=lambda: [("", "–"), *((name, name) for name in recipes())],
        help_text=_("A paper's study, at its own settings or at a size for a laptop."),
    )
    file = forms.FileField(label=_("Or a study file"), required=False)
    folder = forms.CharField(
        label=_("Data folder"),
        required=False,
        help_text=_(
            "A zip uploaded under Models → Files, such as data.zip, or a folder under "
            "METAPHORUM_MODELS_DIR."
        ),
    )

    def clean(self) -> dict[str, Any]:
        given = self.cleaned_data
        if not self.errors and bool(given["recipe"]) == bool(given["file"]):
            raise forms.ValidationError(_("Choose a recipe or a study file, but not both."))
        return given

    def text(self) -> str:
        if file := self.cleaned_data["file"]:
            return decode_study(file.read(LARGEST_FILE + 1))
        return recipe(self.cleaned_data["recipe"])


@project_view()
def index(request: ProjectRequest) -> HttpResponse:
    form = _StudyForm(request.POST, request.FILES) if request.method == "POST" else _StudyForm()
    if form.is_valid():
        with errors_into(form):
            data = form.cleaned_data["folder"]
            return redirect(
                start_study(project=request.project, text=form.text(), data=data, user=request.user)
            )
    studies = Study.objects.filter(project=request.project).select_related("job", "project")
    return render(request, "studies/list.html", {"form": form, "page": page_of(request, studies)})


@project_view()
def detail(request: ProjectRequest, study: str) -> HttpResponse:
    found = get_object_or_404(Study, project=request.project, name=study)
    rows = list(found.steps.select_related("job__project"))
    context = {
        "study": found,
        "steps": [(row, parse_step(row.settings).title) for row in rows],
        "finished": sum(row.is_finished for row in rows),
        "live": any(job and job.is_active for job in [found.job, *(row.job for row in rows)]),
    }
    return render(request, "studies/detail.html", context)


@project_view()
@require_POST
def run_again(request: ProjectRequest, study: str) -> HttpResponse:
    found = get_object_or_404(Study, project=request.project, name=study)
    start_study(
        project=request.project,
        text=found.text,
        data=found.data,
        user=request.user,
        operator=found.operator,
    )
    return redirect(found)


@project_view()
@require_POST
def stop(request: ProjectRequest, study: str) -> HttpResponse:
    found = get_object_or_404(Study, project=request.project, name=study)
    if found.job:
        cancel_job(job=found.job, user=request.user)
    return redirect(found)
