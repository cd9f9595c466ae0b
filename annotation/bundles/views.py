"""Publishing a round, and repeating somebody's published one."""

from typing import Any

from django import forms
from django.http import FileResponse, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.template.loader import render_to_string
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_safe

from annotation.bundles.downloads import part_file, request_account
from annotation.bundles.jobs import bundle_file, start_export, start_import
from annotation.bundles.models import StoredBundle
from annotation.reports.models import Repetition
from annotation.rounds.models import Round
from annotation.rounds.views.base import round_view
from metaphorum.jobs.models import Job
from metaphorum.projects.access import MANAGERS, STAFF, ProjectRequest, project_view
from metaphorum.ui.forms import errors_into


class RepeatForm(forms.Form):
    file = forms.FileField(label=_("Bundle"), widget=forms.FileInput(attrs={"accept": ".zip"}))
    name = forms.SlugField(label=_("Name of the new round and its dataset"), max_length=64)


@round_view(write=STAFF)
def publish(request: ProjectRequest, round: Round) -> HttpResponse:
    from annotation.bundles.writeup import document_of

    if request.method == "POST":
        comments = "comments" in request.POST
        return redirect(start_export(round=round, user=request.user, comments=comments))
    stored = StoredBundle.objects.filter(round=round).first()
    context: dict[str, Any] = {
        "round": round,
        "stored": stored,
        "is_current": stored and stored.is_current(),
    }
    if isinstance(account := request_account(round, request.user), Job):
        context["job"] = account
    else:
        context |= {
            "methods": document_of(account, "methods"),
            "datasheet": document_of(account, "datasheet"),
            "protocol_hash": account.protocol_hash,
        }
    return render(request, "bundles/publish.html", context)


@round_view()
@require_safe
def bundle(request: ProjectRequest, round: Round) -> FileResponse:
    return bundle_file(round, request.user)


@round_view()
@require_safe
def part(request: ProjectRequest, round: Round, part: str) -> HttpResponseBase:
    if isinstance(account := request_account(round, request.user), Job):
        return redirect(account)
    return part_file(round, account, part, request.GET.get("format", "md"))


@project_view(read=MANAGERS)
def repeat(request: ProjectRequest) -> HttpResponse:
    form = RepeatForm(*((request.POST, request.FILES) if request.method == "POST" else ()))
    if form.is_valid():
        with errors_into(form):
            job = start_import(project=request.project, user=request.user, **form.cleaned_data)
            return redirect(job)
    return render(request, "bundles/repeat.html", {"form": form})


def repetition_panel(request: ProjectRequest, round: Round) -> str:
    repetition = Repetition.objects.filter(round=round).first()
    return render_to_string("bundles/repeats.html", repetition.original) if repetition else ""
