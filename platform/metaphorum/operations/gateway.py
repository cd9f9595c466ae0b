"""Runs a WSGI application for aiohttp, so that a slow connection holds no thread.

The event loop does all the waiting. A request reaches a thread once it has arrived whole, and its
response leaves that thread before it is sent. The exception is a body that is larger than anyone
may send without an account: the application must be able to refuse it unread, so it reads that
itself, on threads that no page needs.
"""

import asyncio
import io
import sys
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from tempfile import SpooledTemporaryFile
from typing import IO, Any
from urllib.parse import unquote_to_bytes
from wsgiref.types import WSGIApplication

from aiohttp import HttpVersion11, web
from django.db import connections

_THREADS = 4
# What `limit_requests` lets anyone send.
_BUFFERED_BYTES = 2 << 20
# A transfer that makes no progress for this long is given up.
STALL_SECONDS: float = 120
_UPLOADS_AT_ONCE = 16
_BLOCK_BYTES = 128 << 10


class Gateway:
    def __init__(self, application: WSGIApplication) -> None:
        self._application = application
        self._pages = ThreadPoolExecutor(_THREADS, "page")
        self._uploads = ThreadPoolExecutor(_UPLOADS_AT_ONCE, "upload")

    async def __call__(self, request: web.BaseRequest) -> web.StreamResponse:
        loop = asyncio.get_running_loop()
        environ = _environ(request)
        if (request.content_length or 0) > _BUFFERED_BYTES:
            environ["wsgi.input"] = io.BufferedReader(_Upload(request), _BLOCK_BYTES)
            reply = await loop.run_in_executor(self._uploads, self._reply_to_upload, environ)
        else:
            with SpooledTemporaryFile(_BLOCK_BYTES) as body:
                environ["CONTENT_LENGTH"] = str(await _receive(request, body))
                environ["wsgi.input"] = body
                reply = await loop.run_in_executor(self._pages, _Reply, self._application, environ)
        if reply.is_complete:
            return web.Response(status=reply.status, headers=reply.headers, body=reply.block)
        try:
            return await self._stream(request, reply)
        finally:
            await loop.run_in_executor(self._pages, reply.close)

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
                await asyncio.get_running_loop().run_in_executor(self._pages, reply.advance)
        except (TimeoutError, ConnectionError):
            _hang_up(request)
        return response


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


async def _receive(request: web.BaseRequest, body: IO[bytes]) -> int:
    """Store the whole body, and return its length."""
    size = 0
    try:
        while request.can_read_body:
            size += body.write(await _read(request, _BLOCK_BYTES))
            if size > _BUFFERED_BYTES:
                raise web.HTTPLengthRequired(text="A body of this size needs a Content-Length.")
    except (TimeoutError, ConnectionError, web.RequestPayloadError):
        _hang_up(request)
        raise web.HTTPRequestTimeout from None
    body.seek(0)
    return size


async def _read(request: web.BaseRequest, most: int) -> bytes:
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
