from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext_lazy as _

from annotation.imports.datasets import link_dataset
from annotation.rounds.models import Round
from annotation.rounds.views.base import round_view
from metaphorum.corpora.models import Dataset
from metaphorum.projects.access import MANAGERS, ProjectRequest
from metaphorum.ui.forms import errors_into


class DatasetForm(forms.Form):
    dataset = forms.ModelChoiceField(
        Dataset.objects.none(),
        to_field_name="name",
        label=_("Dataset"),
        help_text=_("Its keys, systems and texts must be those that were judged."),
    )


@round_view(read=MANAGERS)
def dataset(request: ProjectRequest, round: Round) -> HttpResponse:
    data = request.POST if request.method == "POST" else None
    form = DatasetForm(data, initial={"dataset": round.dataset})
    datasets = Dataset.objects.filter(project=request.project)
    form.fields["dataset"].queryset = datasets  # type: ignore[attr-defined]
    if form.is_valid():
        with errors_into(form):
            said = link_dataset(round=round, user=request.user, **form.cleaned_data)
            messages.success(request, said)
            return redirect(round)
    return render(request, "imports/dataset.html", {"round": round, "form": form})
