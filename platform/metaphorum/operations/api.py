from typing import Any

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from metaphorum.operations.backups.schedule import backup_events, request_backup
from metaphorum.operations.doctor import examine_site
from metaphorum.operations.erasure import annotator_called, erase_annotator
from metaphorum.operations.upkeep import api as upkeep
from metaphorum.projects.api.serializers import AuditEventSerializer
from metaphorum.projects.api_base import AdministratorAPIView, ProjectAPIView


class ErasureSerializer(serializers.Serializer[Any]):
    annotator = serializers.CharField(help_text="A pseudonym, marketplace ID or user name.")
    keep_text = serializers.BooleanField(default=False, write_only=True)
    identities = serializers.IntegerField(read_only=True)
    links = serializers.IntegerField(read_only=True)
    notes = serializers.IntegerField(read_only=True)
    text_answers = serializers.IntegerField(read_only=True)


class SiteFindingSerializer(serializers.Serializer[Any]):
    topic = serializers.CharField()
    level = serializers.CharField(help_text="ok, warning or problem")
    message = serializers.CharField()


class Erasures(ProjectAPIView):
    @extend_schema(request=ErasureSerializer, responses=ErasureSerializer)
    def post(self, request: Request, **_: Any) -> Response:
        data = self.validated(ErasureSerializer)
        annotator = annotator_called(self.project, data["annotator"])
        erasure = erase_annotator(annotator=annotator, keep_text=data["keep_text"], user=self.user)
        return Response(ErasureSerializer(erasure).data)


class Health(AdministratorAPIView):
    @extend_schema(responses=SiteFindingSerializer(many=True))
    def get(self, request: Request) -> Response:
        return self.paged(examine_site(), SiteFindingSerializer)


class Backups(AdministratorAPIView):
    @extend_schema(responses=AuditEventSerializer(many=True))
    def get(self, request: Request) -> Response:
        """Backups that were requested, were written or failed, newest first."""
        return self.paged(backup_events().select_related("user"), AuditEventSerializer)

    @extend_schema(request=None, responses={202: None})
    def post(self, request: Request) -> Response:
        """Have the scheduler take a backup now."""
        request_backup(user=self.user)
        return Response(status=202)


urlpatterns = [
    *upkeep.urlpatterns,
    path("projects/<slug:project>/erasures/", Erasures.as_view()),
    path("site/health/", Health.as_view()),
    path("site/backups/", Backups.as_view()),
]
