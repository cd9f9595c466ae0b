from collections.abc import Callable
from typing import Any, TypeVar

from django.shortcuts import get_object_or_404
from django.urls import path
from django.utils.translation import gettext as _
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from generation.mining import starting
from generation.mining.statistics import LARGEST_COUNTED_ON_REQUEST, corpus_statistics
from metaphorum.corpora.models import Dataset
from metaphorum.errors import InputError
from metaphorum.jobs.api import JobSerializer
from metaphorum.projects.api_base import ProjectAPIView

_Method = TypeVar("_Method", bound=Callable[..., Any])


class DerivedDatasetRequestSerializer(serializers.Serializer[Any]):
    name = serializers.CharField(help_text="The name of the new dataset.")
    options = serializers.DictField(default=dict)


class CorpusCategorySerializer(serializers.Serializer[Any]):
    category = serializers.CharField()
    books = serializers.IntegerField()
    sentences = serializers.IntegerField()
    tokens = serializers.IntegerField()


class CorpusStatisticsSerializer(serializers.Serializer[Any]):
    sentences = serializers.IntegerField()
    tokens = serializers.IntegerField()
    tokens_per_sentence = serializers.FloatField(allow_null=True)
    labels = serializers.DictField(child=serializers.IntegerField())
    categories = CorpusCategorySerializer(many=True)
    dropped = serializers.DictField(child=serializers.IntegerField())


def _starts_job(summary: str) -> Callable[[_Method], _Method]:
    request = DerivedDatasetRequestSerializer
    return extend_schema(summary=summary, request=request, responses={202: JobSerializer})


class _CorpusView(ProjectAPIView):
    def dataset(self) -> Dataset:
        return get_object_or_404(Dataset.objects, project=self.project, name=self.kwargs["dataset"])

    def start(self, function: Any, **subject: Any) -> Response:
        job = function(user=self.user, **subject, **self.validated(DerivedDatasetRequestSerializer))
        return Response(JobSerializer(job).data, status=202)


class Corpora(_CorpusView):
    @_starts_job("Build a corpus from uploaded books")
    def post(self, request: Request, **names: str) -> Response:
        return self.start(starting.start_building, project=self.project)


class CorpusStatistics(_CorpusView):
    @extend_schema(summary="Count sentences and tokens", responses=CorpusStatisticsSerializer)
    def get(self, request: Request, **names: str) -> Response:
        statistics = corpus_statistics(self.dataset(), LARGEST_COUNTED_ON_REQUEST)
        if statistics is None:
            raise InputError(
                _("The dataset is too large to count here. Run: metaphorum corpus stats")
            )
        return Response(CorpusStatisticsSerializer(statistics).data)


class Mining(_CorpusView):
    @_starts_job("Mine a dataset for likely metaphors")
    def post(self, request: Request, **names: str) -> Response:
        return self.start(starting.start_mining, dataset=self.dataset())


class Targets(_CorpusView):
    @_starts_job("Draw target words from a dataset")
    def post(self, request: Request, **names: str) -> Response:
        return self.start(starting.start_drawing, dataset=self.dataset())


_DATASET = "projects/<slug:project>/datasets/<slug:dataset>/corpus/"

urlpatterns = [
    path("projects/<slug:project>/corpora/", Corpora.as_view()),
    path(_DATASET, CorpusStatistics.as_view()),
    path(f"{_DATASET}mine/", Mining.as_view()),
    path(f"{_DATASET}targets/", Targets.as_view()),
]
