from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from metaphorum.projects.api.serializers import NewTokenSerializer, TokenSerializer
from metaphorum.projects.api_base import AccountAPIView
from metaphorum.projects.tokens import api_tokens, create_api_token, revoke_token


class TokenList(AccountAPIView):
    @extend_schema(responses=TokenSerializer(many=True))
    def get(self, request: Request) -> Response:
        return self.paged(api_tokens().filter(user=self.user), TokenSerializer)

    @extend_schema(request=NewTokenSerializer, responses={201: NewTokenSerializer})
    def post(self, request: Request) -> Response:
        token, secret = create_api_token(user=self.user, **self.validated(NewTokenSerializer))
        return Response({**TokenSerializer(token).data, "token": secret}, status=201)


class TokenDetail(AccountAPIView):
    @extend_schema(responses={204: None})
    def delete(self, request: Request, token_id: int) -> Response:
        token = get_object_or_404(api_tokens(), user=self.user, pk=token_id)
        revoke_token(token=token, by=self.user)
        return Response(status=204)
