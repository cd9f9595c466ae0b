"""The planner and the check before launch."""

from typing import Any, get_args

from django.http import HttpResponseBase
from django.urls import path
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.planning.options import PlanOptions
from annotation.planning.schema import LaunchCheckSerializer, PlanSerializer
from annotation.reports.formats import FORMATS
from annotation.rounds.api.base import RoundAPIView
from metaphorum.projects.api_base import ProjectAPIView

_OPTIONS = [
    OpenApiParameter(
        name,
        int if int in (field.annotation, *get_args(field.annotation)) else float,
        description=f"{field.title}. {field.description or ''}".strip(),
        default=field.default,
    )
    for name, field in PlanOptions.model_fields.items()
]


class PlanView(ProjectAPIView):
    @extend_schema(
        operation_id="projects_plan",
        summary="Power, the smallest difference and the cheapest mix",
        parameters=[
            OpenApiParameter("draft", description="The draft round whose design to start from."),
            OpenApiParameter("pilot", description="The launched round to take the SDs from."),
            OpenApiParameter("criterion", description="Default: the first with a scale."),
            OpenApiParameter("format", enum=list(FORMATS), default="json"),
            *_OPTIONS,
        ],
        responses=PlanSerializer,
    )
    def get(self, request: Request, **_: Any) -> HttpResponseBase:
        from annotation.planning.plan import build_plan
        from annotation.planning.requests import model_from, plan_file

        model = model_from(request.query_params, self.project, self.user)
        format = request.query_params.get("format", "json")
        return Response(build_plan(model)) if format == "json" else plan_file(model, format)


class CheckView(RoundAPIView):
    @extend_schema(
        operation_id="rounds_check",
        summary="What to know about a draft before launch, and its power",
        parameters=[
            OpenApiParameter("training", description="A dataset that the systems were trained on.")
        ],
        responses=LaunchCheckSerializer,
    )
    def get(self, request: Request, **_: Any) -> Response:
        from annotation.planning.outlook import outlook_of

        return Response(outlook_of(self.round, training=request.query_params.get("training", "")))


urlpatterns = [
    path("projects/<slug:project>/plan/", PlanView.as_view()),
    path("projects/<slug:project>/rounds/<slug:round>/check/", CheckView.as_view()),
]
