from typing import Any

from django.db import transaction
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework.exceptions import PermissionDenied
from rest_framework.request import Request
from rest_framework.response import Response

from metaphorum.projects import members
from metaphorum.projects.access import MANAGERS, MEMBERS
from metaphorum.projects.accounts import find_account
from metaphorum.projects.api.serializers import (
    AuditEventSerializer,
    ListedMemberSerializer,
    MemberRoleSerializer,
    MemberSerializer,
    NewMemberSerializer,
    ProjectSerializer,
    SignInLinkSerializer,
)
from metaphorum.projects.api_base import AccountAPIView, ProjectAPIView
from metaphorum.projects.audit import events_of
from metaphorum.projects.creation import create_project
from metaphorum.projects.models import Membership


class ProjectList(AccountAPIView):
    @extend_schema(responses=ProjectSerializer(many=True))
    def get(self, request: Request) -> Response:
        return self.paged(members.memberships_of(self.user), ProjectSerializer)

    @extend_schema(request=ProjectSerializer, responses={201: ProjectSerializer})
    def post(self, request: Request) -> Response:
        if not members.may_create_projects(self.user):
            raise PermissionDenied
        project = create_project(**self.validated(ProjectSerializer)["project"], user=self.user)
        return Response(ProjectSerializer(project.memberships.get()).data, status=201)


class ProjectDetail(ProjectAPIView):
    read_roles = MEMBERS

    @extend_schema(responses=ProjectSerializer)
    def get(self, request: Request, **_: Any) -> Response:
        return Response(ProjectSerializer(self.project.memberships.get(user=self.user)).data)


class ProjectAudit(ProjectAPIView):
    read_roles = MANAGERS

    @extend_schema(responses=AuditEventSerializer(many=True))
    def get(self, request: Request, **_: Any) -> Response:
        return self.paged(events_of(self.project), AuditEventSerializer)


class MemberList(ProjectAPIView):
    @extend_schema(responses=ListedMemberSerializer(many=True))
    def get(self, request: Request, **_: Any) -> Response:
        pseudonyms = members.pseudonyms_in(self.project) if self.role in MANAGERS else {}
        rows = list(members.members_of(self.project))
        for member in rows:
            vars(member)["pseudonym"] = pseudonyms.get(member.user_id)
        return self.paged(rows, ListedMemberSerializer)

    @extend_schema(request=NewMemberSerializer, responses={201: NewMemberSerializer})
    @transaction.atomic
    def post(self, request: Request, **_: Any) -> Response:
        data, link = self.validated(NewMemberSerializer), None
        name, role, project = data["user"]["username"], data["role"], self.project
        if data["existing"]:
            account = find_account(name)
            added = members.add_member(project=project, account=account, role=role, by=self.user)
        else:
            added, link = members.invite_member(
                project=project, username=name, role=role, by=self.user
            )
        if data.get("contributes"):
            members.change_role(membership=added, role=role, contributes=True, by=self.user)
        return Response({**MemberSerializer(added).data, "link": link}, status=201)


class _MemberView(ProjectAPIView):
    def member(self) -> Membership:
        return get_object_or_404(members.members_of(self.project), pk=self.kwargs["member"])


class MemberDetail(_MemberView):
    @extend_schema(request=MemberRoleSerializer, responses=MemberSerializer)
    def put(self, request: Request, **_: Any) -> Response:
        membership, given = self.member(), self.validated(MemberRoleSerializer)
        members.change_role(membership=membership, by=self.user, **given)
        return Response(MemberSerializer(membership).data)

    @extend_schema(responses={204: None})
    def delete(self, request: Request, **_: Any) -> Response:
        members.remove_member(membership=self.member(), by=self.user)
        return Response(status=204)


class MemberLink(_MemberView):
    @extend_schema(request=None, responses={201: SignInLinkSerializer})
    def post(self, request: Request, **_: Any) -> Response:
        link = members.renew_invitation(membership=self.member(), by=self.user)
        return Response({"link": link}, status=201)
