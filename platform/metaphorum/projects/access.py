"""Who may see and change what. Pages and the API ask the same questions."""

from collections.abc import Callable, Collection, Mapping
from datetime import datetime
from functools import wraps
from typing import Any

from django.contrib.auth.decorators import login_required
from django.core.exceptions import PermissionDenied
from django.db.models import Q
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import get_object_or_404

from metaphorum.projects.models import AuditEvent, Membership, Project, Role, User
from metaphorum.ui.stale_forms import changed_meanwhile, drawn_at

MANAGERS = frozenset({Role.MANAGER})
STAFF = frozenset({Role.MANAGER, Role.RESEARCHER})
MEMBERS = frozenset(Role)
# Those who import judgments and run metrics: managers, and the researchers whom they allow.
_ALLOWED_RESEARCHER = "allowed researcher"
CONTRIBUTORS = frozenset({Role.MANAGER, _ALLOWED_RESEARCHER})

View = Callable[..., HttpResponseBase]


class ProjectRequest(HttpRequest):
    """A request that `project_view` has let in."""

    user: User
    project: Project
    membership: Membership
    role: Role
    contributes: bool


def is_among(membership: Membership, roles: Collection[str]) -> bool:
    is_allowed = membership.role == Role.RESEARCHER and membership.contributes
    return membership.role in roles or (is_allowed and _ALLOWED_RESEARCHER in roles)


def membership_of(user: User, project_name: str, roles: Collection[str]) -> Membership:
    """An outsider gets "not found", so that a project's name gives nothing away."""
    memberships = Membership.objects.filter(project__deleted_at=None).select_related("project")
    membership = get_object_or_404(memberships, user=user, project__name=project_name)
    if not is_among(membership, roles):
        raise PermissionDenied
    return membership


def project_view(
    read: Collection[str] = STAFF, write: Collection[str] = MANAGERS
) -> Callable[[View], View]:
    """Guard a page whose route has `<slug:project>`; the view finds it as `request.project`."""

    def decorate(view: View) -> View:
        @login_required
        @wraps(view)
        def guarded(request: Any, project: str, **arguments: Any) -> Any:
            roles = read if request.method in ("GET", "HEAD") else write
            membership = membership_of(request.user, project, roles)
            request.project, request.role = membership.project, Role(membership.role)
            request.membership, request.contributes = membership, is_among(membership, CONTRIBUTORS)
            if (since := drawn_at(request)) and _name_was_freed(request.project, arguments, since):
                raise changed_meanwhile()
            return view(request, **arguments)

        return guarded

    return decorate


def _name_was_freed(project: Project, address: Mapping[str, object], since: datetime) -> bool:
    """Another thing may have the name by now, and a form that was drawn before is not for that."""

    def freeing(kind: str, name: object) -> Q:
        return Q(action__in=[f"{kind}.renamed", f"{kind}.deleted"], details__name=name)

    events = Q(freeing("project", project.name), project=None)
    for kind, name in address.items():
        events |= Q(freeing(kind, name), project=project)
    return AuditEvent.objects.filter(events, created_at__gt=since).exists()


def administrator_view(view: View) -> View:
    """Guard a page about the site as a whole."""

    @login_required
    @wraps(view)
    def guarded(request: Any, **arguments: Any) -> Any:
        if not request.user.is_superuser:
            raise PermissionDenied
        return view(request, **arguments)

    return guarded
