"""Spans: their export, settling them and pre-filling them."""

import json
from dataclasses import asdict
from io import BytesIO
from typing import Any

from django.http import HttpResponseBase
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.rounds.api.base import RoundAPIView
from annotation.rounds.api.results import FILE, TableQuery, TableView
from annotation.rounds.prefills import clear_prefills, prefill_from_table, prefill_sources
from annotation.rounds.spans import prefill_records, settle_spans, spans_table
from metaphorum.tables import ReadOptions, open_table


class SpansQuery(TableQuery):
    settled = serializers.BooleanField(
        default=False, help_text="One set for each text: a manager's, or else the majority's."
    )


class _OfQuestion(serializers.Serializer[Any]):
    question = serializers.CharField(default="", help_text="Where the round has several.")


class SettlingSerializer(_OfQuestion):
    unit = serializers.CharField(source="unit_key")
    spans = serializers.ListField(allow_null=True, help_text="Null leaves it to the majority.")
    reason = serializers.CharField(default="", allow_blank=True, max_length=2000)


class PrefillingSerializer(_OfQuestion):
    rows = serializers.ListField(child=serializers.DictField(), help_text="A table of spans.")
    source = serializers.CharField(  # type: ignore[assignment]
        max_length=200, help_text="Their origin, for the report."
    )


class PrefilledSerializer(serializers.Serializer[Any]):
    texts = serializers.IntegerField()
    of_texts = serializers.IntegerField()
    spans = serializers.IntegerField()
    summary = serializers.CharField()


class PrefillSourceSerializer(serializers.Serializer[Any]):
    question = serializers.CharField()
    source = serializers.CharField()  # type: ignore[assignment]
    texts = serializers.IntegerField()


class PrefillRecordSerializer(serializers.Serializer[Any]):
    sources = serializers.ListField(child=serializers.CharField())
    texts = serializers.IntegerField(help_text="Those that the sources covered.")
    answers = serializers.IntegerField(help_text="On these texts.")
    untouched = serializers.IntegerField(help_text="Answers that are what was pre-filled.")
    kept = serializers.IntegerField(help_text="Spans, as are the next three.")
    changed = serializers.IntegerField()
    removed = serializers.IntegerField()
    added = serializers.IntegerField()


class PrefillsSerializer(serializers.Serializer[Any]):
    sources = PrefillSourceSerializer(many=True)
    questions = serializers.DictField(child=PrefillRecordSerializer(), help_text="By name.")


class SpanList(TableView):
    @extend_schema(operation_id="spans_export", parameters=[SpansQuery], responses=FILE)
    def get(self, request: Request, **_: Any) -> HttpResponseBase:
        query = self.validated(SpansQuery, request.query_params.dict())
        table = spans_table(self.round, settled=query["settled"], viewer=self.user)
        return self.send("spans", table, query)


class Settling(RoundAPIView):
    @extend_schema(operation_id="spans_settle", request=SettlingSerializer, responses={204: None})
    def post(self, request: Request, **_: Any) -> Response:
        settle_spans(round=self.round, user=self.user, **self.validated(SettlingSerializer))
        return Response(status=204)


class Prefills(RoundAPIView):
    @extend_schema(operation_id="prefills_retrieve", responses=PrefillsSerializer)
    def get(self, request: Request, **_: Any) -> Response:
        """Where pre-filled spans came from, and by question what annotators made of them."""
        records = {name: asdict(record) for name, record in prefill_records(self.round).items()}
        return Response({"sources": prefill_sources(self.round), "questions": records})

    @extend_schema(
        operation_id="prefills_create", request=PrefillingSerializer, responses=PrefilledSerializer
    )
    def post(self, request: Request, **_: Any) -> Response:
        given = self.validated(PrefillingSerializer)
        rows = BytesIO(json.dumps(given["rows"]).encode())
        table = open_table(rows, ReadOptions(format="json"), name=given["source"])
        made = prefill_from_table(
            round=self.round, table=table, question=given["question"], user=self.user
        )
        return Response(PrefilledSerializer(made).data)

    @extend_schema(operation_id="prefills_destroy", parameters=[_OfQuestion], responses={204: None})
    def delete(self, request: Request, **_: Any) -> Response:
        given = self.validated(_OfQuestion, request.query_params.dict())
        clear_prefills(round=self.round, user=self.user, **given)
        return Response(status=204)
