"""Bundles, methods paragraphs and datasheets."""

from typing import Any

from django.http import HttpResponseBase
from django.urls import path
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.bundles.downloads import part_file, request_account
from annotation.bundles.jobs import bundle_file, start_export, start_import
from annotation.rounds.api.base import RoundAPIView
from metaphorum.jobs.api import JobSerializer
from metaphorum.jobs.models import Job
from metaphorum.projects.access import STAFF
from metaphorum.projects.api_base import ProjectAPIView

_FILE = {(200, "application/octet-stream"): OpenApiTypes.BINARY}


class WriteUpQuery(serializers.Serializer[Any]):
    part = serializers.ChoiceField(["methods", "datasheet"], default="methods")
    format = serializers.ChoiceField(["md", "latex", "html"], default="md")


class BundleSerializer(serializers.Serializer[Any]):
    comments = serializers.BooleanField(
        default=False, help_text="Keep free-text answers and the reasons that managers gave."
    )


class RepetitionSerializer(serializers.Serializer[Any]):
    file = serializers.FileField(help_text="A bundle.")
    name = serializers.CharField(max_length=64, help_text="Of the new round and its dataset.")


class RoundBundle(RoundAPIView):
    write_roles = STAFF

    @extend_schema(operation_id="bundles_download", responses=_FILE)
    def get(self, request: Request, **_: Any) -> HttpResponseBase:
        """The bundle that was made last. `Bundle-Is-Current: false` if the round changed since."""
        return bundle_file(self.round, self.user)

    @extend_schema(
        operation_id="bundles_create", request=BundleSerializer, responses={202: JobSerializer}
    )
    def post(self, request: Request, **_: Any) -> Response:
        given = self.validated(BundleSerializer)
        return _accepted(start_export(round=self.round, user=self.user, **given))


class WriteUp(RoundAPIView):
    @extend_schema(
        operation_id="write_up_export",
        parameters=[WriteUpQuery],
        responses={**_FILE, 202: JobSerializer},
    )
    def get(self, request: Request, **_: Any) -> HttpResponseBase:
        """For a large round, ask again once the job has computed its report."""
        query = self.validated(WriteUpQuery, request.query_params.dict())
        if isinstance(account := request_account(self.round, self.user), Job):
            return _accepted(account)
        return part_file(self.round, account, **query)


class Repetitions(ProjectAPIView):
    parser_classes = [MultiPartParser]

    @extend_schema(
        operation_id="bundles_import", request=RepetitionSerializer, responses={202: JobSerializer}
    )
    def post(self, request: Request, **_: Any) -> Response:
        """Verify a bundle, and make a draft round that repeats its study."""
        given = self.validated(RepetitionSerializer)
        return _accepted(start_import(project=self.project, user=self.user, **given))


def _accepted(job: Job) -> Response:
    return Response(JobSerializer(job).data, status=202)


urlpatterns = [
    path("projects/<slug:project>/rounds/<slug:round>/bundle/", RoundBundle.as_view()),
    path("projects/<slug:project>/rounds/<slug:round>/write-up/", WriteUp.as_view()),
    path("projects/<slug:project>/repetitions/", Repetitions.as_view()),
]
