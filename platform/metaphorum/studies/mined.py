"""Sending mined sentences to a labelling round, which closes the loop from model to labels."""

from typing import Any

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import path
from django.views.decorators.http import require_POST
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.rounds.drafting import create_round
from annotation.rounds.models import Round
from metaphorum.corpora.models import Dataset
from metaphorum.projects.access import ProjectRequest, project_view
from metaphorum.projects.api_base import ProjectAPIView
from metaphorum.projects.models import User


def send_to_labelling(
    *, dataset: Dataset, name: str | None = None, user: User | None = None
) -> Round:
    """A draft under CMC's protocol. Launching stays a step of its own, since it can cost money."""
    return create_round(
        project=dataset.project,
        name=name or dataset.name,
        dataset=dataset.name,
        settings={"preset": "cmc-labelling"},
        user=user,
    )


@require_POST
@project_view()
def label_mined(request: ProjectRequest, dataset: str) -> HttpResponse:
    found = get_object_or_404(Dataset.objects, project=request.project, name=dataset)
    return redirect(send_to_labelling(dataset=found, user=request.user))


class LabellingRoundSerializer(serializers.Serializer[Any]):
    name = serializers.CharField(required=False, help_text="By default the dataset's name.")


class LabellingRound(ProjectAPIView):
    @extend_schema(
        summary="Send mined sentences to a new labelling round",
        request=LabellingRoundSerializer,
        responses={201: LabellingRoundSerializer},
    )
    def post(self, request: Request, dataset: str, **names: str) -> Response:
        found = get_object_or_404(Dataset.objects, project=self.project, name=dataset)
        given = self.validated(LabellingRoundSerializer)
        round = send_to_labelling(dataset=found, user=self.user, **given)
        return Response({"name": round.name}, status=201)


_PATH = "<slug:project>/datasets/<slug:dataset>/corpus/label/"

PAGE_ROUTES = [path(f"p/{_PATH}", label_mined, name="label-mined")]
API_ROUTES = [path(f"projects/{_PATH}", LabellingRound.as_view())]
