"""The systems of benchmarks/paraphrase.py: training them, and running them on the test set."""

import json
import shutil
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from generation.generators import get_generator
from generation.generators.base import load_generator, train_generator
from generation.modelling.examples import read_examples
from generation.modelling.options import parse_options
from generation.training.provenance import read_manifest
from generation.training.run import Progress, TrainingRun

CORPORA = {"stowe": ["stowe"], "mns": ["metanet"], "all": ["metanet", "stowe"]}
SYSTEMS = [f"{kind}-{corpus}" for corpus in CORPORA for kind in ("free", "controlled")]

# Less than one epoch of the smallest T5: three to five minutes of one core for each system.
TRAINING = {
    "model": "google-t5/t5-small",
    "max_steps": 110,
    "batch_size": 16,
    "max_length": 128,
    "learning_rate": 7e-4,
    "dropout": 0.0,
    "freeze_embeddings": True,
}
BASELINE = {"model": "google/flan-t5-small", "candidates": 4}
DECODING = {"max_new_tokens": 64, "trim": True}


def once(file: Path, compute: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    """The stored result of a step, with the processor time that it took."""
    if not file.exists():
        started = time.process_time()
        result = compute() | {"cpu_seconds": round(time.process_time() - started)}
        file.write_text(json.dumps(result, indent=1))
    stored: dict[str, Any] = json.loads(file.read_text())
    return stored


def train(work: Path, system: str) -> dict[str, Any]:
    kind, corpus = system.split("-")
    generator = get_generator(f"paraphrase-{kind}")
    files = {
        "data": [str(work / f"{name}.jsonl") for name in CORPORA[corpus]],
        "exclude": [str(work / "test.jsonl")],
    }

    def show(progress: Progress) -> None:
        if progress.step % 25 == 0:
            print(system, progress.step, dict(progress.losses), file=sys.stderr)

    def compute() -> dict[str, Any]:
        run = TrainingRun(work / system, work / f"{system}.state", show, save_seconds=600)
        run.state.mkdir(exist_ok=True)
        assert generator.train_options
        options = parse_options(generator.train_options, TRAINING | files)
        results = train_generator(generator, options, run).results
        shutil.rmtree(run.state)
        return results

    return once(work / f"{system}.trained.json", compute)


def load(work: Path, system: str, **changes: Any) -> Any:
    generator = get_generator(f"paraphrase-{system.split('-')[0]}")
    manifest = read_manifest(work / system)
    values = {"model": str(work / system), **manifest.defaults} if manifest else BASELINE
    assert generator.options
    return load_generator(generator, parse_options(generator.options, values | DECODING | changes))


def outputs(work: Path, system: str, *, refuse_copy: bool = False) -> list[str]:
    """The system's output for each test sentence."""

    def compute() -> dict[str, Any]:
        if system in SYSTEMS:
            train(work, system)
        writer = load(work, system, refuse_copy=True) if refuse_copy else load(work, system)
        ranked = writer.generate(read_examples([work / "test.jsonl"]))
        return {"outputs": [texts[0] for texts in ranked]}

    name = "refusing" if refuse_copy else "outputs"
    return list(once(work / f"{system}.{name}.json", compute)["outputs"])


def batching(work: Path) -> dict[str, Any]:
    """Processor seconds for the test set in one call, and in a call for each. Use one thread."""
    items = read_examples([work / "test.jsonl"])
    writer = load(work, "controlled-all")
    writer.generate(items[:1])
    started = time.process_time()
    together = writer.generate(items)
    middle = time.process_time()
    apart = [writer.generate([item])[0] for item in items]
    batched, looped = middle - started, time.process_time() - middle
    return {
        "sentences": len(items),
        "batched_seconds": round(batched, 1),
        "looped_seconds": round(looped, 1),
        "speed_up": round(looped / batched, 1),
        "same_outputs": sum(a == b for a, b in zip(together, apart, strict=True)),
    }
