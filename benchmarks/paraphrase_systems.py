"""The systems of benchmarks/paraphrase.py: training them, and running them."""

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

TRAINING = {
    "epochs": 1,
    "batch_size": 24,
    "max_length": 128,
    "dropout": 0.0,
    "freeze_embeddings": True,
    "precision": "float32",
}
SMALL = {"model": "google-t5/t5-small", "max_steps": 60, "learning_rate": 7e-4}
# Of the pilots' weights, the least whose copies are below both of the paper's figures.
BASE = {"model": "google-t5/t5-base", "learning_rate": 3e-4, "change_weight": 8}
WEIGHTED = {"change_weight": 4}

# By a name that begins with the generator's: the file of pairs, and the settings.
Systems = dict[str, tuple[str, dict[str, Any]]]
PILOTS: Systems = {
    f"free-weight-{weight}": ("stowe-rest", SMALL | {"change_weight": weight})
    for weight in (1, 2, 4, 8)
}
FULL: Systems = {f"{kind}-stowe": ("stowe", BASE) for kind in ("free", "controlled")}
METANET: Systems = {
    f"free-{corpus}": (corpus, SMALL | WEIGHTED | {"max_steps": 30, "epochs": 30})
    for corpus in ("unfiltered", "filtered")
}
SYSTEMS = PILOTS | FULL | METANET

BASELINE = {"model": "google/flan-t5-small", "candidates": 4}
DECODING = {"max_new_tokens": 128, "trim": True}


def once(file: Path, compute: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    """The stored result of a step, with the processor time that it took."""
    if not file.exists():
        started = time.process_time()
        result = compute() | {"cpu_seconds": round(time.process_time() - started)}
        file.write_text(json.dumps(result, indent=1))
    stored: dict[str, Any] = json.loads(file.read_text())
    return stored


def train(work: Path, system: str) -> dict[str, Any]:
    corpus, settings = SYSTEMS[system]
    generator = get_generator(f"paraphrase-{system.split('-')[0]}")
    files = {"data": [str(work / f"{corpus}.jsonl")], "exclude": [str(work / "test.jsonl")]}

    def show(progress: Progress) -> None:
        if progress.step % 10 == 0:
            print(system, progress.step, "of", progress.total, progress.losses, file=sys.stderr)

    def compute() -> dict[str, Any]:
        run = TrainingRun(work / system, work / f"{system}.state", show, save_seconds=600)
        run.state.mkdir(exist_ok=True)
        assert generator.train_options
        options = parse_options(generator.train_options, TRAINING | settings | files)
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


def outputs(work: Path, system: str, items: str = "test", beams: int = 1) -> list[str]:
    """The system's output for each sentence of a file of items."""

    def compute() -> dict[str, Any]:
        if system in SYSTEMS:
            train(work, system)
        writer = load(work, system, num_beams=beams) if beams > 1 else load(work, system)
        ranked = writer.generate(read_examples([work / f"{items}.jsonl"]))
        return {"outputs": [texts[0] for texts in ranked]}

    return list(once(work / f"{system}.{items}.{beams}.json", compute)["outputs"])
