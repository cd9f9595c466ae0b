"""Judgments, labels, overrides and flags."""

from typing import Any, get_args

from django.http import HttpResponseBase
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.rounds.api.base import RoundAPIView
from annotation.rounds.blinding import labelling_seat, tasks_ahead
from annotation.rounds.exports import (
    Table,
    best_worst_table,
    download_table,
    judgments_table,
    labels_table,
    preferences_table,
)
from annotation.rounds.labels import override_label
from annotation.rounds.models import Flag
from annotation.rounds.review import flags_of, resolve_flag
from annotation.rounds.training_sets import parse_selection, publish_training_set
from annotation.stats.vocabulary import Method
from metaphorum.errors import InputError
from metaphorum.tables import WRITE_FORMATS

FILE = {(200, "application/octet-stream"): OpenApiTypes.BINARY}
_COUNTS = {"type": "object", "additionalProperties": {"type": "integer"}}


class TableQuery(serializers.Serializer[Any]):
    format = serializers.ChoiceField(WRITE_FORMATS, default="json")
    behind_only = serializers.BooleanField(
        default=False, help_text="For a caller who labels: only the units that they have answered."
    )


class JudgmentsQuery(TableQuery):
    all = serializers.BooleanField(default=False, help_text="Also those that do not count.")


class LabelsQuery(TableQuery):
    method = serializers.ChoiceField(get_args(Method), required=False)
    question = serializers.CharField(default="")


class OverrideSerializer(serializers.Serializer[Any]):
    unit = serializers.CharField(source="unit_key")
    question = serializers.CharField()
    value = serializers.CharField(allow_null=True, help_text="Null removes the override.")
    reason = serializers.CharField(default="", allow_blank=True, max_length=2000)


class FlagSerializer(serializers.ModelSerializer[Flag]):
    unit = serializers.CharField(source="unit.key")
    item = serializers.CharField(source="unit.item_key")
    annotator = serializers.CharField(source="participant.annotator.pseudonym")

    class Meta:
        model = Flag
        fields = ("id", "unit", "item", "annotator", "note", "resolved", "created_at")


class TrainingSetSerializer(serializers.Serializer[Any]):
    name = serializers.CharField(max_length=59)
    selection = serializers.DictField(
        default=dict, help_text="The options of `metaphorum round dataset`, with underscores."
    )


class TableView(RoundAPIView):
    def send(self, subject: str, table: Table, query: dict[str, Any]) -> HttpResponseBase:
        if labelling_seat(self.round, self.user) and not query["behind_only"]:
            raise InputError(
                "You label in this round, so votes on the units ahead of you are withheld. "
                "Pass behind_only=true for the rest, or use a researcher's token."
            )
        return download_table(self.round, subject, table, query["format"], self.user, bom=False)


class Judgments(TableView):
    @extend_schema(operation_id="judgments_export", parameters=[JudgmentsQuery], responses=FILE)
    def get(self, request: Request, **_: Any) -> HttpResponseBase:
        query = self.validated(JudgmentsQuery, request.query_params.dict())
        table = judgments_table(self.round, everything=query["all"], viewer=self.user)
        return self.send("judgments", table, query)


class Preferences(TableView):
    @extend_schema(operation_id="preferences_export", parameters=[JudgmentsQuery], responses=FILE)
    def get(self, request: Request, **_: Any) -> HttpResponseBase:
        query = self.validated(JudgmentsQuery, request.query_params.dict())
        table = preferences_table(self.round, everything=query["all"], viewer=self.user)
        return self.send("preferences", table, query)


class BestWorst(TableView):
    @extend_schema(operation_id="best_worst_export", parameters=[JudgmentsQuery], responses=FILE)
    def get(self, request: Request, **_: Any) -> HttpResponseBase:
        query = self.validated(JudgmentsQuery, request.query_params.dict())
        table = best_worst_table(self.round, everything=query["all"], viewer=self.user)
        return self.send("best-worst", table, query)


class Labels(TableView):
    @extend_schema(operation_id="labels_export", parameters=[LabelsQuery], responses=FILE)
    def get(self, request: Request, **_: Any) -> HttpResponseBase:
        query = self.validated(LabelsQuery, request.query_params.dict())
        table = labels_table(
            self.round, method=query.get("method"), question=query["question"], viewer=self.user
        )
        return self.send("labels", table, query)


class Overrides(RoundAPIView):
    @extend_schema(
        operation_id="labels_override", request=OverrideSerializer, responses={204: None}
    )
    def post(self, request: Request, **_: Any) -> Response:
        override_label(round=self.round, user=self.user, **self.validated(OverrideSerializer))
        return Response(status=204)


class Flags(RoundAPIView):
    @extend_schema(operation_id="flags_list", responses=FlagSerializer(many=True))
    def get(self, request: Request, **_: Any) -> Response:
        ahead = tasks_ahead(self.round, self.user).values("unit_id")
        return self.paged(flags_of(self.round).exclude(unit__in=ahead), FlagSerializer)


class ResolveFlag(RoundAPIView):
    @extend_schema(operation_id="flags_resolve", request=None, responses={204: None})
    def post(self, request: Request, flag: int, **_: Any) -> Response:
        resolve_flag(round=self.round, flag_id=flag, user=self.user)
        return Response(status=204)


class TrainingSets(RoundAPIView):
    @extend_schema(
        operation_id="training_sets_create",
        request=TrainingSetSerializer,
        responses={201: {"type": "object", "additionalProperties": _COUNTS}},
    )
    def post(self, request: Request, **_: Any) -> Response:
        """Returns the number of items with each label, by dataset."""
        given = self.validated(TrainingSetSerializer)
        selection = parse_selection(given["selection"])
        datasets = publish_training_set(
            round=self.round, name=given["name"], selection=selection, user=self.user
        )
        return Response({dataset.name: dataset.summary for dataset in datasets}, status=201)
