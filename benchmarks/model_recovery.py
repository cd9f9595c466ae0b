"""Kill a worker with SIGKILL while it generates and while it trains, and compare what comes out.

    python benchmarks/model_recovery.py --data DIR    # DIR holds conll2021_test/

Each job runs twice through the real command, broker and worker: once undisturbed, and once with
its worker killed part-way. The outputs, and the weights, must be the same.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

COMMAND = [sys.executable, "-m", "metaphorum"]
STEPS = 12


def metaphorum(*arguments: object) -> str:
    line = [*COMMAND, *map(str, arguments)]
    return subprocess.run(line, check=True, stdout=subprocess.PIPE, text=True).stdout


class Site:
    def __init__(self) -> None:
        self.scheduler = subprocess.Popen([*COMMAND, "scheduler"])
        self.worker = self._start_worker()

    def _start_worker(self) -> subprocess.Popen[bytes]:
        return subprocess.Popen([*COMMAND, "worker", "--queue", "gpu"])

    def run(self, arguments: list[str], kill_when: Callable[[Any], bool] | None = None) -> Any:
        from metaphorum.jobs.models import Job

        job = Job.objects.get(pk=int(metaphorum(*arguments, "--detach")))
        while job.is_active:
            if kill_when and kill_when(job):
                self.worker.kill()
                self.worker.wait()
                print(f"Killed the worker at {job.done} of {job.total}.", file=sys.stderr)
                self.worker, kill_when = self._start_worker(), None
            time.sleep(0.3)
            job.refresh_from_db()
        if job.status != Job.Status.SUCCEEDED:
            sys.exit(job.error)
        return job

    def stop(self) -> None:
        for process in (self.worker, self.scheduler):
            process.terminate()
            process.wait()


def compare_generation(site: Site, model: str) -> dict[str, Any]:
    from metaphorum.corpora.models import Output

    command = ["generate", "study/test", "--generator", "seq2seq", "--model", model, "--sample"]
    command += ["--prompt", "Paraphrase: {text}", "--set", "top_k=10", "--batch-size", "8"]
    whole = site.run([*command, "--system", "whole"])
    killed = site.run([*command, "--system", "killed"], lambda job: job.done > 0)
    first, second = (
        list(Output.objects.filter(system__name=name).values_list("item", "rank", "text"))
        for name in ("whole", "killed")
    )
    return {
        "outputs": [len(first), len(second)],
        "identical": first == second,
        "attempts": [whole.attempt, killed.attempt],
        "log": [line.text for line in killed.log_lines.all()],
    }


def compare_training(site: Site, model: str) -> dict[str, Any]:
    from django.core.files.storage import default_storage

    from generation.runs.models import Checkpoint

    command = ["train", "seq2seq", "--data", "study/test", "--model", model]
    command += ["--max-steps", str(STEPS), "--batch-size", "4"]
    whole = site.run([*command, "--name", "whole"])
    saved = Checkpoint.objects.filter(name="killed").exclude(state_file="")
    killed = site.run([*command, "--name", "killed"], lambda job: saved.exists())
    first, second = (
        Path(default_storage.path(f"{checkpoint.folder}/model.safetensors")).read_bytes()
        for checkpoint in Checkpoint.objects.all()
    )
    return {
        "identical": first == second,
        "attempts": [whole.attempt, killed.attempt],
        "log": [line.text for line in killed.log_lines.all()],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--model", default="google/flan-t5-small")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(METAPHORUM_HOME=home, METAPHORUM_TRAINING_SAVE_SECONDS="1")
        for name in ("DATABASE_URL", "REDIS_URL", "METAPHORUM_S3_BUCKET"):
            os.environ.pop(name, None)
        columns = ["--map", "item=id", "--map", "text=in_sent", "--map", "reference=out_sent"]
        for file in sorted((arguments.data / "conll2021_test").glob("eval_pairs_*.tsv")):
            metaphorum("import", "items", "study/test", file, *columns)
        from metaphorum.cli.store import open_store

        open_store()
        site = Site()
        try:
            report = {
                "generation": compare_generation(site, arguments.model),
                "training": compare_training(site, arguments.model),
            }
        finally:
            site.stop()
    print(json.dumps(report, indent=2))
    resumed = all(part["identical"] and part["attempts"] == [1, 2] for part in report.values())
    sys.exit(0 if resumed else "A killed job did not resume to the same result.")


if __name__ == "__main__":
    main()
