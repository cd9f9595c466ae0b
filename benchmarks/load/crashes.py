"""Kill each part of a site with SIGKILL under load, and then check that nothing was lost.

    python -m benchmarks.load.crashes [--sqlite]

At each kill, annotators are answering without pauses and a worker is generating with a tiny model.
Annotators send an answer again until it is acknowledged, as their page does.
"""

import argparse
import itertools
import random
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from benchmarks.load.clients import Annotator, Browser, Failed, acknowledged_to
from benchmarks.load.sites import Site
from benchmarks.load.texts import QUOTA, SYSTEMS
from tests.servers import Postgres, Redis, wait_until
from tests.tiny_models import tiny_gpt2

PROJECT = "/api/v1/projects/load"
ANNOTATORS = 16
PLACES_PER_KILL = 160
PATIENCE = 600


class Crowd:
    """Annotators who work while `working` is set, until the round has nothing left for them."""

    def __init__(self, site: Site) -> None:
        self.annotators = [Annotator(site.port, link) for link in site.links("rating")]
        self.working, self.dismissed = threading.Event(), threading.Event()
        self.failures: list[str] = []

    def work(self, annotator: Annotator) -> None:
        while 'data-idle="finished"' not in annotator.page and not self.dismissed.is_set():
            if not self.working.wait(1):
                continue
            try:
                annotator.answer() if annotator.submission_key else annotator.open()
            except Failed as failure:
                self.failures.append(str(failure))
                time.sleep(0.5)

    def wait_for(self, answers: int) -> None:
        wanted = self._answers() + answers
        wait_until(lambda: self._answers() >= wanted, PATIENCE)

    def _answers(self) -> int:
        return sum(len(annotator.acknowledged) for annotator in self.annotators)


class Jobs:
    def __init__(self, manager: Browser) -> None:
        self._manager, self._numbers = manager, itertools.count(1)

    def all(self) -> list[dict[str, Any]]:
        self._manager.hang_up()
        return self._manager.json(f"{PROJECT}/jobs/")["results"]

    def active(self) -> list[dict[str, Any]]:
        return [job for job in self.all() if job["status"] in ("waiting", "queued", "running")]

    def wait_for_progress(self) -> None:
        """Return once a job is advancing; start one if none is left."""
        done: dict[int, int] = {}

        def advanced() -> bool:
            time.sleep(0.2)
            with suppress(Failed):
                if not (active := self.active()):
                    self._start()
                return any(done.setdefault(job["id"], job["done"]) < job["done"] for job in active)
            return False

        wait_until(advanced, PATIENCE)

    def _start(self) -> None:
        options = {"model": "tiny", "batch_size": 2, "max_new_tokens": 12, "sample": True}
        job = {"system": f"made-{next(self._numbers)}", "generator": "causal", "options": options}
        self._manager.json(f"{PROJECT}/datasets/rating/generate/", job)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sqlite", action="store_true", help="The default set-up's parts only.")
    parser.add_argument("--kills", type=int, default=10, help="of each part")
    arguments = parser.parse_args()
    with ExitStack() as running:
        folder = Path(running.enter_context(tempfile.TemporaryDirectory()))
        tiny_gpt2(folder / "models/tiny")
        parts: dict[str, Any] = {}
        variables = {"METAPHORUM_MODELS_DIR": f"{folder}/models", "HF_HUB_OFFLINE": "1"}
        if not arguments.sqlite:
            parts["PostgreSQL"] = running.enter_context(Postgres(durable=True))
            parts["Redis"] = running.enter_context(Redis())
            variables["DATABASE_URL"] = parts["PostgreSQL"].create_database()
            variables["REDIS_URL"] = parts["Redis"].url()
        site = Site(folder / "home", METAPHORUM_HEARTBEAT_TIMEOUT="10", **variables)
        units = arguments.kills * (len(parts) + 2) * PLACES_PER_KILL // QUOTA
        site.create(rating={"units": units, "annotators": ANNOTATORS})
        parts["web"] = running.enter_context(site.process("web", "--port", str(site.port)))
        parts["worker"] = running.enter_context(site.process("worker"))
        running.enter_context(site.process("scheduler"))

        crowd, jobs, rng = Crowd(site), Jobs(site.manager()), random.Random(1)
        pool = running.enter_context(ThreadPoolExecutor(ANNOTATORS))
        running.callback(crowd.dismissed.set)
        working = [pool.submit(crowd.work, annotator) for annotator in crowd.annotators]
        victims, during_a_job = [*parts] * arguments.kills, 0
        for name in rng.sample(victims, len(victims)):
            jobs.wait_for_progress()
            crowd.working.set()
            crowd.wait_for(rng.randint(20, 40))
            during_a_job += any(job["status"] == "running" for job in jobs.all())
            parts[name].kill()
            parts[name].start()
            crowd.wait_for(20)
            crowd.working.clear()
            print(f"Killed {name}", flush=True)
        crowd.working.set()
        for future in working:
            future.result(PATIENCE)
        wait_until(lambda: not jobs.active(), PATIENCE)

        answers = site.call("audit", name="rating", acknowledged=acknowledged_to(crowd.annotators))
        outputs, ended = site.call("audit_outputs", dataset="rating"), jobs.all()
    items = units // len(SYSTEMS)
    wrong = {name: counts for name, counts in outputs.items() if counts != [items, items]}
    statuses = Counter(job["status"] for job in ended)
    print(f"Kills: {dict(Counter(victims))}, {during_a_job} during a job")
    print(f"Answers: {answers}; {len(crowd.failures)} requests failed and were sent again")
    print(f"Jobs: {dict(statuses)} in {sum(job['attempt'] for job in ended)} attempts")
    print(f"Systems: {len(outputs)} of {items} outputs; with missing or doubled outputs: {wrong}")
    faults = [count for name, count in answers.items() if name not in ("acknowledged", "stored")]
    if any(faults) or wrong or statuses != {"succeeded": len(outputs)}:
        raise SystemExit("Something was lost, doubled or left unfinished.")


if __name__ == "__main__":
    main()
