from django import forms
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from generation.runs.models import Resource
from generation.runs.resources import add_resource, delete_resource
from metaphorum.projects.access import ProjectRequest, project_view
from metaphorum.ui.forms import errors_into
from metaphorum.ui.responses import page_of


class _UploadForm(forms.Form):
    file = forms.FileField(
        label=_("File"), help_text=_("Up to 8 GB. Zip a folder, and jobs get it unpacked.")
    )


@project_view()
def index(request: ProjectRequest) -> HttpResponse:
    form = _UploadForm(request.POST, request.FILES) if request.method == "POST" else _UploadForm()
    if form.is_valid():
        with errors_into(form):
            add_resource(project=request.project, file=form.cleaned_data["file"], user=request.user)
            return redirect("runs:files", request.project.name)
    page = page_of(request, Resource.objects.filter(project=request.project))
    return render(request, "runs/files.html", {"form": form, "page": page})


@project_view()
@require_POST
def delete(request: ProjectRequest, resource: int) -> HttpResponse:
    found = get_object_or_404(Resource, project=request.project, pk=resource)
    delete_resource(resource=found, user=request.user)
    return redirect("runs:files", request.project.name)
