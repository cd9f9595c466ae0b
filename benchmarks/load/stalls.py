"""How long fresh visitors wait while 500 connections are idle or stalled, as on weak Wi-Fi.

    python -m benchmarks.load.stalls [--against CHECKOUT]

A visitor opens a new connection, loads their page and sends an answer. Each is timed on its own.
"""

import argparse
import itertools
import socket
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from benchmarks.load.clients import Annotator, Failed, summary_of
from benchmarks.load.sites import Site

PATIENCE = 5
_POST = "POST {link} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/x-www-form-urlencoded"
# What each kind of connection sends before it stops. None of them reads.
STALLS = {
    "silent": "",
    "headers": "GET {link} HTTP/1.1\r\nHost: loc",
    "answer": _POST + "\r\nContent-Length: 80\r\n\r\nsubmission=",
    "upload": _POST + "\r\nContent-Length: 50000000\r\n\r\nfile=",
    "kept alive": "GET /static/workbench/workbench.js HTTP/1.1\r\nHost: localhost\r\n\r\n",
}


@contextmanager
def stalled(port: int, kind: str, count: int, link: str) -> Iterator[list[socket.socket]]:
    with ExitStack() as held:
        address = ("127.0.0.1", port)
        clients = [held.enter_context(socket.create_connection(address, 60)) for _ in range(count)]
        for client in clients:
            client.sendall(STALLS[kind].format(link=link).encode())
        yield clients


def visit_beside(port: int, links: list[str], stalls: dict[str, int], seconds: float) -> str:
    """Keep `seconds` under the time after which the server gives up on a connection."""
    waits = []
    with ExitStack() as held:
        for kind, count in stalls.items():
            held.enter_context(stalled(port, kind, count, links[0]))
        until, turns = time.perf_counter() + seconds, itertools.cycle(links)
        while len(waits) < 2 or time.perf_counter() < until:
            visitor = Annotator(port, next(turns), PATIENCE)
            for step in (visitor.open, visitor.answer):
                start = time.perf_counter()
                try:
                    step()
                except Failed:
                    return f"no page within {PATIENCE} s"
                waits.append(time.perf_counter() - start)
            time.sleep(0.05)
    return f"{len(waits)} requests; {summary_of(waits)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", type=Path, help="also measure this checkout")
    parser.add_argument("--connections", type=int, default=500)
    parser.add_argument("--seconds", type=float, default=5, help="of each case")
    arguments = parser.parse_args()
    count = arguments.connections
    cases = {
        "none": {},
        **{kind: {kind: count} for kind in STALLS},
        "mixed": dict.fromkeys(STALLS, count // len(STALLS)),
    }
    for checkout in (None, arguments.against) if arguments.against else (None,):
        with tempfile.TemporaryDirectory() as folder:
            site = Site(Path(folder), checkout)
            site.create(rating={"units": 2000, "annotators": 20})
            with site.serving():
                for name, stalls in cases.items():
                    found = visit_beside(site.port, site.links("rating"), stalls, arguments.seconds)
                    print(f"{checkout or 'Metaphorum'}, {name}: {found}", flush=True)


if __name__ == "__main__":
    main()
