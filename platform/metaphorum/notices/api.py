from typing import Any

from django.shortcuts import get_object_or_404
from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from metaphorum.notices import content, recipients
from metaphorum.notices.events import notices_of, queue_test
from metaphorum.notices.models import Delivery, Notice
from metaphorum.projects.access import MANAGERS
from metaphorum.projects.api_base import AdministratorAPIView, ProjectAPIView
from metaphorum.projects.models import User


class DeliverySerializer(serializers.Serializer[Delivery]):
    user = serializers.CharField(
        source="user.username", allow_null=True, help_text="Null for the webhook."
    )
    state = serializers.CharField(help_text=", ".join(Delivery.State.values))
    attempts = serializers.IntegerField()
    error = serializers.CharField(allow_blank=True)


class NoticeSerializer(serializers.Serializer[Notice]):
    id = serializers.IntegerField()
    kind = serializers.CharField(help_text=", ".join(Notice.Kind.values))
    created_at = serializers.DateTimeField()
    round = serializers.CharField(source="round.name", allow_null=True)
    job = serializers.IntegerField(source="job_id", allow_null=True)
    text = serializers.SerializerMethodField()
    facts = serializers.DictField()
    deliveries = DeliverySerializer(many=True)

    def get_text(self, notice: Notice) -> str:
        return content.explanation(notice)


class SubscriptionSerializer(serializers.Serializer[Any]):
    events = serializers.ListField(
        child=serializers.CharField(), help_text=f"Any of {', '.join(Notice.EVENTS)}."
    )


class AddressSerializer(serializers.Serializer[Any]):
    address = serializers.CharField(allow_blank=True, help_text="Blank for none.")


class NoticeList(ProjectAPIView):
    read_roles = MANAGERS

    @extend_schema(operation_id="notices_list", responses=NoticeSerializer(many=True))
    def get(self, request: Request, **_: Any) -> Response:
        return self.paged(notices_of(self.project), NoticeSerializer)


class OwnSubscription(ProjectAPIView):
    read_roles = MANAGERS

    @extend_schema(operation_id="subscription_retrieve", responses=SubscriptionSerializer)
    def get(self, request: Request, **_: Any) -> Response:
        return Response({"events": recipients.events_for(self.membership)})

    @extend_schema(
        operation_id="subscription_update",
        summary="Choose the notices that you get",
        request=SubscriptionSerializer,
        responses=SubscriptionSerializer,
    )
    def put(self, request: Request, **_: Any) -> Response:
        given = self.validated(SubscriptionSerializer)
        recipients.choose_events(membership=self.membership, **given)
        return self.get(request)


class TrialNotice(ProjectAPIView):
    @extend_schema(
        operation_id="notices_test",
        summary="Have a test notice sent to you and to the webhook",
        request=None,
        responses={202: NoticeSerializer},
    )
    def post(self, request: Request, **_: Any) -> Response:
        notice = queue_test(project=self.project, user=self.user)
        return Response(NoticeSerializer(notice).data, status=202)


class AccountAddress(AdministratorAPIView):
    @extend_schema(operation_id="address_retrieve", responses=AddressSerializer)
    def get(self, request: Request, account: int) -> Response:
        return Response({"address": get_object_or_404(User, pk=account).email})

    @extend_schema(
        operation_id="address_update",
        summary="Set the e-mail address that an account's notices go to",
        request=AddressSerializer,
        responses=AddressSerializer,
    )
    def put(self, request: Request, account: int) -> Response:
        found = get_object_or_404(User, pk=account)
        recipients.set_address(account=found, by=self.user, **self.validated(AddressSerializer))
        return self.get(request, account)


urlpatterns = [
    path("projects/<slug:project>/notices/", NoticeList.as_view()),
    path("projects/<slug:project>/notices/subscription/", OwnSubscription.as_view()),
    path("projects/<slug:project>/notices/test/", TrialNotice.as_view()),
    path("site/accounts/<int:account>/address/", AccountAddress.as_view()),
]
