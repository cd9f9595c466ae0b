from typing import Any

from django.http import FileResponse
from django.shortcuts import get_object_or_404
from django.urls import path
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from generation.generators import all_generators
from generation.runs import serializers as shapes
from generation.runs.checkpoints import delete_checkpoint, start_training
from generation.runs.models import Checkpoint, Resource
from generation.runs.resources import add_resource, delete_resource
from generation.runs.storage import zip_checkpoint
from generation.runs.systems import expected_tokens, start_generation
from generation.runs.trials import start_trial
from metaphorum.chat.serializers import ExpectedSerializer
from metaphorum.corpora.models import Dataset
from metaphorum.jobs.api import JobSerializer
from metaphorum.projects.api_base import ProjectAPIView
from metaphorum.ui.responses import download


class GeneratorList(APIView):
    @extend_schema(operation_id="generators_list", responses=shapes.GeneratorSerializer(many=True))
    def get(self, request: Request) -> Response:
        return Response([generator.describe() for generator in all_generators().values()])


class Generation(ProjectAPIView):
    @extend_schema(
        operation_id="datasets_generate",
        request=shapes.GenerationSerializer,
        responses={200: ExpectedSerializer, 202: JobSerializer},
    )
    def post(self, request: Request, dataset: str, **_: Any) -> Response:
        found = get_object_or_404(Dataset.objects, project=self.project, name=dataset)
        asked = self.validated(shapes.GenerationSerializer)
        if asked.pop("estimate"):
            del asked["system"]
            return Response(ExpectedSerializer(expected_tokens(dataset=found, **asked)).data)
        job = start_generation(dataset=found, user=self.user, **asked)
        return Response(JobSerializer(job).data, status=202)


class Trials(ProjectAPIView):
    @extend_schema(
        operation_id="trials_create", request=shapes.TrialSerializer, responses={202: JobSerializer}
    )
    def post(self, request: Request, **_: Any) -> Response:
        """Run a model on one text. The job's result holds the outputs and token weights."""
        asked = self.validated(shapes.TrialSerializer)
        job = start_trial(project=self.project, user=self.user, **asked)
        return Response(JobSerializer(job).data, status=202)


class CheckpointList(ProjectAPIView):
    @extend_schema(
        operation_id="checkpoints_list", responses=shapes.CheckpointSerializer(many=True)
    )
    def get(self, request: Request, **_: Any) -> Response:
        checkpoints = Checkpoint.objects.filter(project=self.project).select_related("job")
        return self.paged(checkpoints, shapes.CheckpointSerializer)

    @extend_schema(
        operation_id="checkpoints_train",
        request=shapes.TrainingSerializer,
        responses={202: shapes.CheckpointSerializer},
    )
    def post(self, request: Request, **_: Any) -> Response:
        """Start training. Follow the checkpoint's `job` until it is `ready`."""
        asked = self.validated(shapes.TrainingSerializer)
        checkpoint = start_training(project=self.project, user=self.user, **asked)
        return Response(shapes.CheckpointSerializer(checkpoint).data, status=202)


class _CheckpointView(ProjectAPIView):
    def checkpoint(self) -> Checkpoint:
        return get_object_or_404(Checkpoint, project=self.project, name=self.kwargs["checkpoint"])


class CheckpointDetail(_CheckpointView):
    @extend_schema(operation_id="checkpoints_retrieve", responses=shapes.CheckpointSerializer)
    def get(self, request: Request, **_: Any) -> Response:
        return Response(shapes.CheckpointSerializer(self.checkpoint()).data)

    @extend_schema(operation_id="checkpoints_delete", responses={204: None})
    def delete(self, request: Request, **_: Any) -> Response:
        delete_checkpoint(checkpoint=self.checkpoint(), user=self.user)
        return Response(status=204)


class CheckpointLosses(_CheckpointView):
    @extend_schema(
        operation_id="checkpoints_losses", responses=shapes.LossPointSerializer(many=True)
    )
    def get(self, request: Request, **_: Any) -> Response:
        return self.paged(self.checkpoint().loss_points.all(), shapes.LossPointSerializer)


class CheckpointDownload(ProjectAPIView):
    @extend_schema(
        operation_id="checkpoints_download",
        responses={(200, "application/zip"): OpenApiTypes.BINARY},
    )
    def get(self, request: Request, checkpoint: str, **_: Any) -> FileResponse:
        found = get_object_or_404(Checkpoint.objects.ready(self.project), name=checkpoint)
        return download(f"{found.name}.zip", lambda stream: zip_checkpoint(found, stream))


class ResourceList(ProjectAPIView):
    parser_classes = [MultiPartParser]

    @extend_schema(operation_id="files_list", responses=shapes.ResourceSerializer(many=True))
    def get(self, request: Request, **_: Any) -> Response:
        return self.paged(Resource.objects.filter(project=self.project), shapes.ResourceSerializer)

    @extend_schema(
        operation_id="files_upload",
        request=shapes.ResourceUploadSerializer,
        responses={201: shapes.ResourceSerializer},
    )
    def post(self, request: Request, **_: Any) -> Response:
        file = self.validated(shapes.ResourceUploadSerializer)["file"]
        resource = add_resource(project=self.project, file=file, user=self.user)
        return Response(shapes.ResourceSerializer(resource).data, status=201)


class ResourceDetail(ProjectAPIView):
    @extend_schema(operation_id="files_delete", responses={204: None})
    def delete(self, request: Request, resource: int, **_: Any) -> Response:
        found = get_object_or_404(Resource, project=self.project, pk=resource)
        delete_resource(resource=found, user=self.user)
        return Response(status=204)


_PROJECT = "projects/<slug:project>/"
_CHECKPOINT = f"{_PROJECT}checkpoints/<slug:checkpoint>/"

urlpatterns = [
    path("generators/", GeneratorList.as_view()),
    path(f"{_PROJECT}datasets/<slug:dataset>/generate/", Generation.as_view()),
    path(f"{_PROJECT}trials/", Trials.as_view()),
    path(f"{_PROJECT}checkpoints/", CheckpointList.as_view()),
    path(_CHECKPOINT, CheckpointDetail.as_view()),
    path(f"{_CHECKPOINT}losses/", CheckpointLosses.as_view()),
    path(f"{_CHECKPOINT}download/", CheckpointDownload.as_view()),
    path(f"{_PROJECT}files/", ResourceList.as_view()),
    path(f"{_PROJECT}files/<int:resource>/", ResourceDetail.as_view()),
]
