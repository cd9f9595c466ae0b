"""The answers to a round's questionnaire."""

from typing import Any

from django.http import HttpResponseBase
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request

from annotation.rounds.api.base import RoundAPIView
from annotation.rounds.api.results import FILE
from annotation.rounds.exports import download_table
from annotation.rounds.questionnaire import questionnaire_table
from metaphorum.tables import WRITE_FORMATS


class RepliesQuery(serializers.Serializer[Any]):
    format = serializers.ChoiceField(WRITE_FORMATS, default="json")


class Replies(RoundAPIView):
    @extend_schema(operation_id="questionnaire_export", parameters=[RepliesQuery], responses=FILE)
    def get(self, request: Request, **_: Any) -> HttpResponseBase:
        format = self.validated(RepliesQuery, request.query_params.dict())["format"]
        table = questionnaire_table(self.round)
        return download_table(self.round, "questionnaire", table, format, self.user, bom=False)
