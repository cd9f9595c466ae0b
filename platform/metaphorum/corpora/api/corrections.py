from typing import Any

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from metaphorum.corpora.corrections import CHANGES_LISTED, Edit, correct_texts
from metaphorum.corpora.models import Dataset
from metaphorum.errors import InputError
from metaphorum.projects.api_base import ProjectAPIView


def _text(help_text: str | None = None) -> serializers.CharField:
    return serializers.CharField(
        required=False, allow_blank=True, trim_whitespace=False, help_text=help_text
    )


class _StrictSerializer(serializers.Serializer[Any]):
    def to_internal_value(self, data: Any) -> Any:
        """With `system` misspelt, an item would go in place of one output."""
        if isinstance(data, dict) and (unknown := sorted(data.keys() - self.fields.keys())):
            raise InputError(f"There is no key {unknown[0]!r}. Use: {', '.join(self.fields)}.")
        return super().to_internal_value(data)


class TextEditSerializer(_StrictSerializer):
    item = serializers.CharField()
    system = serializers.CharField(required=False, help_text="Names an output of the item.")
    rank = serializers.IntegerField(required=False, min_value=1, max_value=2**31 - 1)
    text = _text("The new text of the item or output.")
    reference = _text()
    remove = serializers.BooleanField(required=False)

    def get_fields(self) -> dict[str, Any]:
        """A serializer has attributes of these names itself."""
        fields = serializers.DictField(
            child=serializers.CharField(allow_blank=True, trim_whitespace=False),
            required=False,
            help_text="An empty value takes a field away.",
        )
        return super().get_fields() | {"label": _text(), "fields": fields}


class NewCorrectionSerializer(_StrictSerializer):
    edits = serializers.ListField(child=TextEditSerializer(), min_length=1, max_length=1000)
    reason = serializers.CharField(default="", max_length=2000)
    preview = serializers.BooleanField(default=False, help_text="Change nothing.")


class CorrectedValueSerializer(serializers.Serializer[Any]):
    item = serializers.CharField()
    system = serializers.CharField(allow_blank=True)
    rank = serializers.IntegerField(allow_null=True)
    column = serializers.CharField()
    before = serializers.CharField(allow_blank=True)
    after = serializers.CharField(allow_blank=True, allow_null=True, help_text="Null if removed.")


class CorrectionSerializer(serializers.Serializer[Any]):
    corrected = serializers.IntegerField()
    removed = serializers.IntegerField()
    changes = CorrectedValueSerializer(many=True, help_text=f"The first {CHANGES_LISTED}.")
    effects = serializers.ListField(
        child=serializers.CharField(), help_text="On scores, rounds and judges."
    )


class Corrections(ProjectAPIView):
    @extend_schema(
        operation_id="datasets_correct",
        description="Corrects or removes items and outputs, all or nothing.",
        request=NewCorrectionSerializer,
        responses=CorrectionSerializer,
    )
    def post(self, request: Request, dataset: str, **_: Any) -> Response:
        found = get_object_or_404(Dataset.objects, project=self.project, name=dataset)
        given = dict(self.validated(NewCorrectionSerializer))
        edits = [Edit(**each) for each in given.pop("edits")]
        return Response(
            correct_texts(dataset=found, edits=edits, user=self.user, **given).to_json()
        )
