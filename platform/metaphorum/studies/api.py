from typing import Any

from django.shortcuts import get_object_or_404
from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from metaphorum.jobs.api import JobSerializer
from metaphorum.projects.api_base import ProjectAPIView
from metaphorum.studies import mined, tagging
from metaphorum.studies.files import LARGEST_FILE, recipes
from metaphorum.studies.models import Study, StudyStep
from metaphorum.studies.starting import start_study
from metaphorum.studies.steps import parse_step


class RecipeSerializer(serializers.Serializer[Any]):
    name = serializers.CharField()
    text = serializers.CharField()


class StudyRequestSerializer(serializers.Serializer[Any]):
    text = serializers.CharField(max_length=LARGEST_FILE, help_text="A study file, in TOML.")
    data = serializers.CharField(  # type: ignore[assignment]
        default="",
        allow_blank=True,
        help_text="An uploaded zip, or a folder under the models directory.",
    )


class StudyStepSerializer(serializers.ModelSerializer[StudyStep]):
    title = serializers.SerializerMethodField()
    job = JobSerializer(allow_null=True)

    class Meta:
        model = StudyStep
        fields = ("position", "title", "settings", "job")

    def get_title(self, row: StudyStep) -> str:
        return parse_step(row.settings).title


class StudySerializer(serializers.ModelSerializer[Study]):
    job = JobSerializer(allow_null=True)
    steps = StudyStepSerializer(many=True)

    class Meta:
        model = Study
        fields = ("name", "text", "job", "steps")


class RecipeList(APIView):
    @extend_schema(operation_id="recipes_list", responses=RecipeSerializer(many=True))
    def get(self, request: Request) -> Response:
        return Response([{"name": name, "text": text} for name, text in recipes().items()])


class StudyList(ProjectAPIView):
    @extend_schema(operation_id="studies_list", responses=StudySerializer(many=True))
    def get(self, request: Request, **_: Any) -> Response:
        studies = Study.objects.filter(project=self.project).prefetch_related("job", "steps__job")
        return self.paged(studies, StudySerializer)

    @extend_schema(
        operation_id="studies_run", request=StudyRequestSerializer, responses={202: StudySerializer}
    )
    def post(self, request: Request, **_: Any) -> Response:
        """Run a study file in this project. Sending it again skips the finished steps."""
        asked = self.validated(StudyRequestSerializer)
        study = start_study(project=self.project, user=self.user, **asked)
        return Response(StudySerializer(study).data, status=202)


class StudyDetail(ProjectAPIView):
    @extend_schema(operation_id="studies_retrieve", responses=StudySerializer)
    def get(self, request: Request, study: str, **_: Any) -> Response:
        studies = Study.objects.prefetch_related("steps__job")
        found = get_object_or_404(studies, project=self.project, name=study)
        return Response(StudySerializer(found).data)


urlpatterns = [
    path("recipes/", RecipeList.as_view()),
    path("projects/<slug:project>/studies/", StudyList.as_view()),
    path("projects/<slug:project>/studies/<slug:study>/", StudyDetail.as_view()),
    *mined.API_ROUTES,
    *tagging.API_ROUTES,
]
