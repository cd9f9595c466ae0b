from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from metaphorum.projects.accounts import create_account, issue_sign_in_link, set_account_active
from metaphorum.projects.api.serializers import (
    AccountChangeSerializer,
    AccountSerializer,
    AuditEventSerializer,
    SignInLinkSerializer,
)
from metaphorum.projects.api_base import AccountAPIView, AdministratorAPIView
from metaphorum.projects.audit import events_of
from metaphorum.projects.models import User


class OwnAccount(AccountAPIView):
    @extend_schema(operation_id="account_retrieve", responses=AccountSerializer)
    def get(self, request: Request) -> Response:
        return Response(AccountSerializer(self.user).data)


class AccountList(AdministratorAPIView):
    @extend_schema(operation_id="site_accounts_list", responses=AccountSerializer(many=True))
    def get(self, request: Request) -> Response:
        return self.paged(User.objects.order_by("id"), AccountSerializer)

    @extend_schema(request=AccountSerializer, responses={201: AccountSerializer})
    def post(self, request: Request) -> Response:
        data = self.validated(AccountSerializer)
        account = create_account(
            username=data["username"], administrator=data["is_superuser"], by=self.user
        )
        return Response(AccountSerializer(account).data, status=201)


class AccountDetail(AdministratorAPIView):
    @extend_schema(request=AccountChangeSerializer, responses=AccountSerializer)
    def put(self, request: Request, account: int) -> Response:
        changed = get_object_or_404(User, pk=account)
        set_account_active(account=changed, by=self.user, **self.validated(AccountChangeSerializer))
        return Response(AccountSerializer(changed).data)


class AccountLink(AdministratorAPIView):
    @extend_schema(request=None, responses={201: SignInLinkSerializer})
    def post(self, request: Request, account: int) -> Response:
        link = issue_sign_in_link(user=get_object_or_404(User, pk=account), by=self.user)
        return Response({"link": link}, status=201)


class SiteAudit(AdministratorAPIView):
    @extend_schema(responses=AuditEventSerializer(many=True))
    def get(self, request: Request) -> Response:
        return self.paged(events_of(None), AuditEventSerializer)
