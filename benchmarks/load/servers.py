"""Other web servers beside ours, each with the whole site in one process.

    pip install a2wsgi granian gunicorn hypercorn httptools uvicorn waitress
    python -m benchmarks.load.servers

Each has four threads where it can be told so, and its defaults otherwise, but for limits on
connections and bodies that the site would pass.
"""

import argparse
import socket
import sys
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

from benchmarks.load.clients import Annotator, Browser, rate_without_pauses
from benchmarks.load.sites import Site
from benchmarks.load.stalls import stalled, visit_beside
from tests.servers import free_port, wait_until

SITE = "metaphorum.site.wsgi:application"
COMMANDS = {
    "ours": "metaphorum web --processes 1 --port {port}",
    "gunicorn": "gunicorn -k gthread --threads 4 --keep-alive 30 -b 127.0.0.1:{port} " + SITE,
    "waitress": "waitress --connection-limit=1000 --listen=127.0.0.1:{port} " + SITE,
    "granian": "granian --interface wsgi --blocking-threads 4 --port {port} " + SITE,
    "hypercorn": "hypercorn --workers 0 --keep-alive 30 -b 127.0.0.1:{port} " + SITE,
    "uvicorn": "uvicorn --interface wsgi --no-access-log --port {port} " + SITE,
}
TURNS = 3


def refuses_unread(port: int, link: str) -> bool:
    """Or else anyone could fill the disk or the memory."""
    with stalled(port, "upload", 1, link) as (client,), suppress(socket.timeout):
        client.settimeout(3)
        return client.recv(12).endswith(b"413")
    return False


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=2, help="of each turn")
    arguments = parser.parse_args()
    with ExitStack() as running:
        folder = Path(running.enter_context(tempfile.TemporaryDirectory()))
        site = Site(folder, DJANGO_SETTINGS_MODULE="metaphorum.site.settings")
        site.create(rating={"units": 10_000, "annotators": 8})
        links, ports = site.links("rating"), {name: free_port() for name in COMMANDS}
        servers = {}
        for name, port in ports.items():
            command = [sys.executable, "-m", *COMMANDS[name].format(port=port).split()]
            servers[name] = running.enter_context(site.running(command, name))
            wait_until(lambda port=port: Browser(port).reaches(links[0]))
        seconds, answers = dict.fromkeys(ports, 0.0), dict.fromkeys(ports, 0)
        for turn, name in ((turn, name) for turn in range(TURNS + 1) for name in ports):
            team = [Annotator(ports[name], link) for link in links]
            before = servers[name].processor_seconds()
            rate_without_pauses(team, arguments.seconds)
            if turn:  # The first one warms up.
                seconds[name] += servers[name].processor_seconds() - before
                answers[name] += sum(len(annotator.acknowledged) for annotator in team)
        for name, port in ports.items():
            print(f"{name}: {1000 * seconds[name] / answers[name]:.2f} ms of processor an answer")
            print(f"  refuses a stranger's 50 MB unread: {refuses_unread(port, links[0])}")
            for kind in ("silent", "answer"):
                found = visit_beside(port, links, {kind: 500}, arguments.seconds)
                print(f"  beside 500 stalled ({kind}): {found}", flush=True)


if __name__ == "__main__":
    main()
