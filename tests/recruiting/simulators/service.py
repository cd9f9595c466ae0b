"""A JSON service on loopback, with a clock that tests move and faults that tests schedule."""

import json
import threading
import time
from collections import Counter, defaultdict, deque
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Refusal(Exception):
    def __init__(self, status, body, headers=None):
        self.reply = (status, body, headers or {})


class _Dropped(Exception):
    pass


class Service:
    """Subclasses give `route(request) -> (operation, action)`, `failure` and `throttled`."""

    def __init__(self):
        self.calls = Counter()
        self.throttle_every = 0
        self._skew = 0
        self._faults = defaultdict(deque)
        self._lock = threading.RLock()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.service = self
        self.origin = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def now(self):
        return time.time() + self._skew

    def advance(self, seconds):
        self._skew += seconds

    def fail(self, operation, *, when, how="drop", times=1):
        """Spoil the next calls "before" or "after" acting.

        `how` is "drop" (close the connection), "500", "throttle", or a function to run before
        dropping, such as one that kills the caller.
        """
        self._faults[operation].extend([(when, how)] * times)

    def mend(self):
        self._faults.clear()

    def answer(self, request):
        with self._lock:
            try:
                operation, action = self.route(request)
                self.calls[operation] += 1
                if self.throttle_every and self.calls.total() % self.throttle_every == 0:
                    raise self.throttled()
                faults = self._faults[operation]
                when, how = faults.popleft() if faults else (None, None)
                if when == "before":
                    self._spoil(how)
                try:
                    return action()
                finally:
                    if when == "after":
                        self._spoil(how)
            except Refusal as refusal:
                return refusal.reply

    def _spoil(self, how):
        if how == "500":
            raise self.failure()
        if how == "throttle":
            raise self.throttled()
        if callable(how):
            how()
        raise _Dropped


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def _serve(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        try:
            status, body, headers = self.server.service.answer(self)
        except _Dropped:
            self.close_connection = True
            return
        is_page = isinstance(body, str)
        payload = (body if is_page else json.dumps(body)).encode()
        kind = "text/html; charset=utf-8" if is_page else "application/json"
        self.send_response(status)
        for name, value in {"Content-Type": kind, **headers}.items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(payload)))
        self.end_headers()
        self.wfile.write(payload)

    do_GET = do_POST = do_PATCH = do_DELETE = _serve

    def log_message(self, *_):
        pass
