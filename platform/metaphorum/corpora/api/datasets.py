from typing import Any

from django.http import Http404, HttpResponseBase
from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from metaphorum.corpora.exports import EXPORTS
from metaphorum.corpora.figures import datasets_of, systems_of
from metaphorum.corpora.models import Dataset, Item, Output, System
from metaphorum.projects.api_base import ProjectAPIView
from metaphorum.tables import WRITE_FORMATS, check_format, write_table
from metaphorum.ui.responses import download


class DatasetSerializer(serializers.ModelSerializer[Dataset]):
    items = serializers.IntegerField(source="item_count")
    systems = serializers.IntegerField(source="system_count")

    class Meta:
        model = Dataset
        fields = (
            *("name", "items", "systems", "simulated", "summary", "provenance"),
            *("created_at", "archived_at"),
        )


class DatasetItemSerializer(serializers.ModelSerializer[Item]):
    item = serializers.CharField(source="key")

    class Meta:
        model = Item
        fields = ("item", "text", "reference", "label", "fields")


class DatasetSystemSerializer(serializers.ModelSerializer[System]):
    outputs = serializers.IntegerField(source="output_count")
    cut = serializers.IntegerField(source="cut_count", help_text="Outputs that a limit cut short.")

    class Meta:
        model = System
        fields = ("id", "name", "outputs", "cut", "provenance", "archived_at")


class DatasetOutputSerializer(serializers.ModelSerializer[Output]):
    item = serializers.CharField(source="item.key")
    system = serializers.CharField(source="system.name")
    output = serializers.CharField(source="text")

    class Meta:
        model = Output
        fields = ("item", "system", "rank", "output", "cut", "edited")


class _OutputFilterSerializer(serializers.Serializer[Any]):
    item = serializers.CharField(required=False)
    system = serializers.CharField(required=False)


class _DatasetView(ProjectAPIView):
    def dataset(self) -> Dataset:
        return get_object_or_404(Dataset.objects, project=self.project, name=self.kwargs["dataset"])


class DatasetList(ProjectAPIView):
    @extend_schema(operation_id="datasets_list", responses=DatasetSerializer(many=True))
    def get(self, request: Request, **_: Any) -> Response:
        return self.paged(datasets_of(self.project), DatasetSerializer)


class DatasetDetail(ProjectAPIView):
    @extend_schema(operation_id="datasets_retrieve", responses=DatasetSerializer)
    def get(self, request: Request, dataset: str, **_: Any) -> Response:
        found = get_object_or_404(datasets_of(self.project), name=dataset)
        return Response(DatasetSerializer(found).data)


class ItemList(_DatasetView):
    @extend_schema(operation_id="datasets_items", responses=DatasetItemSerializer(many=True))
    def get(self, request: Request, **_: Any) -> Response:
        return self.paged(Item.objects.filter(dataset=self.dataset()), DatasetItemSerializer)


class SystemList(_DatasetView):
    @extend_schema(operation_id="datasets_systems", responses=DatasetSystemSerializer(many=True))
    def get(self, request: Request, **_: Any) -> Response:
        return self.paged(systems_of(self.dataset()), DatasetSystemSerializer)


class OutputList(_DatasetView):
    @extend_schema(
        operation_id="datasets_outputs",
        parameters=[_OutputFilterSerializer],
        responses=DatasetOutputSerializer(many=True),
    )
    def get(self, request: Request, **_: Any) -> Response:
        given = self.validated(_OutputFilterSerializer, request.query_params)
        lookups = {"item": "item__key", "system": "system__name"}
        outputs = Output.objects.filter(
            system__dataset=self.dataset(), **{lookups[name]: given[name] for name in given}
        )
        return self.paged(outputs.select_related("item", "system"), DatasetOutputSerializer)


class DatasetExport(_DatasetView):
    @extend_schema(
        operation_id="datasets_export",
        parameters=[
            OpenApiParameter("table", str, OpenApiParameter.PATH, enum=list(EXPORTS)),
            OpenApiParameter("format", str, enum=WRITE_FORMATS, default="csv"),
        ],
        responses={(200, "application/octet-stream"): OpenApiTypes.BINARY},
    )
    def get(self, request: Request, table: str, **_: Any) -> HttpResponseBase:
        dataset = self.dataset()
        if table not in EXPORTS:
            raise Http404
        format = check_format(request.query_params.get("format", "csv"))
        return download(
            f"{dataset.name}-{table}.{format}",
            lambda stream: write_table(stream, *EXPORTS[table](dataset), format),
        )
