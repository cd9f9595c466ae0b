from typing import Any

from django.http import HttpResponseBase
from django.shortcuts import get_object_or_404
from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.judges.exports import TABLES, verdicts_table
from annotation.judges.models import Judge, judges_of
from annotation.judges.runs import SUBJECTS_FOR_A_PAGE, JudgeOptions, preview_judge, start_judge
from annotation.judges.storage import LONGEST_NAME, remove_judge
from annotation.rounds.api.base import RoundAPIView
from annotation.rounds.api.results import FILE, TableQuery, TableView
from metaphorum.chat.serializers import ExpectedSerializer
from metaphorum.jobs.api import JobSerializer


class JudgeSerializer(serializers.ModelSerializer[Judge]):
    recipe = serializers.DictField(help_text="Its model, prompt and settings, or its file.")
    summary = serializers.DictField(help_text="Counts of items, verdicts, faults and tokens.")

    class Meta:
        model = Judge
        fields = ("id", "name", "imported", "recipe", "guidelines_version", "summary", "created_at")


class JudgingSerializer(serializers.Serializer[Any]):
    name = serializers.CharField(max_length=LONGEST_NAME)
    model = serializers.CharField(help_text="ENDPOINT/MODEL, a Hugging Face name or a checkpoint.")
    options = serializers.DictField(
        default=dict, help_text=f"Any of: {', '.join(list(JudgeOptions.model_fields)[1:])}."
    )
    replace = serializers.BooleanField(default=False, help_text="A judge of the same name.")
    preview = serializers.BooleanField(default=False, help_text="Send nothing to the model.")


class JudgePreviewSerializer(serializers.Serializer[Any]):
    prompts = serializers.ListField(
        child=serializers.ListField(child=serializers.DictField()),
        help_text="The turns for each screen of the first unit.",
    )
    items = serializers.IntegerField()
    expected = ExpectedSerializer()
    is_scaled = serializers.BooleanField(help_text="The counts are scaled up from the first units.")


class VerdictsQuery(TableQuery):
    table = serializers.ChoiceField(TABLES, required=False, help_text="By default the first apt.")


class Judges(RoundAPIView):
    @extend_schema(operation_id="judges_list", responses=JudgeSerializer(many=True))
    def get(self, request: Request, **_: Any) -> Response:
        return self.paged(judges_of(self.round), JudgeSerializer)

    @extend_schema(
        operation_id="judges_start",
        request=JudgingSerializer,
        responses={200: JudgePreviewSerializer, 202: JobSerializer},
    )
    def post(self, request: Request, **_: Any) -> Response:
        """A model answers the round's questions, for all items of its dataset."""
        round, asked = self.round, self.validated(JudgingSerializer)
        options = asked["options"] | {"model": asked["model"]}
        if asked["preview"]:
            preview = preview_judge(round=round, options=options, most=SUBJECTS_FOR_A_PAGE)
            return Response(JudgePreviewSerializer(preview).data)
        job = start_judge(
            round=round,
            name=asked["name"],
            options=options,
            replace=asked["replace"],
            user=self.user,
        )
        return Response(JobSerializer(job).data, status=202)


class JudgeDetail(RoundAPIView):
    @extend_schema(operation_id="judges_retrieve", responses=JudgeSerializer)
    def get(self, request: Request, judge: int, **_: Any) -> Response:
        return Response(JudgeSerializer(get_object_or_404(judges_of(self.round), pk=judge)).data)

    @extend_schema(operation_id="judges_remove", responses={204: None})
    def delete(self, request: Request, judge: int, **_: Any) -> Response:
        remove_judge(judge=get_object_or_404(judges_of(self.round), pk=judge), user=self.user)
        return Response(status=204)


class Verdicts(TableView):
    @extend_schema(operation_id="verdicts_export", parameters=[VerdictsQuery], responses=FILE)
    def get(self, request: Request, **_: Any) -> HttpResponseBase:
        query = self.validated(VerdictsQuery, request.query_params.dict())
        table = verdicts_table(self.round, query.get("table"), viewer=self.user)
        return self.send("verdicts", table, query)


_ROUND = "projects/<slug:project>/rounds/<slug:round>/"

urlpatterns = [
    path(f"{_ROUND}judges/", Judges.as_view()),
    path(f"{_ROUND}judges/<int:judge>/", JudgeDetail.as_view()),
    path(f"{_ROUND}verdicts/", Verdicts.as_view()),
]
