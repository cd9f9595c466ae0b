"""What API views share: the caller, their role and how a refusal is sent."""

from collections.abc import Collection
from typing import Any, cast

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils.translation import gettext as _
from rest_framework.exceptions import PermissionDenied, ValidationError
from rest_framework.generics import GenericAPIView
from rest_framework.permissions import SAFE_METHODS
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import BaseSerializer
from rest_framework.views import exception_handler

from metaphorum.errors import InputError
from metaphorum.projects.access import MANAGERS, STAFF, membership_of
from metaphorum.projects.models import Membership, Project, Role, User
from metaphorum.ui import error_pages


def handle_exception(error: Exception, context: dict[str, Any]) -> Response | None:
    if isinstance(error, InputError):
        error = ValidationError({"detail": str(error)})
    return exception_handler(error, context)


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    if not request.path.startswith("/api/"):
        return error_pages.not_found(request, exception)
    detail = _("The API has no such route. /api/v1/schema/ lists them.")
    return JsonResponse({"detail": detail}, status=404)


class AccountAPIView(GenericAPIView[Any]):
    """For anyone with a token."""

    user: User

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        self.user = cast(User, request.user)

    def validated(self, serializer: type[BaseSerializer[Any]], data: Any = None) -> Any:
        """The request's body, or `data`, once the serializer has accepted it."""
        checked = serializer(data=self.request.data if data is None else data)
        checked.is_valid(raise_exception=True)
        return checked.validated_data

    def paged(self, rows: Any, serializer: type[BaseSerializer[Any]]) -> Response:
        return self.get_paginated_response(serializer(self.paginate_queryset(rows), many=True).data)


class AdministratorAPIView(AccountAPIView):
    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        if not self.user.is_superuser:
            raise PermissionDenied


class ProjectAPIView(AccountAPIView):
    read_roles: Collection[str] = STAFF
    write_roles: Collection[str] = MANAGERS
    project: Project
    membership: Membership
    role: Role

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        roles = self.read_roles if request.method in SAFE_METHODS else self.write_roles
        self.membership = membership_of(self.user, kwargs["project"], roles)
        self.project, self.role = self.membership.project, Role(self.membership.role)
