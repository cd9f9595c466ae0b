"""How long 500 annotators wait when each answers every 5 s, while imports or reports run.

    python -m benchmarks.load.crowd [--postgres]

Then as many newcomers arrive within 5 s and go through screening, a page every 5 s.
A wait runs from the moment that the answer was due, so a slow server cannot thin out its own load.
"""

import argparse
import itertools
import random
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from benchmarks.load.arrivals import measure_arrivals
from benchmarks.load.clients import Annotator, Browser, Failed, acknowledged_to, summary_of
from benchmarks.load.sites import Site
from benchmarks.load.texts import QUOTA, source_text
from tests.servers import Postgres, Redis

PACE = 5
PROJECT = "/api/v1/projects/load"
IMPORTED_ITEMS = 100_000

StartJob = Callable[[Browser, int], Any]

_UPLOAD = (
    '--edge\r\nContent-Disposition: form-data; name="file"; filename="items.tsv"\r\n\r\n'
    + "item\ttext\n"
    + "".join(f"{number}\t{source_text(number)}\n" for number in range(IMPORTED_ITEMS))
    + "\r\n--edge--\r\n"
)


def start_import(manager: Browser, number: int) -> None:
    form = {"Content-Type": "multipart/form-data; boundary=edge"}
    manager.post(f"{PROJECT}/datasets/upload-{number}/import/items/", _UPLOAD, form)


def start_report(manager: Browser, number: int) -> None:
    manager.get(f"{PROJECT}/rounds/finished/report/?seed={number}")


def statuses(manager: Browser) -> list[str]:
    return [job["status"] for job in manager.json(f"{PROJECT}/jobs/")["results"]]


def keep_busy(manager: Browser, start_job: StartJob, until: float) -> str:
    """Keep a job waiting behind the one that runs, so that the worker never rests."""
    numbers, running, before = itertools.count(1), [], statuses(manager).count("succeeded")
    while time.perf_counter() < until:
        now = statuses(manager)
        running.append("running" in now)
        if "queued" not in now:
            start_job(manager, next(numbers))
        time.sleep(0.25)
    while {"queued", "running"} & set(now := statuses(manager)):
        time.sleep(0.25)
    return (
        f"a job ran at {sum(running) / len(running):.0%} of looks; "
        f"{now.count('succeeded') - before} succeeded, {now.count('failed')} failed"
    )


def answer_steadily(annotator: Annotator, first: float, until: float) -> list[float | None]:
    """Each answer's wait in seconds; None for an error."""
    waits: list[float | None] = []
    for due in itertools.takewhile(lambda due: due < until, itertools.count(first, PACE)):
        time.sleep(max(0, due - time.perf_counter()))
        try:
            annotator.answer()
            waits.append(time.perf_counter() - due)
        except Failed:
            waits.append(None)
    return waits


def measure(site: Site, crowd: list[Annotator], start_job: StartJob, seconds: float) -> str:
    for annotator in crowd:
        annotator.open()
    rng, start = random.Random(1), time.perf_counter() + 0.5
    with ThreadPoolExecutor(len(crowd)) as pool:
        answering = [
            pool.submit(answer_steadily, one, start + rng.uniform(0, PACE), start + seconds)
            for one in crowd
        ]
        jobs = keep_busy(site.manager(), start_job, start + seconds)
    waits = [wait for future in answering for wait in future.result()]
    times = summary_of([wait for wait in waits if wait is not None])
    return f"{len(waits)} answers, {waits.count(None)} errors; {times}; {jobs}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--postgres", action="store_true", help="with Redis as the broker")
    parser.add_argument("--annotators", type=int, default=500)
    parser.add_argument("--units", type=int, default=20_000)
    parser.add_argument("--seconds", type=float, default=25)
    parser.add_argument("--screening-pace", type=float, default=PACE, help="seconds a page")
    arguments = parser.parse_args()
    with ExitStack() as running:
        services = {}
        if arguments.postgres:
            database = running.enter_context(Postgres(durable=True)).create_database()
            services = {"DATABASE_URL": database, "REDIS_URL": running.enter_context(Redis()).url()}
        site = Site(Path(running.enter_context(tempfile.TemporaryDirectory())), **services)
        site.create(
            finished={"units": arguments.units, "annotators": 20},
            rating={"units": arguments.units, "annotators": arguments.annotators},
        )
        site.call(
            "fast_forward", name="finished", units=arguments.units, seats=[*range(20)], each=QUOTA
        )
        running.enter_context(site.serving())
        crowd = [Annotator(site.port, link) for link in site.links("rating")]
        for name, start_job in (("Imports", start_import), ("Reports", start_report)):
            print(f"{name}: {measure(site, crowd, start_job, arguments.seconds)}", flush=True)
        print(site.call("audit", name="rating", acknowledged=acknowledged_to(crowd)))
        link = site.call("open_to_a_crowd", name="screened", people=arguments.annotators)
        pages = measure_arrivals(site.port, link, arguments.annotators, arguments.screening_pace)
        for name, found in pages.items():
            print(f"Screening, {name}: {found}")
        print(site.call("audit_screening", name="screened"))


if __name__ == "__main__":
    main()
