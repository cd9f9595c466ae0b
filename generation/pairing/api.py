from typing import Any

from django.shortcuts import get_object_or_404
from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from generation.pairing.building import pair_summary, start_build
from generation.pairs.builders import BUILDERS
from metaphorum.corpora.models import Dataset
from metaphorum.jobs.api import JobSerializer
from metaphorum.projects.api_base import AccountAPIView, ProjectAPIView


class PairBuilderSerializer(serializers.Serializer[Any]):
    name = serializers.CharField()
    options = serializers.DictField(help_text="The JSON Schema of the builder's options.")


class PairBuildSerializer(serializers.Serializer[Any]):
    builder = serializers.ChoiceField(list(BUILDERS.all()))
    dataset = serializers.CharField(help_text="The name under which the pairs are stored.")
    append = serializers.BooleanField(default=False, help_text="Add to a dataset that exists.")
    options = serializers.DictField()


class PairSummarySerializer(serializers.Serializer[Any]):
    pairs = serializers.IntegerField()
    distinct_sentences = serializers.IntegerField()
    mappings = serializers.IntegerField()
    domains = serializers.IntegerField()
    mean_words = serializers.FloatField()


class PairBuilders(AccountAPIView):
    pagination_class = None

    @extend_schema(summary="List the pair builders", responses=PairBuilderSerializer(many=True))
    def get(self, request: Request) -> Response:
        kinds = BUILDERS.all().items()
        return Response([{"name": n, "options": k.options.model_json_schema()} for n, k in kinds])


class PairBuilds(ProjectAPIView):
    @extend_schema(
        summary="Build pairs", request=PairBuildSerializer, responses={202: JobSerializer}
    )
    def post(self, request: Request, **names: str) -> Response:
        wanted = self.validated(PairBuildSerializer)
        job = start_build(project=self.project, user=self.user, **wanted)
        return Response(JobSerializer(job).data, status=202)


class PairSummary(ProjectAPIView):
    @extend_schema(summary="Summarise a dataset of pairs", responses=PairSummarySerializer)
    def get(self, request: Request, **names: str) -> Response:
        dataset = get_object_or_404(Dataset.objects, project=self.project, name=names["dataset"])
        return Response(pair_summary(dataset))


urlpatterns = [
    path("pair-builders/", PairBuilders.as_view()),
    path("projects/<slug:project>/pair-builds/", PairBuilds.as_view()),
    path("projects/<slug:project>/datasets/<slug:dataset>/pair-summary/", PairSummary.as_view()),
]
