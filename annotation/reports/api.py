"""A round's report, aggregated labels and annotators' competence."""

from typing import Any, get_args

from django.http import HttpResponseBase
from django.shortcuts import get_object_or_404
from django.urls import path
from django.utils.http import http_date
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema, extend_schema_view
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.reports.downloads import aggregation_file, report_file
from annotation.reports.formats import FORMATS, format_named
from annotation.reports.forms import options_from
from annotation.reports.metrics.api import Correlations
from annotation.reports.schema import (
    AggregatedLabelSerializer,
    CompetenceSerializer,
    ReportSerializer,
    Shape,
)
from annotation.reports.sharing.api import SharedLinkDetail, SharedLinkList
from annotation.reports.storing import request_report
from annotation.rounds.models import rounds_of
from annotation.stats.vocabulary import Level, Method
from metaphorum.jobs.api import JobSerializer
from metaphorum.projects.api_base import ProjectAPIView
from metaphorum.tables import WRITE_FORMATS

_AGGREGATION = [
    OpenApiParameter("aggregation", enum=get_args(Method), description="Default: the round's own."),
    OpenApiParameter("seed", int, default=0),
]


class ReportView(ProjectAPIView):
    @extend_schema(
        operation_id="rounds_report",
        summary="The round's report",
        description="A large round answers 202 with the job that computes it: ask again when the "
        "job has succeeded, or retry the job if it has not (409). While a large round is open, its "
        "report can be two minutes old; `Last-Modified` says when it was computed.",
        parameters=[
            OpenApiParameter("format", enum=list(FORMATS), default="json"),
            OpenApiParameter("only", description="One section, table or plot, such as li-4."),
            OpenApiParameter("level", enum=get_args(Level)),
            OpenApiParameter("by", many=True, description="Item fields to break down by."),
            OpenApiParameter("document", description="The item field naming documents, or none."),
            OpenApiParameter("lower_is_better", many=True, description="Criteria."),
            OpenApiParameter("epsilon", float, default=0.1, description="A judge's head start."),
            OpenApiParameter("z_scores", bool),
            OpenApiParameter("resamples", int, default=1000),
            *_AGGREGATION,
        ],
        responses={200: ReportSerializer, 202: JobSerializer, 409: JobSerializer},
    )
    def get(self, request: Request, **names: str) -> HttpResponseBase:
        round = get_object_or_404(rounds_of(self.project), name=names["round"])
        query = request.query_params
        format, only = format_named(query.get("format", "json")), query.get("only", "")
        outcome = request_report(round=round, options=options_from(query), user=self.user)
        if outcome.job or not outcome.report or not outcome.computed_at:
            status = 202 if outcome.job and outcome.job.is_active else 409
            return Response(JobSerializer(outcome.job).data, status=status)
        response: HttpResponseBase = Response(outcome.report)
        if format != "json" or only:
            response = report_file(round, outcome.report, format, only)
        response["Last-Modified"] = http_date(outcome.computed_at.timestamp())
        return response


def _table_of(row: type[Shape], name: str, summary: str) -> Any:
    return extend_schema(
        operation_id=f"projects_rounds_{name}_retrieve",
        summary=summary,
        parameters=[
            OpenApiParameter("format", enum=list(WRITE_FORMATS), default="json"),
            *_AGGREGATION,
        ],
        responses={
            (200, "application/json"): row(many=True),
            (200, "application/octet-stream"): OpenApiTypes.BINARY,
        },
    )


@extend_schema_view(
    get=_table_of(
        AggregatedLabelSerializer, "aggregated_labels", "Labels by majority, Dawid-Skene or MACE"
    )
)
class AggregationView(ProjectAPIView):
    competence = False
    pagination_class = None

    def get(self, request: Request, **names: str) -> HttpResponseBase:
        round = get_object_or_404(rounds_of(self.project), name=names["round"])
        query = request.query_params
        return aggregation_file(
            round,
            options_from(query),
            query.get("format", "json"),
            self.user,
            competence=self.competence,
        )


@extend_schema_view(
    get=_table_of(CompetenceSerializer, "competence", "The annotators' competence under a method")
)
class CompetenceView(AggregationView):
    competence = True


_ROUND = "projects/<slug:project>/rounds/<slug:round>/"

urlpatterns = [
    path(f"{_ROUND}report/", ReportView.as_view()),
    path(f"{_ROUND}aggregated-labels/", AggregationView.as_view()),
    path(f"{_ROUND}competence/", CompetenceView.as_view()),
    path(f"{_ROUND}correlations/", Correlations.as_view()),
    path(f"{_ROUND}shared-links/", SharedLinkList.as_view()),
    path(f"{_ROUND}shared-links/<int:link>/", SharedLinkDetail.as_view()),
]
