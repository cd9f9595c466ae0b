from django import forms
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext_lazy as _

from generation.runs.systems import expected_tokens, generation_jobs, start_generation
from generation.runs.views.choices import offered, selection
from metaphorum.corpora.models import Dataset
from metaphorum.projects.access import MANAGERS, ProjectRequest, project_view
from metaphorum.ui.forms import errors_into


class _SystemForm(forms.Form):
    system = forms.CharField(
        max_length=200,
        label=_("System name"),
        help_text=_("The outputs appear under this name in results. Annotators never see it."),
    )


@project_view(read=MANAGERS)
def generate(request: ProjectRequest, dataset: str) -> HttpResponse:
    found = get_object_or_404(Dataset.objects, project=request.project, name=dataset)
    chosen = selection(request)
    if chosen is None or not chosen.generator.generates:
        context = offered(request.project, must_write=True)
        context |= {"dataset": found, "jobs": generation_jobs(found)[:10]}
        return render(request, "runs/generate.html", context)
    form = _SystemForm(request.POST or None, initial={"system": chosen.checkpoint or ""})
    options = chosen.options_form(request)
    context = {"dataset": found, "chosen": chosen, "form": form, "options": options}
    if form.is_valid() and options.is_valid():
        with errors_into(form, options):
            if "estimate" in request.POST:
                context["expected"] = expected_tokens(
                    dataset=found, generator=chosen.generator.name, options=options.values()
                )
                return render(request, "runs/generate.html", context)
            job = start_generation(
                dataset=found,
                system=form.cleaned_data["system"],
                generator=chosen.generator.name,
                options=options.values(),
                user=request.user,
            )
            return redirect(job)
    return render(request, "runs/generate.html", context)
