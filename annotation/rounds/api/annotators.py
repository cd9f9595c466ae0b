"""A round's annotators, their links and their exclusion."""

from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.rounds import exclusions, people
from annotation.rounds.api.base import RoundAPIView
from annotation.rounds.roster import roster
from metaphorum.projects.access import MANAGERS


class RosterEntrySerializer(serializers.Serializer[Any]):
    pseudonym = serializers.CharField()
    simulated = serializers.BooleanField()
    answered = serializers.IntegerField()
    last_active_at = serializers.DateTimeField(allow_null=True)
    median_seconds = serializers.FloatField(allow_null=True)
    agreement = serializers.FloatField(allow_null=True)
    exclusion_reason = serializers.CharField(allow_null=True)
    member = serializers.CharField(allow_null=True, help_text="Their user name.")
    note = serializers.CharField(allow_blank=True)
    unblinded = serializers.BooleanField(help_text="They are or were a manager or researcher.")


class AnnotatorNoteSerializer(serializers.Serializer[Any]):
    note = serializers.CharField(
        allow_blank=True, max_length=people.LONGEST_NOTE, help_text="Who they are. Not exported."
    )


class InvitationSerializer(serializers.Serializer[Any]):
    count = serializers.IntegerField(default=0, min_value=0, max_value=people.MOST_INVITATIONS)
    pseudonyms = serializers.ListField(
        child=serializers.CharField(), default=list, help_text="Annotators from other rounds."
    )
    notes = serializers.ListField(
        child=serializers.CharField(allow_blank=True, max_length=people.LONGEST_NOTE),
        default=list,
        help_text="Who each new annotator is. There is at least one new annotator for each.",
    )
    simulated = serializers.BooleanField(default=False, help_text="For scripts, not people.")
    days = serializers.IntegerField(default=people.LINK_DAYS, min_value=1, max_value=3650)


class PersonalLinkSerializer(serializers.Serializer[Any]):
    pseudonym = serializers.CharField()
    url = serializers.CharField()


class InvitedSerializer(serializers.Serializer[Any]):
    links = PersonalLinkSerializer(many=True)


class StatedReasonSerializer(serializers.Serializer[Any]):
    reason = serializers.CharField(max_length=2000)


class Annotators(RoundAPIView):
    read_roles = MANAGERS

    @extend_schema(operation_id="annotators_list", responses=RosterEntrySerializer(many=True))
    def get(self, request: Request, **_: Any) -> Response:
        return self.paged(roster(self.round), RosterEntrySerializer)

    @extend_schema(
        operation_id="annotators_invite",
        request=InvitationSerializer,
        responses={201: InvitedSerializer},
    )
    def post(self, request: Request, **_: Any) -> Response:
        links = people.invite(
            round=self.round, user=self.user, **self.validated(InvitationSerializer)
        )
        made = [{"pseudonym": pseudonym, "url": url} for pseudonym, url in links.items()]
        return Response({"links": made}, status=201)


class PersonalLink(RoundAPIView):
    @extend_schema(
        operation_id="link_reissue", request=None, responses={201: PersonalLinkSerializer}
    )
    def post(self, request: Request, pseudonym: str, **_: Any) -> Response:
        url = people.reissue_link(round=self.round, pseudonym=pseudonym, user=self.user)
        return Response({"pseudonym": pseudonym, "url": url}, status=201)

    @extend_schema(operation_id="link_revoke", responses={204: None})
    def delete(self, request: Request, pseudonym: str, **_: Any) -> Response:
        people.revoke_links(round=self.round, pseudonym=pseudonym, user=self.user)
        return Response(status=204)


class Note(RoundAPIView):
    @extend_schema(
        operation_id="annotators_note", request=AnnotatorNoteSerializer, responses={204: None}
    )
    def put(self, request: Request, pseudonym: str, **_: Any) -> Response:
        given = self.validated(AnnotatorNoteSerializer)
        people.set_note(project=self.round.project, pseudonym=pseudonym, user=self.user, **given)
        return Response(status=204)


class Exclude(RoundAPIView):
    @extend_schema(
        operation_id="annotators_exclude", request=StatedReasonSerializer, responses={204: None}
    )
    def post(self, request: Request, pseudonym: str, **_: Any) -> Response:
        given = self.validated(StatedReasonSerializer)
        exclusions.exclude_annotator(round=self.round, pseudonym=pseudonym, user=self.user, **given)
        return Response(status=204)


class Reinstate(RoundAPIView):
    @extend_schema(
        operation_id="annotators_reinstate", request=StatedReasonSerializer, responses={204: None}
    )
    def post(self, request: Request, pseudonym: str, **_: Any) -> Response:
        given = self.validated(StatedReasonSerializer)
        exclusions.reinstate_annotator(
            round=self.round, pseudonym=pseudonym, user=self.user, **given
        )
        return Response(status=204)
