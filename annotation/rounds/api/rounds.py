"""Creating, launching and amending rounds."""

from typing import Any, get_args

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.protocol.presets import load_preset, preset_names
from annotation.rounds import amendments, drafting, lifecycle
from annotation.rounds.api.base import RoundAPIView
from annotation.rounds.launching.size import round_size
from annotation.rounds.models import Amendment, Guidelines, Round, rounds_of
from annotation.rounds.progress import round_status
from annotation.rounds.review import UnitGroup, chosen_units
from metaphorum.errors import InputError
from metaphorum.jobs.api import JobSerializer
from metaphorum.projects.api_base import AccountAPIView, ProjectAPIView

_SETTINGS = "The keys of a round file other than project, name and dataset."


class RoundSerializer(serializers.ModelSerializer[Round]):
    dataset = serializers.CharField(source="dataset.name", allow_null=True)
    status = serializers.CharField(help_text=", ".join(Round.Status.values))

    class Meta:
        model = Round
        fields = (
            *("name", "dataset", "status", "imported", "simulated", "settings"),
            *("guidelines_version", "created_at", "launched_at", "closed_at", "archived_at"),
        )


class DraftChangeSerializer(serializers.Serializer[Any]):
    settings = serializers.DictField(help_text=_SETTINGS)


class NewRoundSerializer(DraftChangeSerializer):
    name = serializers.CharField(max_length=64)
    dataset = serializers.CharField(max_length=64)


class GuidelinesSerializer(serializers.ModelSerializer[Guidelines]):
    class Meta:
        model = Guidelines
        fields = ("version", "text", "created_at")


class AmendmentSerializer(serializers.ModelSerializer[Amendment]):
    kind = serializers.CharField(help_text=", ".join(Amendment.Kind.values))

    class Meta:
        model = Amendment
        fields = ("kind", "reason", "detail", "created_at")


class NewAmendmentSerializer(serializers.Serializer[Any]):
    amend = serializers.ChoiceField(
        ["guidelines", "items", "system", "outputs", "relabel", "reopen"]
    )
    reason = serializers.CharField(max_length=2000)
    text = serializers.CharField(required=False, help_text="For guidelines.")
    count = serializers.IntegerField(
        required=False, min_value=1, max_value=2**31, help_text="For items."
    )
    system = serializers.CharField(required=False, help_text="For system.")
    group = serializers.ChoiceField(get_args(UnitGroup), required=False, help_text="For relabel.")
    items = serializers.ListField(
        child=serializers.CharField(), required=False, help_text="For relabel."
    )


class RoundStatusSerializer(serializers.Serializer[Any]):
    project = serializers.CharField()
    name = serializers.CharField()
    status = serializers.CharField(help_text=", ".join(Round.Status.values))
    units = serializers.IntegerField()
    complete_units = serializers.IntegerField()
    judgments = serializers.IntegerField()
    tasks = serializers.IntegerField()
    places = serializers.IntegerField(help_text="Tasks, once for each annotator that they need.")
    answered_places = serializers.IntegerField()
    annotators = serializers.IntegerField(help_text="Those who have answered.")
    stalled_tasks = serializers.IntegerField()
    annotators_needed = serializers.IntegerField(
        help_text="The fewest further people without whom the round cannot be completed."
    )
    open_flags = serializers.IntegerField()
    guidelines_version = serializers.IntegerField()
    simulated = serializers.BooleanField()


class RoundSizeSerializer(serializers.Serializer[Any]):
    items = serializers.IntegerField()
    outputs = serializers.IntegerField()
    unrated_copies = serializers.IntegerField()
    units = serializers.IntegerField()
    tasks = serializers.IntegerField()
    places = serializers.IntegerField()
    estimated = serializers.BooleanField(help_text="From the first items of a very large draft.")


_PRESET = {
    "type": "object",
    "description": _SETTINGS,
    "properties": {
        "title": {"type": "string"},
        "guidelines": {"type": "string"},
        "annotators_per_unit": {"type": "integer"},
        "questions": {
            "type": "array",
            "items": {
                "type": "object",
                "properties": {key: {"type": "string"} for key in ("name", "type", "prompt")},
            },
        },
    },
}


class Presets(AccountAPIView):
    @extend_schema(
        operation_id="presets_list",
        responses={200: {"type": "object", "additionalProperties": _PRESET}},
    )
    def get(self, request: Request) -> Response:
        """By name."""
        return Response({name: load_preset(name) for name in preset_names()})


class RoundList(ProjectAPIView):
    @extend_schema(operation_id="rounds_list", responses=RoundSerializer(many=True))
    def get(self, request: Request, **_: Any) -> Response:
        return self.paged(rounds_of(self.project), RoundSerializer)

    @extend_schema(
        operation_id="rounds_create", request=NewRoundSerializer, responses={201: RoundSerializer}
    )
    def post(self, request: Request, **_: Any) -> Response:
        given = self.validated(NewRoundSerializer)
        round = drafting.create_round(project=self.project, user=self.user, **given)
        return Response(RoundSerializer(round).data, status=201)


class RoundDetail(RoundAPIView):
    @extend_schema(operation_id="rounds_retrieve", responses=RoundSerializer)
    def get(self, request: Request, **_: Any) -> Response:
        return Response(RoundSerializer(self.round).data)

    @extend_schema(
        operation_id="rounds_edit", request=DraftChangeSerializer, responses=RoundSerializer
    )
    def patch(self, request: Request, **_: Any) -> Response:
        changes = self.validated(DraftChangeSerializer)["settings"]
        drafting.edit_draft(round=self.round, changes=changes, user=self.user)
        return Response(RoundSerializer(self.round).data)


class Launch(RoundAPIView):
    @extend_schema(
        operation_id="rounds_launch",
        request=None,
        responses={200: RoundSerializer, 202: JobSerializer},
    )
    def post(self, request: Request, **_: Any) -> Response:
        """Launch a draft or resume a paused round. A large draft is launched by a job."""
        if job := lifecycle.launch_soon(round=self.round, user=self.user):
            return Response(JobSerializer(job).data, status=202)
        return Response(RoundSerializer(self.round).data)


class Pause(RoundAPIView):
    @extend_schema(operation_id="rounds_pause", request=None, responses=RoundSerializer)
    def post(self, request: Request, **_: Any) -> Response:
        lifecycle.pause_round(round=self.round, user=self.user)
        return Response(RoundSerializer(self.round).data)


class Close(RoundAPIView):
    @extend_schema(operation_id="rounds_close", request=None, responses=RoundSerializer)
    def post(self, request: Request, **_: Any) -> Response:
        lifecycle.close_round(round=self.round, user=self.user)
        return Response(RoundSerializer(self.round).data)


class Status(RoundAPIView):
    @extend_schema(operation_id="rounds_status", responses=RoundStatusSerializer)
    def get(self, request: Request, **_: Any) -> Response:
        return Response(round_status(self.round))


class Size(RoundAPIView):
    @extend_schema(operation_id="rounds_size", responses=RoundSizeSerializer)
    def get(self, request: Request, **_: Any) -> Response:
        """Items, outputs, units, tasks and places; for a draft, those that it would launch with."""
        return Response(vars(round_size(self.round)))


class GuidelinesList(RoundAPIView):
    @extend_schema(operation_id="guidelines_list", responses=GuidelinesSerializer(many=True))
    def get(self, request: Request, **_: Any) -> Response:
        return self.paged(self.round.guidelines.all(), GuidelinesSerializer)


class Amendments(RoundAPIView):
    @extend_schema(operation_id="amendments_list", responses=AmendmentSerializer(many=True))
    def get(self, request: Request, **_: Any) -> Response:
        return self.paged(self.round.amendments.all(), AmendmentSerializer)

    @extend_schema(
        operation_id="amendments_create",
        request=NewAmendmentSerializer,
        responses={201: AmendmentSerializer},
    )
    def post(self, request: Request, **_: Any) -> Response:
        given = self.validated(NewAmendmentSerializer)
        common = {"round": self.round, "reason": given["reason"], "user": self.user}
        match given:
            case {"amend": "guidelines", "text": text}:
                made = amendments.revise_guidelines(text=text, **common)
            case {"amend": "items"}:
                made = amendments.add_items(count=given.get("count"), **common)
            case {"amend": "system", "system": system}:
                made = amendments.add_system(system=system, **common)
            case {"amend": "outputs"}:
                made = amendments.add_late_outputs(**common)
            case {"amend": "relabel"}:
                units = chosen_units(self.round, given.get("group"), given.get("items", []))
                made = amendments.relabel_units(unit_keys=units, **common)
            case {"amend": "reopen"}:
                made = amendments.reopen_round(**common)
            case _:
                raise InputError("Give `text` to amend the guidelines, and `system` to add one.")
        return Response(AmendmentSerializer(made).data, status=201)
