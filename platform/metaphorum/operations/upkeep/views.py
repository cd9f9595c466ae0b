"""The settings page of a project, dataset, system or round, and the list of what was deleted."""

from typing import Any, cast

from django import forms
from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_POST, require_safe

from annotation.rounds.models import Round
from annotation.rounds.views.base import round_view
from metaphorum.corpora.figures import systems_of
from metaphorum.corpora.models import Dataset, System
from metaphorum.errors import InputError
from metaphorum.operations.upkeep.deletion import (
    KEPT_FOR,
    LABELS,
    delete,
    deletions_for,
    losses_of,
    restore,
)
from metaphorum.operations.upkeep.names import rename, set_archived
from metaphorum.operations.upkeep.purge import request_purge
from metaphorum.operations.upkeep.subjects import Subject, kind_of, live_rounds, project_of
from metaphorum.projects.access import MANAGERS, ProjectRequest, administrator_view, project_view
from metaphorum.projects.models import Project, User
from metaphorum.ui.forms import errors_into
from metaphorum.ui.responses import page_of
from metaphorum.ui.stale_forms import require_as_seen


class RenameForm(forms.Form):
    name = forms.CharField(label=gettext_lazy("Name"), max_length=200)


class DeleteForm(forms.Form):
    confirm = forms.CharField(widget=forms.TextInput({"autocomplete": "off"}), required=False)

    def ask_for(self, name: str | None) -> None:
        if name is None:
            del self.fields["confirm"]
        else:
            self["confirm"].label = _("Type “%(name)s” to confirm") % {"name": name}


@project_view(read=MANAGERS)
def project_settings(request: ProjectRequest) -> HttpResponse:
    deletions = deletions_for(request.user).filter(project=request.project)
    return _settings(request, request.project, "ui/base.html", page=page_of(request, deletions))


@project_view(read=MANAGERS)
def dataset_settings(request: ProjectRequest, dataset: str) -> HttpResponse:
    found = get_object_or_404(Dataset.objects, project=request.project, name=dataset)
    return _settings(request, found, "ui/dataset.html", dataset=found, systems=systems_of(found))


@project_view(read=MANAGERS)
def system_settings(request: ProjectRequest, dataset: str, system: int) -> HttpResponse:
    of = get_object_or_404(Dataset.objects, project=request.project, name=dataset)
    found = get_object_or_404(System.objects, dataset=of, pk=system)
    return _settings(request, found, "ui/dataset.html", dataset=of)


@round_view(read=MANAGERS)
def round_settings(request: ProjectRequest, round: Round) -> HttpResponse:
    return _settings(request, round, "rounds/base.html", round=round)


def _settings(request: ProjectRequest, subject: Subject, base: str, **context: Any) -> HttpResponse:
    require_as_seen(request, subject.pk)  # Its name may have passed to another since.
    action, user = request.POST.get("do"), request.user
    renaming = RenameForm(request.POST if action == "rename" else None, initial=vars(subject))
    deleting = DeleteForm(request.POST if action == "delete" else None)
    if renaming.is_valid():
        with errors_into(renaming):
            rename(subject=subject, name=renaming.cleaned_data["name"], user=user)
            messages.success(request, _("It is now called “%(name)s”.") % {"name": subject.name})
            return redirect(_settings_url(subject))
    if deleting.is_valid():
        with errors_into(deleting):
            return _delete(request, subject, deleting.cleaned_data["confirm"])
    if action in ("archive", "unarchive"):
        try:
            set_archived(subject=subject, archived=action == "archive", user=user)
        except InputError as error:
            messages.error(request, str(error))
        return redirect(_settings_url(subject))
    losses, rounds = losses_of(subject, user), live_rounds(subject)
    deleting.ask_for(subject.name if losses.needs_name else None)
    context |= {
        "base": base,
        "subject": subject,
        "kind": kind_of(subject),
        "renaming": renaming,
        "deleting": deleting,
        "losses": losses,
        "counts": [(LABELS[name], count) for name, count in losses.counts.items()],
        "rounds": rounds,
        "is_running": any(round.status == Round.Status.OPEN for round in rounds),
        "ledgers": [round for round in rounds if round.ledger.exists()],
        "days": KEPT_FOR.days,
    }
    return render(request, "operations/settings.html", context)


def _delete(request: ProjectRequest, subject: Subject, confirm: str) -> HttpResponse:
    deletion = delete(subject=subject, confirm=confirm, user=request.user)
    about = {"name": deletion.name, "date": f"{deletion.purge_at:%Y-%m-%d}"}
    if isinstance(subject, Project):
        done = _("“%(name)s” is deleted. Until %(date)s you can restore it under “Deleted”.")
        following = reverse("projects:list")
    else:
        done = _(
            "“%(name)s” is deleted. Until %(date)s you can restore it in the project's settings."
        )
        following = request.project.get_absolute_url()
        if isinstance(subject, Dataset):
            following = reverse("corpora:list", args=[request.project.name])
        elif isinstance(subject, System):
            following = subject.dataset.get_absolute_url()
    messages.success(request, done % about)
    return redirect(following)


def _settings_url(subject: Subject) -> str:
    names: list[object] = [project_of(subject).name]
    if isinstance(subject, System):
        names += [subject.dataset.name, subject.pk]
    elif not isinstance(subject, Project):
        names.append(subject.name)
    return reverse(f"operations:{kind_of(subject)}-settings", args=names)


@login_required
@require_safe
def deleted(request: HttpRequest) -> HttpResponse:
    page = page_of(request, deletions_for(cast(User, request.user)))
    return render(request, "operations/deleted.html", {"page": page, "days": KEPT_FOR.days})


@login_required
@require_POST
def restore_deleted(request: HttpRequest, deletion: int) -> HttpResponse:
    user = cast(User, request.user)
    found = get_object_or_404(deletions_for(user), pk=deletion)
    try:
        subject = restore(deletion=found, name=request.POST.get("name", ""), user=user)
    except InputError as error:
        messages.error(request, str(error))
        return redirect("operations:deleted")
    messages.success(request, _("“%(name)s” is restored.") % {"name": subject.name})
    if not project_of(subject).memberships.filter(user=user, role__in=MANAGERS).exists():
        return redirect("operations:deleted")
    return redirect(subject.dataset if isinstance(subject, System) else subject)


@administrator_view
@require_POST
def purge_deleted(request: HttpRequest, deletion: int) -> HttpResponse:
    user = cast(User, request.user)
    request_purge(deletion=get_object_or_404(deletions_for(user), pk=deletion), user=user)
    messages.success(request, _("The scheduler starts the purge within a minute."))
    return redirect("operations:deleted")
