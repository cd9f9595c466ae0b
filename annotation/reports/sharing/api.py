from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.reports.forms import options_from
from annotation.reports.sharing import links
from annotation.rounds.api.base import RoundAPIView
from metaphorum.projects.access import MANAGERS


class SharedLinkSerializer(serializers.Serializer[Any]):
    id = serializers.IntegerField(read_only=True)
    label = serializers.CharField(  # type: ignore[assignment]
        default="", allow_blank=True, max_length=links.LONGEST_LABEL, help_text="Who it is for."
    )
    created_at = serializers.DateTimeField(read_only=True)
    expires_at = serializers.DateTimeField(read_only=True)


class NewSharedLinkSerializer(SharedLinkSerializer):
    days = serializers.IntegerField(
        min_value=1, max_value=links.MOST_DAYS, default=links.DEFAULT_DAYS, write_only=True
    )
    url = serializers.CharField(read_only=True, help_text="Shown this once.")


class SharedLinkList(RoundAPIView):
    read_roles = MANAGERS

    @extend_schema(operation_id="shared_links_list", responses=SharedLinkSerializer(many=True))
    def get(self, request: Request, **_: Any) -> Response:
        return self.paged(links.links_of(self.round), SharedLinkSerializer)

    @extend_schema(
        operation_id="shared_links_create",
        summary="Make a read-only link to the round's results",
        description="It takes the report's query parameters, and keeps all but `by`.",
        request=NewSharedLinkSerializer,
        responses={201: NewSharedLinkSerializer},
    )
    def post(self, request: Request, **_: Any) -> Response:
        given = self.validated(NewSharedLinkSerializer)
        given["options"] = options_from(request.query_params)
        link, url = links.share_results(round=self.round, user=self.user, **given)
        return Response({**SharedLinkSerializer(link).data, "url": url}, status=201)


class SharedLinkDetail(RoundAPIView):
    @extend_schema(operation_id="shared_links_revoke", responses={204: None})
    def delete(self, request: Request, link: int, **_: Any) -> Response:
        links.revoke_link(round=self.round, link=link, user=self.user)
        return Response(status=204)
