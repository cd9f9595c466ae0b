from typing import Any

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.imports.datasets import link_dataset
from annotation.rounds.api.base import RoundAPIView
from metaphorum.corpora.api.importing import import_view
from metaphorum.corpora.models import Dataset
from metaphorum.projects.names import find_named

_ROUND = "projects/<slug:project>/rounds/<slug:round>/"


class DatasetLinkSerializer(serializers.Serializer[Any]):
    dataset = serializers.CharField()
    summary = serializers.CharField(read_only=True)


class DatasetLink(RoundAPIView):
    @extend_schema(
        operation_id="rounds_link_dataset",
        description="Gives imported judgments the texts and scores of the dataset that was judged.",
        request=DatasetLinkSerializer,
        responses=DatasetLinkSerializer,
    )
    def post(self, request: Request, **_: Any) -> Response:
        name = self.validated(DatasetLinkSerializer)["dataset"]
        dataset = find_named(Dataset.objects.filter(project=self.project), name, "dataset")
        summary = link_dataset(round=self.round, dataset=dataset, user=self.user)
        return Response({"dataset": name, "summary": summary})


urlpatterns = [
    path(f"{_ROUND}dataset/", DatasetLink.as_view()),
    *(
        path(f"{_ROUND}import/{kind}/", import_view(kind, "round"))
        for kind in ("judgments", "verdicts")
    ),
]
