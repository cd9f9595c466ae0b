"""The web server, with the connections of a bad network."""

import asyncio
import hashlib
import socket
import threading
from contextlib import ExitStack, suppress

import httpx
import pytest

from benchmarks.load.stalls import STALLS, stalled
from metaphorum.operations import gateway, web_server
from metaphorum.site.wsgi import application as site
from tests.servers import wait_until

MEGABYTE = 1 << 20


@pytest.fixture
def port_of():
    stop = threading.Event()
    with socket.create_server(("127.0.0.1", 0), backlog=1024) as listener, ExitStack() as running:

        def serve(application):
            serving = web_server.serve_application(application, listener, stop)
            thread = threading.Thread(target=asyncio.run, args=[serving])
            thread.start()
            running.callback(thread.join)
            running.callback(listener.shutdown, socket.SHUT_RDWR)
            running.callback(stop.set)
            return listener.getsockname()[1]

        yield serve


def client_of(port):
    return httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=60)


class Probe:
    """Answers with the digest of what it was sent, and at /endless without end."""

    def __init__(self):
        self.seen, self.downloads_ended = [], 0

    def __call__(self, environ, start):
        self.seen.append(environ)
        start("200 OK", [("Set-Cookie", "a=1"), ("Set-Cookie", "b=2")])
        if environ["PATH_INFO"] == "/endless":
            return self._endless()
        with suppress(OSError):
            body = environ["wsgi.input"].read()
            return [body if environ["PATH_INFO"] == "/echo" else hashlib.md5(body).digest()]
        return []

    def _endless(self):
        try:
            while True:
                yield bytes(4096)
        finally:
            self.downloads_ended += 1


def test_pages_are_served_beside_500_stalled_connections(port_of, transactional_db):
    web_server._allow_many_connections()  # Both ends are in this process.
    port = port_of(site)
    with ExitStack() as held, client_of(port) as visitor:
        for kind in STALLS:
            held.enter_context(stalled(port, kind, 500 // len(STALLS), "/w/unknown/"))
        assert "Sign in" in visitor.get("/sign-in/").text
        assert visitor.post("/sign-in/", data={"username": "x"}).status_code == 403
        script = visitor.get("/static/workbench/workbench.js")
        assert len(script.content) == int(visitor.head(script.url).headers["Content-Length"])


def test_a_strangers_large_body_is_refused_before_it_is_sent(port_of, transactional_db):
    with socket.create_connection(("127.0.0.1", port_of(site)), timeout=60) as client:
        client.sendall(
            b"POST /sign-in/ HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\n"
            b"Content-Length: 5000000000\r\n\r\n"
        )
        assert client.recv(12) == b"HTTP/1.1 413"


def test_stalled_uploads_and_downloads_hold_up_no_page(port_of):
    port = port_of(probe := Probe())
    with ExitStack() as held:
        held.enter_context(stalled(port, "upload", 20, "/"))
        for _ in range(8):
            client = held.enter_context(socket.create_connection(("127.0.0.1", port)))
            client.sendall(b"GET /endless HTTP/1.1\r\nHost: localhost\r\n\r\n")
        wait_until(lambda: len(probe.seen) >= 16 + 8)
        with client_of(port) as visitor:
            assert visitor.post("/echo", content=b"hello").content == b"hello"
    wait_until(lambda: probe.downloads_ended == 8)


def test_what_stalls_is_given_up_and_half_an_answer_never_arrives(port_of, monkeypatch, caplog):
    monkeypatch.setattr(gateway, "STALL_SECONDS", 0.2)
    monkeypatch.setattr(web_server, "IDLE_SECONDS", 0.2)
    port = port_of(probe := Probe())
    for kind in ("silent", "headers", "answer"):
        with stalled(port, kind, 1, "/") as (client,), suppress(ConnectionResetError):
            assert client.recv(1) == b""
    assert probe.seen == []
    monkeypatch.setattr(web_server, "IDLE_SECONDS", 30)
    with socket.create_connection(("127.0.0.1", port)) as client:
        client.sendall(b"GET /endless HTTP/1.1\r\nHost: localhost\r\n\r\n")
        wait_until(lambda: probe.downloads_ended)
    assert caplog.text == ""


def test_half_an_answer_never_arrives_from_a_connection_that_ends(port_of, caplog):
    port = port_of(probe := Probe())
    for rest in (b"Content-Length: 9\r\n\r\nq=1", b"Transfer-Encoding: chunked\r\n\r\n1\r\nq\r\n"):
        with socket.create_connection(("127.0.0.1", port), timeout=60) as client:
            client.sendall(b"POST / HTTP/1.1\r\nHost: localhost\r\n" + rest)
            client.shutdown(socket.SHUT_WR)
            with suppress(ConnectionResetError):
                assert client.recv(1) == b""
    assert (probe.seen, caplog.text) == ([], "")


def test_stalled_bodies_share_a_limited_memory_and_the_largest_goes_first(port_of, monkeypatch):
    monkeypatch.setattr(gateway, "ARRIVING_BYTES", 50_000)
    address = ("127.0.0.1", port := port_of(Probe()))
    head = b"POST / HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n"
    with ExitStack() as held:
        answer, large, middling = (
            held.enter_context(socket.create_connection(address, timeout=60)) for _ in range(3)
        )
        for client, size in ((answer, 100), (large, 40_000), (middling, 20_000)):
            client.sendall(head % (size + 1) + bytes(size))
        with suppress(ConnectionResetError):
            assert large.recv(1) == b""
        for client in (answer, middling):
            client.sendall(b"!")
            assert client.recv(12) == b"HTTP/1.1 200"
    with client_of(port) as client:  # All of the memory is free again.
        assert client.post("/echo", content=bytes(50_000)).content == bytes(50_000)


def test_a_failure_in_the_application_costs_no_thread(port_of):
    def failing(environ, start):
        raise ValueError

    with client_of(port_of(failing)) as client:
        assert [client.get("/").status_code for _ in range(6)] == [500] * 6


@pytest.mark.parametrize("size", [0, 1, 128 << 10, 2 * MEGABYTE, 2 * MEGABYTE + 1, 9 * MEGABYTE])
def test_a_body_arrives_whole_both_ways(port_of, size):
    body = hashlib.shake_128().digest(size)
    with client_of(port_of(Probe())) as client:
        for _ in range(2):  # The connection is still good afterwards.
            assert client.post("/echo", content=body).content == body


def test_a_body_in_chunks_gets_a_length_or_is_refused(port_of):
    with client_of(port_of(probe := Probe())) as client:
        assert client.post("/echo", content=iter([b"ab", b"c"])).content == b"abc"
        assert probe.seen[0]["CONTENT_LENGTH"] == "3"
        assert client.post("/", content=iter([bytes(MEGABYTE)] * 3)).status_code == 411


@pytest.mark.parametrize("size", [3, 3 * MEGABYTE])
def test_a_client_that_waits_for_leave_to_send_gets_it(port_of, size):
    with socket.create_connection(("127.0.0.1", port_of(Probe())), timeout=60) as client:
        client.sendall(
            b"POST / HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\nConnection: close\r\n"
            b"Content-Length: %d\r\n\r\n" % size
        )
        assert client.recv(100) == b"HTTP/1.1 100 Continue\r\n\r\n"
        client.sendall(bytes(size))
        with client.makefile("rb") as response:
            assert response.read().endswith(hashlib.md5(bytes(size)).digest())


def test_a_request_reaches_the_application_as_it_was_sent(port_of):
    headers = [
        ("X-Forwarded-For", "a"),
        ("X_Forwarded_For", "forged"),
        ("X-Forwarded-For", "b"),
        ("X-Forwarded-Proto", "https"),
    ]
    with client_of(port_of(probe := Probe())) as client:
        response = client.get("/月%20+%2525/?q=%26+月", headers=headers)
    (environ,) = probe.seen
    assert environ["PATH_INFO"].encode("latin-1").decode() == "/月 +%25/"
    assert environ["QUERY_STRING"] == "q=%26+%E6%9C%88"
    assert environ["HTTP_X_FORWARDED_FOR"] == "a,b"
    assert (environ["REMOTE_ADDR"], environ["wsgi.url_scheme"]) == ("127.0.0.1", "http")
    assert response.headers.get_list("Set-Cookie") == ["a=1", "b=2"]
