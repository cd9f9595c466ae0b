from typing import Any

from rest_framework import serializers

from generation.runs.models import Checkpoint, LossPoint, Resource
from generation.runs.trials import MAX_TEXT


def _options() -> serializers.DictField:
    return serializers.DictField(
        default=dict, help_text="The generator's options, as /generators/ describes them."
    )


def _generator() -> serializers.CharField:
    return serializers.CharField(
        default=None, help_text="May be left out when the option `model` names a checkpoint."
    )


class GeneratorSerializer(serializers.Serializer[Any]):
    name = serializers.CharField()
    summary = serializers.CharField()
    generates = serializers.BooleanField()
    trains = serializers.BooleanField()
    options = serializers.DictField(allow_null=True, help_text="A JSON Schema.")
    train_options = serializers.DictField(allow_null=True, help_text="A JSON Schema.")


class GenerationSerializer(serializers.Serializer[Any]):
    system = serializers.CharField(max_length=200)
    generator = _generator()
    options = _options()
    estimate = serializers.BooleanField(
        default=False, help_text="Only count the tokens that a hosted model would take."
    )


class TrainingSerializer(serializers.Serializer[Any]):
    generator = serializers.CharField()
    name = serializers.CharField(max_length=64, default="", allow_blank=True)
    options = _options()


class TrialSerializer(serializers.Serializer[Any]):
    generator = _generator()
    options = _options()
    text = serializers.CharField(max_length=MAX_TEXT, trim_whitespace=False)
    columns = serializers.DictField(
        child=serializers.CharField(max_length=MAX_TEXT, trim_whitespace=False),
        default=dict,
        help_text="The item's other columns, such as source_domain.",
    )


class CheckpointSerializer(serializers.ModelSerializer[Checkpoint]):
    ready = serializers.BooleanField(source="is_ready")
    options = serializers.DictField()

    class Meta:
        model = Checkpoint
        fields = (
            *("name", "generator", "ready", "job", "options", "manifest", "overlaps", "files"),
            *("simulated", "created_at"),
        )


class LossPointSerializer(serializers.ModelSerializer[LossPoint]):
    class Meta:
        model = LossPoint
        fields = ("step", "phase", "losses")


class ResourceSerializer(serializers.ModelSerializer[Resource]):
    reference = serializers.CharField(help_text="How an option names this file.")

    class Meta:
        model = Resource
        fields = ("id", "name", "reference", "size", "sha256", "created_at")


class ResourceUploadSerializer(serializers.Serializer[Any]):
    file = serializers.FileField()
