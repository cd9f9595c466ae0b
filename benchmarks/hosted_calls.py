"""How long `metaphorum generate` takes with a hosted model whose replies take half a second.

    python benchmarks/hosted_calls.py [--items N]

The server is simulated, on loopback. The time is of the whole command, with the default settings.
Exits with 1 if 1,000 replies take a minute, or if any is bought twice.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from tests.hosted.stand_in import StandIn

REPLY_SECONDS, MOST_SECONDS_FOR_1000 = 0.5, 60


def slow_reply(request: object) -> str:
    time.sleep(REPLY_SECONDS)
    return "A simulated reply."


def processor_seconds() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, default=1000)
    items = parser.parse_args().items
    with tempfile.TemporaryDirectory() as folder, StandIn() as server:
        server.answer = slow_reply
        environment = os.environ | server.environment | {"METAPHORUM_HOME": f"{folder}/home"}

        def run(*arguments: str) -> None:
            command = [sys.executable, "-m", "metaphorum", *arguments]
            subprocess.run(command, env=environment, check=True, capture_output=True)

        file = Path(folder, "items.txt")
        file.write_text("".join(f"Sentence number {n}.\n" for n in range(items)))
        run("import", "items", "study/test", str(file))
        seconds = {}
        for system in ("first", "again"):
            start, used = time.monotonic(), processor_seconds()
            run("generate", "study/test", "--system", system, "--model", "local/simulated")
            seconds[system] = time.monotonic() - start
            print(
                f"{system}: {seconds[system]:.1f} s, {processor_seconds() - used:.1f} s of "
                f"processor time; {len(server.requests):,} calls so far, {server.most_open} at once"
            )
    is_quick = seconds["first"] < MOST_SECONDS_FOR_1000 * max(items / 1000, 1)
    return int(not is_quick or len(server.requests) != items)


if __name__ == "__main__":
    sys.exit(main())
