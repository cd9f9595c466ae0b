from typing import Any

from django.shortcuts import get_object_or_404
from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from generation.metrics.catalogue import all_metrics, describe_metric
from generation.scoring.starting import start_scoring
from generation.scoring.stored import summarise
from metaphorum.corpora.models import Dataset, Score
from metaphorum.corpora.scores import metrics_in_use
from metaphorum.jobs.api import JobSerializer
from metaphorum.projects.access import CONTRIBUTORS
from metaphorum.projects.api_base import ProjectAPIView


class AvailableMetricSerializer(serializers.Serializer[Any]):
    name = serializers.CharField()
    description = serializers.CharField()
    level = serializers.CharField(help_text="output or system")
    against = serializers.CharField(allow_null=True, help_text="input, reference or null")
    direction = serializers.CharField(help_text="Which is good: higher, lower or neither.")
    family = serializers.CharField(help_text="The key under which its options are given.")
    options = serializers.DictField(help_text="The JSON Schema of each option.")


class ScoringRequestSerializer(serializers.Serializer[Any]):
    metrics = serializers.ListField(child=serializers.CharField(), max_length=200)
    options = serializers.DictField(child=serializers.DictField(), required=False)
    language = serializers.CharField(
        default="auto", max_length=35, help_text="auto, or a code such as de."
    )
    detokenise = serializers.BooleanField(default=False)


class SystemScoreSerializer(serializers.Serializer[Any]):
    system = serializers.CharField()
    value = serializers.FloatField(allow_null=True)
    outputs = serializers.IntegerField()
    scored = serializers.IntegerField(allow_null=True, help_text="Null for a corpus-level metric.")
    stale = serializers.BooleanField(help_text="It has gained outputs since, and has no value.")
    reasons = serializers.DictField(
        child=serializers.IntegerField(), help_text="How many scores are blank for each reason."
    )


class MetricSummarySerializer(serializers.Serializer[Any]):
    name = serializers.CharField()
    signature = serializers.CharField()
    higher_is_better = serializers.BooleanField(allow_null=True)
    outdated = serializers.BooleanField(help_text="The metric has been corrected since.")
    systems = SystemScoreSerializer(many=True)


class OutputScoreSerializer(serializers.Serializer[Any]):
    item = serializers.CharField(source="output.item.key")
    system = serializers.CharField(source="system.name")
    rank = serializers.IntegerField(source="output.rank")
    metric = serializers.CharField(source="metric.name")
    value = serializers.FloatField(allow_null=True)
    reason = serializers.CharField(allow_blank=True, help_text="Why the value is null.")


class OutputScoreFilter(serializers.Serializer[Any]):
    metric = serializers.CharField(required=False)
    system = serializers.CharField(required=False)


class AvailableMetrics(APIView):
    @extend_schema(summary="List the metrics", responses=AvailableMetricSerializer(many=True))
    def get(self, request: Request) -> Response:
        return Response([describe_metric(metric) for metric in all_metrics().values()])


class _DatasetView(ProjectAPIView):
    def dataset(self) -> Dataset:
        return get_object_or_404(Dataset.objects, project=self.project, name=self.kwargs["dataset"])


class DatasetMetrics(_DatasetView):
    write_roles = CONTRIBUTORS

    @extend_schema(summary="List scores by system", responses=MetricSummarySerializer(many=True))
    def get(self, request: Request, **names: str) -> Response:
        return Response(MetricSummarySerializer(summarise(self.dataset()), many=True).data)

    @extend_schema(
        summary="Score the outputs",
        request=ScoringRequestSerializer,
        responses={202: JobSerializer},
    )
    def post(self, request: Request, **names: str) -> Response:
        given = self.validated(ScoringRequestSerializer)
        job = start_scoring(dataset=self.dataset(), user=self.user, **given)
        return Response(JobSerializer(job).data, status=202)

    pagination_class = None


class OutputScores(_DatasetView):
    @extend_schema(
        summary="List scores by output",
        parameters=[OutputScoreFilter],
        responses=OutputScoreSerializer(many=True),
    )
    def get(self, request: Request, **names: str) -> Response:
        given = self.validated(OutputScoreFilter, request.query_params)
        scores = Score.objects.filter(
            metric__in=metrics_in_use(self.dataset()).values(),
            output__isnull=False,
            **{f"{field}__name": name for field, name in given.items()},
        )
        return self.paged(
            scores.select_related("metric", "system", "output__item"), OutputScoreSerializer
        )


_DATASET = "projects/<slug:project>/datasets/<slug:dataset>/"

urlpatterns = [
    path("metrics/", AvailableMetrics.as_view()),
    path(f"{_DATASET}metrics/", DatasetMetrics.as_view()),
    path(f"{_DATASET}scores/", OutputScores.as_view()),
]
