"""A simulated server of OpenAI's chat completions API, on loopback. No model runs."""

import json
import re
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

KEY = "sk-stand-in-Zq7Lw2Xc9Vb4"
_FIELDS = {
    *("model", "messages", "max_tokens", "max_completion_tokens", "temperature", "top_p", "seed"),
    "reasoning_effort",
}


@dataclass
class Raw:
    """A response other than a completion. With no status, the connection is dropped."""

    status: int | None
    body: object = ""
    headers: dict = field(default_factory=dict)


def error(status, message="No.", code=None, **headers):
    body = {"error": {"message": message, "type": "error", "param": None, "code": code}}
    return Raw(status, body, {name.replace("_", "-"): value for name, value in headers.items()})


def completion(content, finish_reason="stop", refusal=None):
    message = {"role": "assistant", "content": content, "refusal": refusal}
    choice = {"index": 0, "message": message, "finish_reason": finish_reason, "logprobs": None}
    body = {"id": "chatcmpl-1", "object": "chat.completion", "created": 0, "choices": [choice]}
    usage = {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15}
    return Raw(200, body | {"model": "simulated-2026", "usage": usage})


def said(request):
    return request["messages"][-1]["content"]


def parts_of(request):
    """A judge's material, by the name of each part."""
    tag = re.search(r"<(part-\w+) name", request["messages"][0]["content"])[1]
    return dict(re.findall(rf'<{tag} name="(.*?)">\n(.*?)\n</{tag}>', said(request), re.DOTALL))


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        models = {"object": "list", "data": [{"id": "simulated", "object": "model"}]}
        self._send(self._refusal("/v1/models") or Raw(200, models))

    def do_POST(self):
        request, server = (
            json.loads(self.rfile.read(int(self.headers["Content-Length"]))),
            self.server,
        )
        with server.lock:
            server.requests.append(request)
            server.times.append(time.monotonic())
            server.headers = self.headers
            server.open += 1
            server.most_open = max(server.most_open, server.open)
        if unknown := request.keys() - _FIELDS:
            answer = error(400, f"Unrecognized request argument supplied: {min(unknown)}")
        else:
            answer = self._refusal("/v1/chat/completions") or server.answer(request)
        with server.lock:
            server.open -= 1
        if not isinstance(answer, Raw):
            answer = completion(answer if isinstance(answer, str) else json.dumps(answer))
        self._send(answer)

    def _refusal(self, path):
        given = self.headers.get("Authorization", "").removeprefix("Bearer ")
        if given != KEY:
            return error(401, f"Incorrect API key provided: {given}.", "invalid_api_key")
        return None if self.path == path else error(404, "Unknown request URL.")

    def _send(self, answer):
        if answer.status is None:
            self.close_connection = True
            return
        body = (answer.body if isinstance(answer.body, str) else json.dumps(answer.body)).encode()
        with suppress(ConnectionError):
            self.send_response(answer.status)
            own = {"Content-Type": "application/json", "Content-Length": len(body)}
            for name, value in (own | answer.headers).items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *_):
        pass


class StandIn(ThreadingHTTPServer):
    """`answer` takes a request's body, and returns a text, JSON for a text, or a `Raw`."""

    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answer = lambda request: f"Re: {said(request)}"
        self.requests, self.times, self.lock = [], [], threading.Lock()
        self.open = self.most_open = 0
        self.released = threading.Event()
        self.environment = {
            "METAPHORUM_ENDPOINT_LOCAL_URL": f"http://127.0.0.1:{self.server_port}/v1",
            "METAPHORUM_ENDPOINT_LOCAL_KEY": KEY,
            "METAPHORUM_ENDPOINT_LOCAL_PROJECTS": "study",
        }

    def hang(self):
        self.released.wait(600)
        return Raw(None)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.released.set()
        self.shutdown()
        self.server_close()


@pytest.fixture
def endpoint(monkeypatch):
    """The endpoint `local`, which the project `study` may use. Retries wait only a moment."""
    monkeypatch.setattr("metaphorum.chat.hosted.FIRST_WAIT", 0.001)
    monkeypatch.setattr("metaphorum.chat.hosted._TICK", 0.01)
    with StandIn() as server:
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        yield server
