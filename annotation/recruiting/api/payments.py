"""Submissions, their review, and bonuses."""

from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.recruiting import bonuses, reviews
from annotation.recruiting.api.campaigns import CampaignView, ConfirmationSerializer, action
from annotation.recruiting.api.serializers import (
    BonusSerializer,
    PaySerializer,
    SubmissionSerializer,
    money,
)
from annotation.recruiting.fair_pay import quote_top_up, top_up
from annotation.recruiting.listings import listed_submissions
from annotation.recruiting.remote import Status


class SubmissionsQuery(serializers.Serializer[Any]):
    status = serializers.ChoiceField([status.value for status in Status], required=False)


class ApprovalSerializer(serializers.Serializer[Any]):
    submissions = serializers.ListField(
        source="ids", child=serializers.IntegerField(), max_length=1000
    )


class RejectionSerializer(ApprovalSerializer):
    reason = serializers.CharField(help_text="The worker reads it.")


class NewBonusSerializer(RejectionSerializer):
    amount = money(help_text="For each submission.")
    key = serializers.CharField(default="", help_text="A request that repeats its key pays once.")


class Submissions(CampaignView):
    @extend_schema(
        operation_id="submissions_list",
        parameters=[SubmissionsQuery],
        responses=SubmissionSerializer(many=True),
    )
    def get(self, request: Request, **_: Any) -> Response:
        query = self.validated(SubmissionsQuery, request.query_params.dict())
        found = listed_submissions(self.campaign, **query).reverse()
        return self.paged(found, SubmissionSerializer)


@action("submissions_approve", ApprovalSerializer)
class Approve(CampaignView):
    def post(self, request: Request, **_: Any) -> Response:
        return self.act(reviews.approve_submissions, ApprovalSerializer)


@action("submissions_reject", RejectionSerializer)
class Reject(CampaignView):
    def post(self, request: Request, **_: Any) -> Response:
        return self.act(reviews.reject_submissions, RejectionSerializer)


@action("submissions_ask_return", RejectionSerializer)
class AskReturn(CampaignView):
    def post(self, request: Request, **_: Any) -> Response:
        return self.act(reviews.ask_for_return, RejectionSerializer)


@action("bonuses_grant", NewBonusSerializer)
class Bonuses(CampaignView):
    @extend_schema(operation_id="bonuses_list", responses=BonusSerializer(many=True))
    def get(self, request: Request, **_: Any) -> Response:
        return self.paged(bonuses.bonuses_of(self.campaign), BonusSerializer)

    def post(self, request: Request, **_: Any) -> Response:
        return self.act(bonuses.grant_bonus, NewBonusSerializer)


@action("bonuses_resend")
class ResendBonus(CampaignView):
    def post(self, request: Request, bonus: int, **_: Any) -> Response:
        return self.act(bonuses.resend_bonus, bonus_id=bonus)


@action("bonuses_cancel")
class CancelBonus(CampaignView):
    def post(self, request: Request, bonus: int, **_: Any) -> Response:
        return self.act(bonuses.cancel_bonus, bonus_id=bonus)


class HourlyPay(CampaignView):
    @extend_schema(operation_id="pay_retrieve", responses=PaySerializer)
    def get(self, request: Request, **_: Any) -> Response:
        return Response(PaySerializer(quote_top_up(self.campaign)).data)


@action("pay_top_up", ConfirmationSerializer)
class TopUp(CampaignView):
    def post(self, request: Request, **_: Any) -> Response:
        return self.act(top_up, ConfirmationSerializer)
