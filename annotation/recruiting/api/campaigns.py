"""Channels, budgets and campaigns."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

from django.http import HttpResponseBase
from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.recruiting import campaigns
from annotation.recruiting.api.serializers import (
    CampaignSerializer,
    ChannelSerializer,
    QuoteSerializer,
    SpendingSerializer,
    money,
)
from annotation.recruiting.downloads import ledger_file
from annotation.recruiting.ledger import set_budget, spending_of
from annotation.recruiting.listings import advice_on, campaigns_of, channel_entries
from annotation.recruiting.models import Campaign
from annotation.recruiting.sync import sync_soon
from annotation.rounds.api.base import RoundAPIView
from metaphorum.projects.access import MANAGERS
from metaphorum.projects.api_base import AccountAPIView
from metaphorum.tables import WRITE_FORMATS


class BudgetSerializer(serializers.Serializer[Any]):
    limit = money()
    currency = serializers.CharField(required=False, min_length=3, max_length=3)
    hourly_target = money(required=False)


class NewCampaignSerializer(serializers.Serializer[Any]):
    channel = serializers.CharField()
    purpose = serializers.CharField(default="rating", help_text="rating or screening")
    name = serializers.CharField(default="", allow_blank=True)
    settings = serializers.DictField(default=dict)


class ConfirmationSerializer(serializers.Serializer[Any]):
    total = money(source="confirmed_total", help_text="The quoted total that you agree to.")


class ExtensionSerializer(serializers.Serializer[Any]):
    places = serializers.IntegerField(required=False, min_value=1, help_text="The new total.")
    days = serializers.IntegerField(default=0, min_value=0)


class LedgerQuery(serializers.Serializer[Any]):
    format = serializers.ChoiceField(WRITE_FORMATS, default="json")


class ManagerView(RoundAPIView):
    read_roles = MANAGERS


class CampaignView(ManagerView):
    @cached_property
    def campaign(self) -> Campaign:
        return get_object_or_404(campaigns_of(self.round), name=self.kwargs["campaign"])

    def act(
        self,
        write: Callable[..., object],
        body: type[serializers.Serializer[Any]] = serializers.Serializer,
        **arguments: Any,
    ) -> Response:
        """Store the change, queue a sync that takes it to the marketplace, and answer."""
        write(campaign=self.campaign, user=self.user, **self.validated(body), **arguments)
        if write is not sync_soon:
            sync_soon(campaign=self.campaign, user=self.user)
        del self.campaign
        return Response(CampaignSerializer(self.campaign).data, status=202)


def action(name: str, request: type[serializers.Serializer[Any]] | None = None) -> Any:
    described = extend_schema(
        operation_id=name, request=request, responses={202: CampaignSerializer}
    )
    return extend_schema_view(post=described)


class Channels(AccountAPIView):
    @extend_schema(operation_id="channels_list", responses=ChannelSerializer(many=True))
    def get(self, request: Request) -> Response:
        return self.paged(list(channel_entries()), ChannelSerializer)


class Budget(ManagerView):
    @extend_schema(operation_id="budget_retrieve", responses=SpendingSerializer)
    def get(self, request: Request, **_: Any) -> Response:
        return Response(SpendingSerializer(spending_of(self.round)).data)

    @extend_schema(
        operation_id="budget_set", request=BudgetSerializer, responses=SpendingSerializer
    )
    def put(self, request: Request, **_: Any) -> Response:
        spending = set_budget(round=self.round, user=self.user, **self.validated(BudgetSerializer))
        return Response(SpendingSerializer(spending).data)


class Ledger(ManagerView):
    @extend_schema(
        operation_id="ledger_export",
        parameters=[LedgerQuery],
        responses={(200, "application/octet-stream"): OpenApiTypes.BINARY},
    )
    def get(self, request: Request, **_: Any) -> HttpResponseBase:
        format = self.validated(LedgerQuery, request.query_params.dict())["format"]
        return ledger_file(self.round, format)


class CampaignList(ManagerView):
    @extend_schema(operation_id="campaigns_list", responses=CampaignSerializer(many=True))
    def get(self, request: Request, **_: Any) -> Response:
        return self.paged(campaigns_of(self.round), CampaignSerializer)

    @extend_schema(
        operation_id="campaigns_create",
        request=NewCampaignSerializer,
        responses={201: CampaignSerializer},
    )
    def post(self, request: Request, **_: Any) -> Response:
        given = self.validated(NewCampaignSerializer)
        draft = campaigns.draft_campaign(round=self.round, user=self.user, **given)
        return Response(CampaignSerializer(campaigns_of(self.round).get(pk=draft.pk)).data, 201)


class CampaignDetail(CampaignView):
    @extend_schema(operation_id="campaigns_retrieve", responses=CampaignSerializer)
    def get(self, request: Request, **_: Any) -> Response:
        return Response(CampaignSerializer(self.campaign).data)

    @extend_schema(operation_id="campaigns_delete", responses={204: None})
    def delete(self, request: Request, **_: Any) -> Response:
        campaigns.delete_campaign(campaign=self.campaign, user=self.user)
        return Response(status=204)


class CampaignQuote(CampaignView):
    @extend_schema(operation_id="campaigns_quote", responses=QuoteSerializer)
    def get(self, request: Request, **_: Any) -> Response:
        quote = campaigns.quote_campaign(self.campaign)
        context = {"advice": advice_on(self.campaign, quote)}
        return Response(QuoteSerializer(quote, context=context).data)


@action("campaigns_publish", ConfirmationSerializer)
class Publish(CampaignView):
    def post(self, request: Request, **_: Any) -> Response:
        return self.act(campaigns.publish_campaign, ConfirmationSerializer)


@action("campaigns_pause")
class Pause(CampaignView):
    def post(self, request: Request, **_: Any) -> Response:
        return self.act(campaigns.pause_campaign)


@action("campaigns_resume")
class Resume(CampaignView):
    def post(self, request: Request, **_: Any) -> Response:
        return self.act(campaigns.resume_campaign)


@action("campaigns_stop")
class Stop(CampaignView):
    def post(self, request: Request, **_: Any) -> Response:
        return self.act(campaigns.stop_campaign)


@action("campaigns_extend", ExtensionSerializer)
class Extend(CampaignView):
    def post(self, request: Request, **_: Any) -> Response:
        return self.act(campaigns.extend_campaign, ExtensionSerializer)


@action("campaigns_sync")
class Sync(CampaignView):
    def post(self, request: Request, **_: Any) -> Response:
        return self.act(sync_soon)
