"""The classes that the API's settings name: tokens, JSON bodies and pages."""

import json
import re
from typing import Any

from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework.authentication import BaseAuthentication
from rest_framework.exceptions import AuthenticationFailed, ParseError
from rest_framework.pagination import PageNumberPagination
from rest_framework.parsers import JSONParser
from rest_framework.request import Request

from metaphorum.projects.credentials import digest_of
from metaphorum.projects.models import Token, User

_NOT_TEXT = re.compile("\\\\u0000|[\ud800-\udfff]")


class TokenAuthentication(BaseAuthentication):
    """Sent as `Authorization: Bearer TOKEN`."""

    def authenticate(self, request: Request) -> tuple[User, Token] | None:
        scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() not in ("bearer", "token"):
            return None
        tokens = Token.objects.select_related("user").filter(kind=Token.Kind.API)
        token = tokens.filter(digest=digest_of(secret.strip())).first()
        if token is None or not token.is_valid or not token.user.is_active:
            raise AuthenticationFailed("The token is unknown, expired or revoked.")
        return token.user, token

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"


class _TokenScheme(OpenApiAuthenticationExtension):
    target_class = TokenAuthentication
    name = "token"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}


class StorableJSONParser(JSONParser):
    """Refuses what one of the databases could not store."""

    def parse(self, *arguments: Any, **options: Any) -> Any:
        try:
            data = super().parse(*arguments, **options)
            # 1e999 is read as infinity.
            written = json.dumps(data, ensure_ascii=False, allow_nan=False)
        except RecursionError:
            raise ParseError("The JSON is nested too deeply.") from None
        except ValueError:
            raise ParseError("The JSON holds a number that is too large.") from None
        if _NOT_TEXT.search(written.replace("\\\\", "")):
            raise ParseError("The JSON holds a NUL or half of a character, which are not text.")
        return data


class Paging(PageNumberPagination):
    page_size = 100
    page_size_query_param = "page_size"
    max_page_size = 1000
