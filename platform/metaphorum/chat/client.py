"""One request to an endpoint, through the official client, and what its failures mean."""

import json
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from email.utils import parsedate_to_datetime
from enum import Enum, auto
from math import ceil, isfinite
from typing import Any
from urllib.parse import urlsplit

import openai
from django.utils.translation import gettext as _

from metaphorum.chat.endpoints import Endpoint, mask_keys, variable
from metaphorum.chat.messages import Ending, Reply, Request

_CONNECT_SECONDS = 10
_LONGEST_EXPLANATION = 400
_SHORTENED_FROM = 16


class Cause(Enum):
    THROTTLED = auto()
    UNAVAILABLE = auto()
    """The server is down or overloaded, whatever the request."""
    BROKEN = auto()
    """It failed on this request, and may not next time."""
    LOST = auto()
    """No reply came, though the model may have written one and billed it."""
    REJECTED = auto()
    """This request will never do."""
    FATAL = auto()
    """No request will."""


class CallFailed(Exception):
    """Its message holds no key and no address, so members may read it."""

    def __init__(self, cause: Cause, message: str, wait: float | None = None) -> None:
        super().__init__(message)
        self.cause, self.wait = cause, wait


class Client:
    """It never retries: the caller does, since all its calls must pause together."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        key = endpoint.key or "none"
        # The client would take these from the environment, where they are for another server.
        headers: dict[str, Any] = {
            "Authorization": f"Bearer {key}",
            "OpenAI-Organization": openai.omit,
            "OpenAI-Project": openai.omit,
        }
        self._api = openai.OpenAI(
            base_url=endpoint.url,
            api_key=key,
            default_headers=headers,
            max_retries=0,
            timeout=openai.Timeout(endpoint.timeout, connect=_CONNECT_SECONDS),
            http_client=openai.DefaultHttpxClient(follow_redirects=False),
        )

    def close(self) -> None:
        self._api.close()

    def complete(self, model: str, request: Request) -> Reply:
        fields: dict[str, Any] = {"model": model, "messages": request.turns}
        if request.reasoning_effort:
            # OpenAI's reasoning models refuse a temperature, and the limit by its older name.
            fields["reasoning_effort"] = request.reasoning_effort
            fields["max_completion_tokens"] = request.max_new_tokens
        else:
            fields |= {"max_tokens": request.max_new_tokens, "temperature": request.temperature}
        if request.top_p < 1:
            fields["top_p"] = request.top_p
        if request.seed is not None:
            fields["seed"] = request.seed + request.sample
        with self._explained():
            answer = self._api.chat.completions.with_raw_response.create(**fields)
            return _reply(json.loads(answer.content), request)

    def models(self) -> list[str]:
        with self._explained():
            answer = self._api.models.with_raw_response.list()
            return [_storable(model["id"]) for model in json.loads(answer.content)["data"]]

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except openai.APIStatusError as error:
            raise self._refusal(error) from None
        except openai.APIConnectionError as error:
            if type(error.__cause__).__name__.startswith(("Connect", "Proxy")):
                message = _("The server cannot be reached. Check %(variable)s, and that it runs.")
                raise self._failure(Cause.UNAVAILABLE, message, "URL") from None
            if isinstance(error, openai.APITimeoutError):
                message = _("No reply came in time. %(variable)s sets the seconds to wait.")
                raise self._failure(Cause.LOST, message, "TIMEOUT") from None
            raise CallFailed(Cause.LOST, _("The connection broke before the reply.")) from None
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            message = _("The answer is not in OpenAI's format. Check %(variable)s.")
            raise self._failure(Cause.LOST, message, "URL") from None

    def _failure(self, cause: Cause, message: str, setting: str) -> CallFailed:
        return CallFailed(cause, message % {"variable": variable(self._endpoint.name, setting)})

    def _refusal(self, error: openai.APIStatusError) -> CallFailed:
        status = error.status_code
        if status == 401:
            # Servers quote a part of the key that they refuse.
            message = _("The server refused the key (401). Check %(variable)s.")
            return self._failure(Cause.FATAL, message, "KEY")
        said = _("The server answered %(status)d: %(reason)s") % {
            "status": status,
            "reason": self._reason(error.body) or error.response.reason_phrase,
        }
        if status == 429 and error.code != "insufficient_quota":
            cause = Cause.THROTTLED
        elif status in (502, 503, 529):
            cause = Cause.UNAVAILABLE
        elif status == 504:
            cause = Cause.LOST
        elif status >= 500 or status in (408, 409):
            cause = Cause.BROKEN
        elif status in (400, 413, 422):
            cause = Cause.REJECTED
        else:
            cause = Cause.FATAL
        return CallFailed(cause, said, _asked_wait(error.response.headers))

    def _reason(self, body: object) -> str:
        said = body.get("message") or body.get("detail") or body if isinstance(body, dict) else body
        reason, key = " ".join(_storable(str(said or "")).split()), self._endpoint.key
        address = urlsplit(self._endpoint.url).netloc
        private = [rf"(?<!\w){re.escape(each)}(?!\w)" for each in (address, key) if each]
        if len(key) >= _SHORTENED_FROM:
            # Gateways quote a key's two ends, as in sk-abcde...wxyz.
            private += [rf"{re.escape(key[:8])}\S*", rf"[*.…]{re.escape(key[-4:])}(?!\w)"]
        reason = re.sub("|".join(private), "***", reason)
        return reason[:_LONGEST_EXPLANATION]


def _reply(body: Any, request: Request) -> Reply:
    choice, usage = body["choices"][0], body.get("usage") or {}
    content, refusal = (choice["message"].get(name) or "" for name in ("content", "refusal"))
    if isinstance(content, list):
        content = "".join(part["text"] for part in content if part["type"] == "text")
    text, stopped_by = _storable(content or refusal), choice.get("finish_reason")
    if stopped_by == "error":
        raise CallFailed(Cause.LOST, _("The connection broke before the reply."))
    if refusal or stopped_by in ("content_filter", "refusal"):
        ending = Ending.REFUSED
    else:
        ending = Ending.CUT if stopped_by in ("length", "model_length") else Ending.WHOLE
    return Reply(
        text,
        ending,
        _tokens(usage.get("prompt_tokens"), request.likely_input_tokens),
        _tokens(usage.get("completion_tokens"), ceil(len(text.encode()) / 4)),
        _storable(str(body.get("model") or ""))[:200],
    )


def _tokens(reported: object, estimate: int) -> int:
    return reported if isinstance(reported, int) and 0 <= reported < 2**31 else estimate


def _storable(text: str) -> str:
    """PostgreSQL can store neither NUL nor half of a surrogate pair."""
    whole = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return mask_keys(whole.replace("\0", "\ufffd"))


def _asked_wait(headers: Mapping[str, str]) -> float | None:
    """In seconds. `Retry-After` holds a number or a date."""
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        with suppress(ValueError):
            if isfinite(seconds := float(headers.get(name, "")) / per_second):
                return max(seconds, 0)
    with suppress(ValueError):
        return max(
            parsedate_to_datetime(headers.get("retry-after", "")).timestamp() - time.time(), 0
        )
    return None
