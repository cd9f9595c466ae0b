from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from metaphorum.errors import InputError
from metaphorum.projects import members
from metaphorum.projects.access import STAFF, ProjectRequest, project_view
from metaphorum.projects.accounts import LINK_DAYS, find_account
from metaphorum.projects.forms import MemberForm, RoleForm
from metaphorum.projects.models import Membership, Role
from metaphorum.ui.forms import errors_into
from metaphorum.ui.receipts import show_once, shown_once
from metaphorum.ui.stale_forms import require_as_seen


def _show_link(request: ProjectRequest, invited: Membership, link: str) -> HttpResponse:
    path = reverse("projects:members", args=[request.project.name])
    return show_once(request, path, secret=link, owner=invited.user.username)


def _member(request: ProjectRequest, member: int) -> Membership:
    return get_object_or_404(members.members_of(request.project), pk=member)


@project_view()
@never_cache
def member_list(request: ProjectRequest) -> HttpResponse:
    project, by = request.project, request.user
    form = MemberForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        name, role = form.cleaned_data["username"], form.cleaned_data["role"]
        with errors_into(form):
            if not form.cleaned_data["existing"]:
                invited = members.invite_member(project=project, username=name, role=role, by=by)
                return _show_link(request, *invited)
            members.add_member(project=project, account=find_account(name), role=role, by=by)
            messages.success(request, _("“%(name)s” is now a member.") % {"name": name})
            return redirect("projects:members", project.name)
    manages = request.role == Role.MANAGER
    pseudonyms = members.pseudonyms_in(project) if manages else {}
    rows = [
        (
            member,
            pseudonyms.get(member.user_id),
            manages and members.may_renew_invitation(member, by),
        )
        for member in members.members_of(project)
    ]
    context = {"rows": rows, "manages": manages, "roles": Role.choices, "form": form}
    shown = {"days": LINK_DAYS} | shown_once(request)
    return render(request, "projects/members.html", context | shown)


@project_view()
@require_POST
def change_role(request: ProjectRequest, member: int) -> HttpResponse:
    membership, form = _member(request, member), RoleForm(request.POST)
    if not form.is_valid():
        raise InputError(_("Choose one of the listed roles."))
    require_as_seen(request, membership.role)
    former, role = membership.role, form.cleaned_data["role"]
    members.change_role(membership=membership, role=role, by=request.user)
    messages.success(request, _("The role is changed."))
    if former in STAFF and role not in STAFF:
        said = _(
            "They could look up systems and answers, so their ratings will count as not blind."
        )
        messages.warning(request, said)
    elif role != former and membership.user_id in members.pseudonyms_in(request.project):
        said = _(
            "They can look up systems, so any blind rating of theirs ends. Their answers stay."
        )
        messages.info(request, said)
    return _return_to_list(request, membership)


@project_view()
@require_POST
def allow(request: ProjectRequest, member: int) -> HttpResponse:
    membership, allowed = _member(request, member), request.POST.get("allowed") == "yes"
    members.change_role(
        membership=membership, role=membership.role, contributes=allowed, by=request.user
    )
    return _return_to_list(request, membership)


@project_view()
@require_POST
def remove(request: ProjectRequest, member: int) -> HttpResponse:
    membership = _member(request, member)
    members.remove_member(membership=membership, by=request.user)
    messages.success(request, _("“%(name)s” is no longer a member.") % {"name": membership.user})
    return _return_to_list(request, membership)


@project_view()
@require_POST
def renew_invitation(request: ProjectRequest, member: int) -> HttpResponse:
    membership = _member(request, member)
    link = members.renew_invitation(membership=membership, by=request.user)
    return _show_link(request, membership, link)


def _return_to_list(request: ProjectRequest, changed: Membership) -> HttpResponse:
    if changed.user == request.user:  # They may have just shut themselves out of that page.
        return redirect("projects:list")
    return redirect("projects:members", request.project.name)
