from typing import cast

from django import forms
from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from metaphorum.operations.backups.schedule import backup_events, request_backup
from metaphorum.operations.doctor import examine_site
from metaphorum.operations.erasure import annotator_called, erase_annotator
from metaphorum.projects.access import MANAGERS, ProjectRequest, administrator_view, project_view
from metaphorum.projects.models import User
from metaphorum.ui.forms import errors_into


class ErasureForm(forms.Form):
    annotator = forms.CharField(
        label=_("Annotator"), help_text=_("Their pseudonym, marketplace ID or user name.")
    )
    keep_text = forms.BooleanField(label=_("Keep their answers to text questions"), required=False)
    confirmed = forms.BooleanField(label=_("I understand that this cannot be undone"))


@project_view(read=MANAGERS)
def erase(request: ProjectRequest) -> HttpResponse:
    form = ErasureForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        with errors_into(form):
            annotator = annotator_called(request.project, form.cleaned_data["annotator"])
            keep_text = form.cleaned_data["keep_text"]
            erase_annotator(annotator=annotator, keep_text=keep_text, user=request.user)
            done = _("The personal data of %(name)s is erased.") % {"name": annotator}
            messages.success(request, done)
            return redirect("operations:erase", request.project.name)
    return render(request, "operations/erase.html", {"form": form})


@administrator_view
def health(request: HttpRequest) -> HttpResponse:
    context = {
        "findings": examine_site(),
        "backups": backup_events()[:10],
        "folder": settings.BACKUP_DIR,
    }
    return render(request, "operations/health.html", context)


@administrator_view
@require_POST
def back_up(request: HttpRequest) -> HttpResponse:
    request_backup(user=cast(User, request.user))
    messages.success(request, _("The scheduler starts the backup within a minute."))
    return redirect("operations:health")
