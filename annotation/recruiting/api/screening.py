"""Screening, flags and pools."""

from functools import cached_property
from typing import Any

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.recruiting.api.campaigns import ManagerView
from annotation.recruiting.api.serializers import (
    AnnotatorFlagSerializer,
    GoldItemSerializer,
    PoolSerializer,
    ScreeningResultSerializer,
)
from annotation.recruiting.careless_work import suspicions_of
from annotation.recruiting.models import Pool
from annotation.recruiting.screening.pools import overrule_standing, pools_of
from annotation.recruiting.screening.results import results_of_pool, results_of_round
from annotation.recruiting.screening.section import set_screening
from annotation.recruiting.screening.settings import SECTION
from metaphorum.projects.access import MANAGERS
from metaphorum.projects.api_base import ProjectAPIView


class ScreeningSerializer(serializers.Serializer[Any]):
    settings = serializers.DictField(
        allow_null=True,
        help_text="The keys of [screening]. Gold is a list of rows, or names a round.",
    )
    items = GoldItemSerializer(many=True, read_only=True)


class OverrulingSerializer(serializers.Serializer[Any]):
    passed = serializers.BooleanField()
    reason = serializers.CharField(max_length=2000)


class ScreeningDetail(ManagerView):
    @extend_schema(operation_id="screening_retrieve", responses=ScreeningSerializer)
    def get(self, request: Request, **_: Any) -> Response:
        settings = self.round.protocol.sections.get(SECTION)
        screening = {"settings": settings, "items": self.round.gold_items.all()}
        return Response(ScreeningSerializer(screening).data)

    @extend_schema(
        operation_id="screening_set", request=ScreeningSerializer, responses=ScreeningSerializer
    )
    def put(self, request: Request, **_: Any) -> Response:
        """For a draft. Keys that are left out stay as they are; null removes the screening."""
        changes = self.validated(ScreeningSerializer)["settings"]
        set_screening(round=self.round, changes=changes, user=self.user)
        return self.get(request)


class Results(ManagerView):
    @extend_schema(operation_id="screening_results", responses=ScreeningResultSerializer(many=True))
    def get(self, request: Request, **_: Any) -> Response:
        return self.paged(results_of_round(self.round), ScreeningResultSerializer)


class Flags(ManagerView):
    @extend_schema(operation_id="screening_flags", responses=AnnotatorFlagSerializer(many=True))
    def get(self, request: Request, **_: Any) -> Response:
        return self.paged(suspicions_of(self.round), AnnotatorFlagSerializer)


class _PoolView(ProjectAPIView):
    read_roles = MANAGERS

    @cached_property
    def pool(self) -> Pool:
        return get_object_or_404(Pool, project=self.project, name=self.kwargs["pool"])


class Pools(_PoolView):
    @extend_schema(operation_id="pools_list", responses=PoolSerializer(many=True))
    def get(self, request: Request, **_: Any) -> Response:
        return self.paged(pools_of(self.project), PoolSerializer)


class PoolDetail(_PoolView):
    @extend_schema(operation_id="pools_people", responses=ScreeningResultSerializer(many=True))
    def get(self, request: Request, **_: Any) -> Response:
        return self.paged(results_of_pool(self.pool), ScreeningResultSerializer)


class Overrule(_PoolView):
    @extend_schema(
        operation_id="pools_overrule", request=OverrulingSerializer, responses={204: None}
    )
    def put(self, request: Request, pseudonym: str, **_: Any) -> Response:
        pool, given = self.pool, self.validated(OverrulingSerializer)
        overrule_standing(pool=pool, pseudonym=pseudonym, user=self.user, **given)
        return Response(status=204)
