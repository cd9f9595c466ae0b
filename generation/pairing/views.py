from django import forms
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext_lazy as _

from generation.pairing.building import pair_summary, start_build
from generation.pairs.builders import BUILDERS
from generation.runs.option_forms import OptionsForm
from metaphorum.corpora.models import Dataset
from metaphorum.errors import InputError
from metaphorum.projects.access import MANAGERS, STAFF, ProjectRequest, project_view
from metaphorum.ui.forms import errors_into


class DestinationForm(forms.Form):
    dataset = forms.CharField(
        label=_("Dataset"), max_length=64, help_text=_("The name under which the pairs are stored.")
    )
    append = forms.BooleanField(label=_("Append to the dataset if it exists"), required=False)


@project_view(read=MANAGERS, write=MANAGERS)
def build(request: ProjectRequest, builder: str) -> HttpResponse:
    if builder not in BUILDERS.all():
        raise Http404
    data = request.POST if request.method == "POST" else None
    form = DestinationForm(data, initial={"dataset": f"{builder}-pairs"})
    options = OptionsForm(BUILDERS.get(builder).options, request.project, data)
    if form.is_valid() and options.is_valid():
        with errors_into(form, options):
            job = start_build(
                project=request.project,
                builder=builder,
                options=options.values(),
                user=request.user,
                **form.cleaned_data,
            )
            return redirect(job)
    context = {"builder": builder, "form": form, "options": options}
    return render(request, "pairing/build.html", context)


@project_view(read=STAFF, write=MANAGERS)
def summary(request: ProjectRequest, dataset: str) -> HttpResponse:
    found = get_object_or_404(Dataset.objects, project=request.project, name=dataset)
    context = {"dataset": found, "manages": request.role in MANAGERS}
    try:
        context["summary"] = pair_summary(found)
    except InputError as error:
        context["reason"] = str(error)
    return render(request, "pairing/summary.html", context)
