"""Runs a WSGI application for aiohttp, so that a slow connection holds no thread.

The event loop does all the waiting. A request reaches a thread once it has arrived whole, and its
response leaves that thread before it is sent. The exception is a body that is larger than anyone
may send without an account: the application must be able to refuse it unread, so it reads that
itself, on threads that no page needs.
"""

import asyncio
import io
import sys
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from queue import SimpleQueue
from typing import Any, TypeVar
from urllib.parse import unquote_to_bytes
from wsgiref.types import WSGIApplication

from aiohttp import HttpVersion11, web
from django.db import connections

T = TypeVar("T")

_THREADS = 4
# What `limit_requests` lets anyone send.
_BUFFERED_BYTES = 2 << 20
# For all bodies that a process is receiving.
ARRIVING_BYTES = 64 << 20
# A transfer that makes no progress for this long is given up.
STALL_SECONDS: float = 120
_UPLOADS_AT_ONCE = 16
_BLOCK_BYTES = 128 << 10


class Gateway:
    def __init__(self, application: WSGIApplication) -> None:
        self._application = application
        self._pages = _PageThreads()
        self._uploads = ThreadPoolExecutor(_UPLOADS_AT_ONCE, "upload")
        self._bodies = _Bodies()

    async def __call__(self, request: web.BaseRequest) -> web.StreamResponse:
        environ = _environ(request)
        if (request.content_length or 0) > _BUFFERED_BYTES:
            environ["wsgi.input"] = io.BufferedReader(_Upload(request), _BLOCK_BYTES)
            loop = asyncio.get_running_loop()
            reply = await loop.run_in_executor(self._uploads, self._reply_to_upload, environ)
        else:
            body = await self._bodies.receive(request)
            environ["CONTENT_LENGTH"], environ["wsgi.input"] = str(len(body)), io.BytesIO(body)
            reply = await self._pages.run(_Reply, self._application, environ)
        if reply.is_complete:
            return web.Response(status=reply.status, headers=reply.headers, body=reply.block)
        try:
            return await self._stream(request, reply)
        finally:
            self._pages.run(reply.close)  # Not awaited: at a shutdown the threads may be gone.

    def close(self) -> None:
        self._pages.close()

    def _reply_to_upload(self, environ: dict[str, Any]) -> "_Reply":
        try:
            return _Reply(self._application, environ)
        finally:
            connections.close_all()  # These threads are many and mostly idle.

    async def _stream(self, request: web.BaseRequest, reply: "_Reply") -> web.StreamResponse:
        response = web.StreamResponse(status=reply.status, headers=reply.headers)
        try:
            await response.prepare(request)
            while reply.block and request.method != "HEAD":
                for start in range(0, len(reply.block), _BLOCK_BYTES):
                    async with asyncio.timeout(STALL_SECONDS):
                        await response.write(reply.block[start : start + _BLOCK_BYTES])
                await self._pages.run(reply.advance)
        except (TimeoutError, ConnectionError):
            _hang_up(request)
        return response


class _PageThreads:
    """In place of `run_in_executor`, whose two futures and their locks slow each answer."""

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._calls: SimpleQueue[Any] = SimpleQueue()
        for number in range(_THREADS):
            threading.Thread(target=self._work, name=f"page_{number}").start()

    def run(self, function: Callable[..., T], *arguments: Any) -> asyncio.Future[T]:
        future = self._loop.create_future()
        self._calls.put((future, function, arguments))
        return future

    def close(self) -> None:
        """They finish what is queued, and the process waits for that."""
        for _ in range(_THREADS):
            self._calls.put(None)

    def _work(self) -> None:
        while call := self._calls.get():
            self._call(*call)
            del call  # An idle thread must not keep a request's body.
        connections.close_all()

    def _call(self, future: asyncio.Future[T], function: Callable[..., T], arguments: Any) -> None:
        settle: Callable[[Any], object]
        outcome: Any
        try:
            settle, outcome = future.set_result, function(*arguments)
        except BaseException as error:
            settle, outcome = future.set_exception, error

        def deliver(settle: Callable[[Any], object], outcome: object) -> None:
            if not future.cancelled():
                settle(outcome)

        with suppress(RuntimeError):  # The loop has closed.
            self._loop.call_soon_threadsafe(deliver, settle, outcome)


class _Reply:
    """The application's response, a block at a time. Any thread may read the next block."""

    def __init__(self, application: WSGIApplication, environ: dict[str, Any]) -> None:
        self._content: Iterable[bytes] = application(environ, self._start)
        self._chunks = iter(self._content)
        self.is_complete = False
        self.advance()

    def _start(self, status: str, headers: list[tuple[str, str]], *_: Any) -> Any:
        self.status = int(status[:3])
        self.headers = [("Server", "Metaphorum"), *headers]  # The default names versions.

    def advance(self) -> None:
        chunks, size = [], 0
        for chunk in self._chunks:
            chunks.append(chunk)
            if (size := size + len(chunk)) >= _BLOCK_BYTES:
                break
        else:
            self._chunks = iter(())
            self.close()
        self.block = b"".join(chunks)

    def close(self) -> None:
        if not self.is_complete and hasattr(self._content, "close"):
            self._content.close()
        self.is_complete = True


class _Upload(io.RawIOBase):
    """A request's body, for a thread to read while it arrives."""

    def __init__(self, request: web.BaseRequest) -> None:
        self._request, self._loop = request, asyncio.get_running_loop()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        reading = _read(self._request, len(buffer))
        block = asyncio.run_coroutine_threadsafe(reading, self._loop).result()
        buffer[: len(block)] = block
        return len(block)


class _Bodies:
    """Those that are arriving. When they fill their memory the largest goes, never an answer."""

    def __init__(self) -> None:
        self._arriving: dict[int, tuple[web.BaseRequest, bytearray]] = {}
        self._bytes = 0

    async def receive(self, request: web.BaseRequest) -> bytes:
        key, body = id(request), bytearray()
        self._arriving[key] = request, body
        try:
            while not request.content.at_eof():
                block = await _read(request, _BLOCK_BYTES)
                if key not in self._arriving:
                    break
                body += block
                self._bytes += len(block)
                if len(body) > _BUFFERED_BYTES:
                    raise web.HTTPLengthRequired(text="A body of this size needs a Content-Length.")
                while self._bytes > ARRIVING_BYTES:
                    self._drop_largest()
            if key in self._arriving:
                return bytes(body)
        # aiohttp raises a RuntimeError if the connection was lost before the first read.
        except (TimeoutError, ConnectionError, RuntimeError, web.RequestPayloadError):
            _hang_up(request)
        finally:
            self._arriving.pop(key, None)
            self._bytes -= len(body)
        raise web.HTTPRequestTimeout

    def _drop_largest(self) -> None:
        key = max(self._arriving, key=lambda key: len(self._arriving[key][1]))
        request, body = self._arriving.pop(key)
        self._bytes -= len(body)
        body.clear()
        _hang_up(request)


async def _read(request: web.BaseRequest, most: int) -> bytes:
    if request.content.is_eof():
        return request.content.read_nowait(most)
    waits = request.headers.get("Expect", "").lower() == "100-continue"
    if waits and not request.content.total_bytes and request.version == HttpVersion11:
        await request.writer.write(b"HTTP/1.1 100 Continue\r\n\r\n")
    async with asyncio.timeout(STALL_SECONDS):
        return await request.content.read(most)


def _hang_up(request: web.BaseRequest) -> None:
    if request.transport is not None:
        request.transport.abort()


def _environ(request: web.BaseRequest) -> dict[str, Any]:
    headers: dict[str, str] = {}
    for raw_name, raw_value in request.raw_headers:
        if b"_" in raw_name:  # X_Forwarded_For would pass for the proxy's X-Forwarded-For.
            continue
        name = raw_name.decode("latin-1").upper().replace("-", "_")
        value = raw_value.decode("latin-1")
        if name not in ("CONTENT_TYPE", "CONTENT_LENGTH"):
            name = f"HTTP_{name}"
        if name in headers:
            value = headers[name] + ("; " if name == "HTTP_COOKIE" else ",") + value
        headers[name] = value
    host, port = request.get_extra_info("sockname", ("", 0))[:2]
    url = request.rel_url
    return headers | {
        "REQUEST_METHOD": request.method,
        "SCRIPT_NAME": "",
        "PATH_INFO": unquote_to_bytes(_as_sent(url.raw_path)).decode("latin-1"),
        "QUERY_STRING": _as_sent(url.raw_query_string).decode("latin-1"),
        "REMOTE_ADDR": request.remote or "",
        "SERVER_NAME": host,
        "SERVER_PORT": str(port),
        "SERVER_PROTOCOL": f"HTTP/{request.version.major}.{request.version.minor}",
        "wsgi.version": (1, 0),
        "wsgi.url_scheme": "http",  # Django decides whom to believe about TLS.
        "wsgi.errors": sys.stderr,
        "wsgi.multithread": True,
        "wsgi.multiprocess": True,
        "wsgi.run_once": False,
    }


def _as_sent(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")
