from typing import cast

from django.contrib.auth.decorators import login_required
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from metaphorum.projects.access import MANAGERS, ProjectRequest, project_view
from metaphorum.projects.audit import events_of, name_accounts
from metaphorum.projects.creation import create_project
from metaphorum.projects.forms import ProjectForm
from metaphorum.projects.members import may_create_projects, memberships_of
from metaphorum.projects.models import Project, User
from metaphorum.ui.forms import errors_into
from metaphorum.ui.responses import page_of


@login_required
def project_list(request: HttpRequest) -> HttpResponse:
    user = cast(User, request.user)
    may_create = may_create_projects(user)
    if request.method == "POST" and not may_create:
        raise PermissionDenied
    form = ProjectForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        with errors_into(form):
            return redirect(create_project(name=form.cleaned_data["name"], user=user))
    memberships = memberships_of(user)
    context = {
        "memberships": [each for each in memberships if not each.project.archived_at],
        "archived": [each.project for each in memberships if each.project.archived_at],
        "form": form if may_create else None,
    }
    return render(request, "projects/list.html", context)


@project_view(read=MANAGERS)
def audit_log(request: ProjectRequest) -> HttpResponse:
    return audit_page(request, request.project)


def audit_page(request: HttpRequest, project: Project | None) -> HttpResponse:
    page = page_of(request, events_of(project))
    return render(request, "projects/audit.html", {"page": page, "events": name_accounts(page)})
