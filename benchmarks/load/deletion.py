"""How long other annotators wait while a project with a million judgments is deleted and purged.

    python -m benchmarks.load.deletion [--postgres]

As in `crowd`, each answers every 5 s, and a wait runs from the moment that the answer was due.
"""

import argparse
import itertools
import random
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from statistics import quantiles

from benchmarks.load.clients import Annotator, Browser, Failed, acknowledged_to
from benchmarks.load.crowd import PACE
from benchmarks.load.sites import Site
from benchmarks.load.texts import CRITERIA
from tests.servers import Postgres

DOOMED = "/api/v1/projects/doomed/"
DELETIONS = "/api/v1/deletions/"
# What the site keeps about itself, and what grows with the others' answers.
CHANGING = {"AuditEvent", "PeriodicRun", "Presence", "Start", "Token", "Snapshot", "Assignment"}

Wait = tuple[float, float | None]


def answer_until(annotator: Annotator, first: float, stop: threading.Event) -> list[Wait]:
    """When each answer was due, and its wait in seconds; None for an error."""
    waits: list[Wait] = []
    for due in itertools.count(first, PACE):
        if stop.wait(max(0, due - time.perf_counter())):
            break
        try:
            annotator.answer()
            waits.append((due, time.perf_counter() - due))
        except Failed:
            waits.append((due, None))
    return waits


def delete_and_purge(manager: Browser, patience: float) -> dict[str, tuple[float, float]]:
    """When each stage began and ended. The purge's includes the wait for the scheduler."""
    start = time.perf_counter()
    print("To be lost:", manager.json(f"{DOOMED}losses/")["counts"], flush=True)
    manager.delete(f"{DOOMED}?confirm=doomed")
    deleted = time.perf_counter()
    (deletion,) = manager.json(DELETIONS)["results"]
    manager.post(f"{DELETIONS}{deletion['id']}/purge/", "", {})
    while manager.json(DELETIONS)["results"]:
        if time.perf_counter() > deleted + patience:
            sys.exit(f"The purge did not end within {patience:.0f} s.")
        time.sleep(0.5)
    return {"counting and deleting": (start, deleted), "purging": (deleted, time.perf_counter())}


def describe(waits: list[float | None]) -> str:
    times = [1000 * wait for wait in waits if wait is not None]
    counts = f"{len(waits)} answers, {waits.count(None)} errors"
    if len(times) < 2:
        return counts
    cuts = quantiles(times, n=100, method="inclusive")
    return (
        f"{counts}; median {cuts[49]:.0f} ms, p95 {cuts[94]:.0f} ms, p99 {cuts[98]:.0f} ms, "
        f"slowest {max(times):.0f} ms"
    )


def measure(site: Site, crowd: list[Annotator], patience: float) -> None:
    for annotator in crowd:
        annotator.open()
    rng, start, stop = random.Random(1), time.perf_counter() + 0.5, threading.Event()
    with ThreadPoolExecutor(len(crowd)) as pool:
        answering = [
            pool.submit(answer_until, one, start + rng.uniform(0, PACE), stop) for one in crowd
        ]
        try:
            time.sleep(2 * PACE)
            stages = {"before": (start, time.perf_counter())}
            stages |= delete_and_purge(site.manager(), patience)
        finally:
            stop.set()
    waits = [wait for future in answering for wait in future.result()]
    for name, (began, ended) in stages.items():
        during = [wait for due, wait in waits if began <= due < ended]
        print(f"{name}, {ended - began:.1f} s: {describe(during)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--postgres", action="store_true")
    parser.add_argument("--annotators", type=int, default=500)
    parser.add_argument("--judgments", type=int, default=1_000_000)
    parser.add_argument("--patience", type=float, default=600, help="seconds for the purge")
    arguments = parser.parse_args()
    with ExitStack() as running:
        variables = {"METAPHORUM_BACKUP_HOURS": "0"}  # A backup would be a load of its own.
        if arguments.postgres:
            postgres = running.enter_context(Postgres(durable=True))
            variables["DATABASE_URL"] = postgres.create_database()
        site = Site(Path(running.enter_context(tempfile.TemporaryDirectory())), **variables)
        site.create(rating={"units": 20_000, "annotators": arguments.annotators})
        before = site.call("census")
        made = site.call("create_finished_project", name="doomed", judgments=arguments.judgments)
        print(f"The project to delete has {made:,} judgments.", flush=True)
        crowd = [Annotator(site.port, link) for link in site.links("rating")]
        with site.serving():
            measure(site, crowd, arguments.patience)
        after, acknowledged = site.call("census"), acknowledged_to(crowd)
        audit = site.call("audit", name="rating", acknowledged=acknowledged)
    left = {name: after[name] - before[name] for name in after if name not in CHANGING}
    left["Judgment"] = after["Judgment"] - audit["stored"] * len(CRITERIA)
    left = {name: count for name, count in left.items() if count}
    print(f"Rows and files left: {left or 'none'}")
    print(f"Others' answers: {audit['acknowledged']} acknowledged, {audit['lost']} lost")
    sys.exit(bool(left or audit["lost"]))


if __name__ == "__main__":
    main()
