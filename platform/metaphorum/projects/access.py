"""Who may see and change what. Pages and the API ask the same questions."""

from collections.abc import Callable, Collection
from functools import wraps
from typing import Any

from django.contrib.auth.decorators import login_required
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import get_object_or_404

from metaphorum.projects.models import Membership, Project, Role, User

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
            return view(request, **arguments)

        return guarded

    return decorate


def administrator_view(view: View) -> View:
    """Guard a page about the site as a whole."""

    @login_required
    @wraps(view)
    def guarded(request: Any, **arguments: Any) -> Any:
        if not request.user.is_superuser:
            raise PermissionDenied
        return view(request, **arguments)

    return guarded
