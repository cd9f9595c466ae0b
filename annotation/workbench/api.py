"""Annotating through the API, with a personal link's secret as the bearer token."""

from typing import Any, get_args

from django.contrib.auth.models import AnonymousUser
from django.urls import path
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import serializers
from rest_framework.authentication import BaseAuthentication
from rest_framework.exceptions import AuthenticationFailed, PermissionDenied
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.protocol.display import LANGUAGE_KEYS
from annotation.protocol.questionnaire import DECLINED, When
from annotation.protocol.screens import as_asked
from annotation.protocol.stimulus import Stimulus
from annotation.recruiting.models import Admission
from annotation.recruiting.screening.settings import screening_of
from annotation.rounds.engine.answering import LONGEST_NOTE, Action, Outcome, submit
from annotation.rounds.engine.leasing import barred, next_task
from annotation.rounds.engine.offers import Idle, Offer
from annotation.rounds.models import Participant
from annotation.rounds.people import find_link, link_path, note_guidelines_seen
from annotation.rounds.prefills import prefilled
from annotation.rounds.questionnaire import is_due, questions_at, reply_of, send_reply
from annotation.workbench.entry import admit
from annotation.workbench.history import own_history
from metaphorum.errors import InputError
from metaphorum.projects.api_base import AccountAPIView


class LinkAuthentication(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[AnonymousUser, Participant]:
        secret = request.headers.get("Authorization", "").partition(" ")[2].strip()
        link = find_link(secret)
        if link is None or not link.is_valid:
            raise AuthenticationFailed("The link is unknown, expired or revoked.")
        as_visit: Any = request._request
        as_visit.participant, as_visit.work_url = link.participant, link_path(secret)
        return AnonymousUser(), link.participant

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"


class _LinkScheme(OpenApiAuthenticationExtension):
    target_class = LinkAuthentication
    name = "link"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer", "description": "The secret in /w/SECRET/."}


class WorkOutputSerializer(serializers.Serializer[Any]):
    slot = serializers.IntegerField(help_text="Answers name a text by this.")
    letter = serializers.CharField(help_text="What to call it on the screen.")
    text = serializers.CharField()
    item_fields = serializers.DictField(child=serializers.CharField())


def _outputs(shown: Stimulus) -> list[dict[str, Any]]:
    return [
        {"slot": slot, "letter": letter, "text": text, "item_fields": dict(fields)}
        for letter, slot, text, fields in shown.lineup
    ]


class WorkSegmentSerializer(serializers.Serializer[Any]):
    input = serializers.CharField()
    text = serializers.CharField(
        allow_null=True, help_text="By the system that is judged; null around a line-up."
    )


class WorkDocumentSerializer(serializers.Serializer[Any]):
    segment = serializers.IntegerField(help_text="The number of the task's own, from 1.")
    segments = serializers.IntegerField()
    before = WorkSegmentSerializer(many=True)
    after = WorkSegmentSerializer(many=True)


def _document(shown: Stimulus) -> dict[str, Any] | None:
    if (around := shown.surroundings) is None:
        return None

    def segment(input: str, output: str | None) -> dict[str, str | None]:
        if not shown.outputs:
            return {"input": "", "text": input}
        return {"input": input if around.with_inputs else "", "text": output}

    return {
        "segment": around.number,
        "segments": around.total,
        "before": [segment(*each) for each in around.before],
        "after": [segment(*each) for each in around.after],
    }


class WorkTaskSerializer(serializers.Serializer[Any]):
    submission = serializers.CharField(help_text="Send it back with the answers.")
    input = serializers.CharField(help_text="Empty where the questions are about the text alone.")
    text = serializers.CharField(help_text="Empty for a line-up.")
    outputs = WorkOutputSerializer(many=True, help_text="A line-up's texts. Keep their order.")
    item_fields = serializers.DictField(child=serializers.CharField())
    document = WorkDocumentSerializer(allow_null=True)
    display = serializers.DictField(help_text="The round's `[display]` and languages.")
    questions = serializers.ListField(child=serializers.DictField())
    prefilled = serializers.DictField(help_text="The spans that a question starts with.")


class WorkStateSerializer(serializers.Serializer[Any]):
    task = WorkTaskSerializer(allow_null=True)
    idle = serializers.CharField(allow_null=True, help_text=", ".join(Idle))
    guidelines_version = serializers.IntegerField()


class WorkReceiptSerializer(WorkStateSerializer):
    outcome = serializers.CharField(help_text=", ".join(Outcome))


@extend_schema_field(
    {"oneOf": [{"type": "string"}, {"type": "array", "items": {}}, {"type": "object"}]}
)
class _AnswerField(serializers.CharField):
    """Text, or the list or object that its question takes and checks."""

    def run_validation(self, data: Any = None) -> Any:
        return data if isinstance(data, list | dict) else super().run_validation(data)


class WorkAnswerSerializer(serializers.Serializer[Any]):
    submission = serializers.CharField(source="submission_key")
    answers = serializers.DictField(
        source="sent",
        child=_AnswerField(allow_blank=True, trim_whitespace=False),
        default=dict,
    )
    do = serializers.ChoiceField([action.value for action in Action], default=Action.ANSWER.value)
    note = serializers.CharField(default="", allow_blank=True, max_length=LONGEST_NOTE)


class WorkHistorySerializer(serializers.Serializer[Any]):
    submission = serializers.SerializerMethodField(help_text="Send it to correct the answers.")
    text = serializers.CharField(source="task.unit.stimulus.text")
    outputs = serializers.SerializerMethodField()
    answers = serializers.SerializerMethodField()

    @extend_schema_field(WorkOutputSerializer(many=True))
    def get_outputs(self, assignment: Any) -> list[dict[str, Any]]:
        return _outputs(assignment.stimulus)

    def get_submission(self, assignment: Any) -> str:
        return f"{assignment.pk}.{assignment.revision}"

    def get_answers(self, assignment: Any) -> dict[str, str | None]:
        return {judgment.question: judgment.value for judgment in assignment.judgments.all()}


class _LinkView(AccountAPIView):
    authentication_classes = [LinkAuthentication]
    permission_classes = []
    participant: Participant

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        as_visit: Any = request._request
        self.participant = as_visit.participant


class _WorkView(_LinkView):
    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        as_visit: Any = request._request
        if not self.participant.admitted and (request.method != "GET" or admit(as_visit)):
            raise PermissionDenied(
                "Open the link in a browser first, for consent and screening. "
                "A questionnaire can also be answered at work/questionnaire/."
            )

    def state(self, found: Offer | Idle | None) -> dict[str, Any]:
        round, task = self.participant.round, None
        if isinstance(found, Offer):
            screen = round.protocol.screens[found.screen]
            questions = [question for question in screen if question.applies_to(found.stimulus)]
            shown = as_asked(questions, found.stimulus)
            task = {
                "submission": found.submission_key,
                "input": shown.original,
                "text": "" if shown.order else shown.text,
                "outputs": _outputs(shown),
                "item_fields": dict(shown.context),
                "document": _document(shown),
                "display": round.protocol.display.model_dump()
                | round.protocol.model_dump(include=set(LANGUAGE_KEYS)),
                "questions": [q.model_dump(exclude={"copy_value", "positive"}) for q in questions],
                "prefilled": prefilled(round, questions, found.stimulus),
            }
        idle = found.value if isinstance(found, Idle) else None
        return {"task": task, "idle": idle, "guidelines_version": round.guidelines_version}


class WorkGuidelinesSerializer(serializers.Serializer[Any]):
    version = serializers.IntegerField()
    text = serializers.CharField(help_text="In Markdown.")


class WorkGuidelines(_WorkView):
    @extend_schema(operation_id="work_guidelines", responses=WorkGuidelinesSerializer)
    def get(self, request: Request) -> Response:
        """Later answers are recorded as given under this version."""
        round = self.participant.round
        note_guidelines_seen(self.participant, round.guidelines_version)
        text = round.current_guidelines().text
        return Response({"version": round.guidelines_version, "text": text})


class WorkTask(_WorkView):
    @extend_schema(operation_id="work_task", responses=WorkStateSerializer)
    def get(self, request: Request) -> Response:
        """The task that is leased to the caller. Asking again gives the same one."""
        return Response(self.state(next_task(participant=self.participant)))


class WorkAnswers(_WorkView):
    @extend_schema(operation_id="work_history", responses=WorkHistorySerializer(many=True))
    def get(self, request: Request) -> Response:
        return self.paged(own_history(self.participant), WorkHistorySerializer)

    @extend_schema(
        operation_id="work_answer",
        request=WorkAnswerSerializer,
        responses={200: WorkReceiptSerializer, 409: WorkReceiptSerializer},
    )
    def post(self, request: Request) -> Response:
        """Store the answers and get the next task. Sending the same again is safe."""
        given = self.validated(WorkAnswerSerializer)
        receipt = submit(participant=self.participant, action=Action(given.pop("do")), **given)
        refused = receipt.outcome in (Outcome.CONFLICT, Outcome.LOCKED)
        body = self.state(receipt.next) | {"outcome": receipt.outcome.value}
        return Response(body, status=409 if refused else 200)


class WorkQuestionnaireSerializer(serializers.Serializer[Any]):
    before = serializers.ListField(child=serializers.DictField(), help_text="Still to answer.")
    after = serializers.ListField(child=serializers.DictField(), help_text="Once a task is done.")
    turned_away = serializers.BooleanField()


class WorkReplySerializer(serializers.Serializer[Any]):
    when = serializers.ChoiceField(get_args(When))
    answers = serializers.DictField(
        source="sent",
        child=_AnswerField(allow_blank=True, trim_whitespace=False),
        help_text=f"By question. Any may be `{DECLINED}`.",
    )


class WorkQuestionnaire(_LinkView):
    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        own = self.participant
        needs_consent = not own.admitted and screening_of(own.round) is not None
        if needs_consent and not Admission.objects.filter(participant=own).exists():
            raise PermissionDenied("Open the link in a browser first, for consent.")

    @extend_schema(operation_id="work_questionnaire", responses=WorkQuestionnaireSerializer)
    def get(self, request: Request) -> Response:
        # `asked` lacks the condition of entry.
        due = {
            when: [
                question.asked.model_dump(exclude={"copy_value", "positive"})
                for question in questions_at(self.participant.round, when)
            ]
            if self._is_open(when)
            else []
            for when in get_args(When)
        }
        reply = reply_of(self.participant, "before")
        return Response(due | {"turned_away": reply is not None and reply.turned_away})

    @extend_schema(
        operation_id="work_questionnaire_reply",
        request=WorkReplySerializer,
        responses=WorkQuestionnaireSerializer,
    )
    def post(self, request: Request) -> Response:
        """The first reply stands, so sending it again is safe."""
        given = self.validated(WorkReplySerializer)
        if self._is_open(given["when"]):
            send_reply(participant=self.participant, **given)
        elif reply_of(self.participant, given["when"]) is None:
            raise InputError("There are no such questions to answer now.")
        return self.get(request)

    def _is_open(self, when: When) -> bool:
        return is_due(self.participant, when) and (when == "after" or not barred(self.participant))


urlpatterns = [
    path("work/questionnaire/", WorkQuestionnaire.as_view()),
    path("work/guidelines/", WorkGuidelines.as_view()),
    path("work/task/", WorkTask.as_view()),
    path("work/answers/", WorkAnswers.as_view()),
]
