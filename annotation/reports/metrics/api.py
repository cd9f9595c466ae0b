from typing import Any

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.rounds.models import rounds_of
from metaphorum.projects.api_base import ProjectAPIView


class InquirySerializer(serializers.Serializer[Any]):
    criterion = serializers.CharField(required=False, help_text="By default the first.")
    a = serializers.CharField(required=False, help_text="By default the strongest metric.")
    b = serializers.CharField(required=False, help_text="By default the strongest of the rest.")
    method = serializers.ChoiceField(["pearson", "spearman", "kendall"], required=False)
    combine = serializers.ListField(
        child=serializers.CharField(), required=False, help_text="By default every metric."
    )


class AnswerSerializer(serializers.Serializer[Any]):
    criterion = serializers.CharField()
    correlations = serializers.DictField(help_text="By metric, as in the report.")
    comparison = serializers.DictField(allow_null=True)
    scatter = serializers.ListField(child=serializers.DictField())
    combination = serializers.DictField()


class Correlations(ProjectAPIView):
    @extend_schema(
        summary="Correlate, compare and combine metrics for one criterion",
        parameters=[InquirySerializer],
        responses=AnswerSerializer,
    )
    def get(self, request: Request, **names: str) -> Response:
        from annotation.reports.loading import study_of_round
        from annotation.stats.correlation.inquiry import Inquiry

        round = get_object_or_404(rounds_of(self.project), name=names["round"])
        given = self.validated(InquirySerializer, request.query_params)
        return Response(Inquiry(study_of_round(round)).answer(**given))
