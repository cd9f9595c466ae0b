"""The same under /api/v1/. A thing's own route is here too, because it can be deleted there."""

from typing import Any

from django.shortcuts import get_object_or_404
from django.urls import URLPattern, path
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.rounds.api.rounds import RoundDetail
from annotation.rounds.models import rounds_of
from metaphorum.corpora.api.datasets import DatasetDetail
from metaphorum.corpora.models import Dataset, System
from metaphorum.operations.models import Deletion
from metaphorum.operations.upkeep import deletion as deleting
from metaphorum.operations.upkeep.names import rename, set_archived
from metaphorum.operations.upkeep.purge import request_purge
from metaphorum.operations.upkeep.subjects import Subject
from metaphorum.projects.access import MANAGERS
from metaphorum.projects.api.projects import ProjectDetail
from metaphorum.projects.api_base import AccountAPIView, AdministratorAPIView, ProjectAPIView


class NameSerializer(serializers.Serializer[Any]):
    name = serializers.CharField(max_length=200)


class RestoreSerializer(serializers.Serializer[Any]):
    name = serializers.CharField(required=False, help_text="If its own name has been taken.")


class ConfirmationSerializer(serializers.Serializer[Any]):
    confirm = serializers.CharField(required=False, help_text="Its name, if answers would be lost.")


class LossesSerializer(serializers.Serializer[Any]):
    counts = serializers.DictField(
        child=serializers.IntegerField(), help_text=", ".join(deleting.LABELS)
    )
    needs_name = serializers.BooleanField(help_text="Whether deleting it needs `confirm`.")
    refusal = serializers.CharField(help_text="Why it cannot be deleted now, or empty.")


class DeletionSerializer(serializers.ModelSerializer[Deletion]):
    kind = serializers.CharField(help_text=", ".join(Deletion.Kind.values))
    project = serializers.CharField(source="project_name")
    user = serializers.CharField(source="user.username", allow_null=True)

    class Meta:
        model = Deletion
        fields = ("id", "kind", "project", "name", "user", "deleted_at", "purge_at", "purging")


class _SubjectView(ProjectAPIView):
    def subject(self) -> Subject:
        names = self.kwargs
        if "round" in names:
            return get_object_or_404(rounds_of(self.project), name=names["round"])
        if "dataset" not in names:
            return self.project
        dataset = get_object_or_404(Dataset.objects, project=self.project, name=names["dataset"])
        if "system" in names:
            return get_object_or_404(System.objects, dataset=dataset, pk=names["system"])
        return dataset


class _Delete(_SubjectView):
    @extend_schema(parameters=[ConfirmationSerializer], responses={204: None})
    def delete(self, request: Request, **_: Any) -> Response:
        """It can be restored for 30 days, under deletions/."""
        given = self.validated(ConfirmationSerializer, request.query_params)
        deleting.delete(subject=self.subject(), user=self.user, **given)
        return Response(status=204)


class _Project(_Delete, ProjectDetail):
    pass


class _Dataset(_Delete, DatasetDetail):
    pass


@extend_schema_view(delete=extend_schema(operation_id="rounds_delete"))
class _Round(_Delete, RoundDetail):
    pass


class Rename(_SubjectView):
    @extend_schema(request=NameSerializer, responses=NameSerializer)
    def post(self, request: Request, **_: Any) -> Response:
        subject = self.subject()
        rename(subject=subject, user=self.user, **self.validated(NameSerializer))
        return Response(NameSerializer(subject).data)


class Archive(_SubjectView):
    @extend_schema(request=None, responses={204: None})
    def post(self, request: Request, **_: Any) -> Response:
        set_archived(subject=self.subject(), archived=True, user=self.user)
        return Response(status=204)

    @extend_schema(responses={204: None})
    def delete(self, request: Request, **_: Any) -> Response:
        """Take it out of the archive."""
        set_archived(subject=self.subject(), archived=False, user=self.user)
        return Response(status=204)


class Losses(_SubjectView):
    read_roles = MANAGERS

    @extend_schema(responses=LossesSerializer)
    def get(self, request: Request, **_: Any) -> Response:
        """What deleting it would remove."""
        return Response(LossesSerializer(deleting.losses_of(self.subject(), self.user)).data)


class Deletions(AccountAPIView):
    @extend_schema(responses=DeletionSerializer(many=True))
    def get(self, request: Request) -> Response:
        """Newest first: of the projects that you manage, or all for an administrator."""
        return self.paged(deleting.deletions_for(self.user), DeletionSerializer)


class Restore(AccountAPIView):
    @extend_schema(request=RestoreSerializer, responses=NameSerializer)
    def post(self, request: Request, deletion: int) -> Response:
        found = get_object_or_404(deleting.deletions_for(self.user), pk=deletion)
        given = self.validated(RestoreSerializer)
        return Response(
            NameSerializer(deleting.restore(deletion=found, user=self.user, **given)).data
        )


class Purge(AdministratorAPIView):
    @extend_schema(request=None, responses={202: None})
    def post(self, request: Request, deletion: int) -> Response:
        """The scheduler removes its rows and files. This cannot be undone."""
        found = get_object_or_404(deleting.deletions_for(self.user), pk=deletion)
        request_purge(deletion=found, user=self.user)
        return Response(status=202)


def _routes(address: str, own: type[_Delete]) -> list[URLPattern]:
    return [
        path(address, own.as_view()),
        path(f"{address}rename/", Rename.as_view()),
        path(f"{address}archive/", Archive.as_view()),
        path(f"{address}losses/", Losses.as_view()),
    ]


_PROJECT = "projects/<slug:project>/"
_DATASET = f"{_PROJECT}datasets/<slug:dataset>/"

urlpatterns = [
    *_routes(_PROJECT, _Project),
    *_routes(_DATASET, _Dataset),
    *_routes(f"{_DATASET}systems/<int:system>/", _Delete),
    *_routes(f"{_PROJECT}rounds/<slug:round>/", _Round),
    path("deletions/", Deletions.as_view()),
    path("deletions/<int:deletion>/restore/", Restore.as_view()),
    path("deletions/<int:deletion>/purge/", Purge.as_view()),
]
