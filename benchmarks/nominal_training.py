"""The data and the settings with which the nominal benchmark trains each model."""

import gzip
import json
import random
import shutil
import sys
import time
from pathlib import Path

from nominal_standins import SEED, read_cmc, read_targets, stand_in

from generation.generators import get_generator
from generation.generators.base import train_generator
from generation.mining.books import Sieve
from generation.modelling.examples import Example, write_examples
from generation.modelling.options import parse_options
from generation.training.provenance import read_manifest
from generation.training.run import Progress, TrainingRun

SHORT = 40
"""The generators train on sentences of at most this many characters."""
STAGES = {"similes-500": (0, 500), "similes-1500": (500, 1500), "similes-3500": (1500, 3500)}
"""The study of variety trains one model on, stage by stage, each time on similes that are new."""


def write_data(data: Path, work: Path) -> None:
    """Each dataset as a file in `work`."""
    if (work / "flute.jsonl").exists():
        return
    work.mkdir(parents=True, exist_ok=True)
    targets = read_targets(data)

    def labelled(name: str) -> list[Example]:
        return [
            Example(text, label=label, fields={"target": targets.get(text)})
            for text, label in read_cmc(data, name).items()
        ]

    sieve = Sieve()
    literature = [
        Example(sentence)
        for book in sorted((data / "chinese_literature").glob("*.gz"))
        for sentence, _ in sieve.sentences(gzip.decompress(book.read_bytes()).decode().splitlines())
    ]
    short = [row for row in labelled("zh_train.tsv") if len(row.text) <= SHORT]
    draw = random.Random(SEED).sample
    metaphors = draw([row for row in short if row.label == "1"], 600)
    literal = draw([row for row in short if row.label == "0"], 800)
    unlabelled = draw([row for row in literature if 10 <= len(row.text) <= SHORT], 1500)
    similes = draw([text for text in targets if len(text) <= SHORT], 3500)
    flute = gzip.decompress((data / "pairs_flute" / "simile_train.jsonl.gz").read_bytes())
    datasets = {
        "train": labelled("zh_train.tsv"),
        "dev": labelled("zh_dev.tsv"),
        "short": short,
        "sample": metaphors + literal,
        "joint": metaphors + literal[:120],
        "literature": literature,
        "unlabelled": unlabelled,
        "annotated": list(map(Example, targets)),
        **{
            name: [Example(text, fields={"target": targets[text]}) for text in similes[start:end]]
            for name, (start, end) in STAGES.items()
        },
        "small-sample": metaphors[:200] + literal[:200],
        "small-joint": metaphors[200:400] + literal[200:240],
        "small-unlabelled": unlabelled[:500],
        "flute": [
            Example(row["premise"], reference=row["hypothesis"], label=row["label"])
            for row in map(json.loads, flute.splitlines())
        ],
    }
    for name, examples in datasets.items():
        write_examples(work / f"{name}.jsonl", examples)


def _recipe(name: str, data: Path, work: Path) -> tuple[str, dict]:
    def file(dataset: str) -> str:
        return str(work / f"{dataset}.jsonl")

    def method(**changes: object) -> tuple[str, dict]:
        # 2,220 sentences in batches of 37, or 720 in batches of 12: 60 steps either way.
        return "nominal", {
            "model": trained("identifier", data, work),
            "data": [file("joint")],
            "unlabelled": file("unlabelled"),
            "identification_epochs": 0,
            "min_probability": 0.1,
            "batch_size": 37,
            **changes,
        }

    def stage(start: str) -> tuple[str, dict]:
        options = {"model": start, "data": [file(name)], "batch_size": 16, "learning_rate": 3e-4}
        return "nominal-gpt2", options

    sample = {"data": [file("sample")], "batch_size": 10}
    lstm = {
        "data": [file("short")],
        "batch_size": 16,
        "unlabelled": file("literature"),
        "pretraining_steps": 250,
        "epochs": 5,
        "hidden_size": 256,
        "learning_rate": 3e-3,
        "max_length": 48,
    }
    recipes = {
        "classifier": lambda: (
            "cmc-classifier",
            {
                "model": stand_in("encoder", data, work),
                "data": [file("train")],
                "test": [file("dev")],
                "batch_size": 16,
                "frozen_layers": 4,
                "learning_rate": 5e-5,
            },
        ),
        "identifier": lambda: (
            "nominal",
            sample
            | {
                "model": stand_in("generator", data, work),
                "identification_epochs": 1,
                "epochs": 0,
                "batch_size": 24,
                "learning_rate": 5e-5,
            },
        ),
        "method": method,
        "no-self-training": lambda: method(self_training=False, batch_size=12),
        "no-weighting": lambda: method(weighting=False),
        "gpt2": lambda: ("nominal-gpt2", sample | {"model": stand_in("generator", data, work)}),
        "bart": lambda: ("nominal-bart", sample | {"model": stand_in("seq2seq", data, work)}),
        "lstm": lambda: ("nominal-lstm", lstm),
        "seqgan": lambda: (
            "nominal-seqgan",
            lstm
            | {"discriminator_steps": 60, "adversarial_steps": 20, "rollouts": 2, "filters": 32},
        ),
        "scope": lambda: (
            "nominal-scope",
            {
                "model": "google/flan-t5-small",
                "data": [file("flute")],
                "batch_size": 16,
                "learning_rate": 5e-4,
            },
        ),
        "similes-500": lambda: stage(stand_in("untrained", data, work)),
        "similes-1500": lambda: stage(trained("similes-500", data, work)),
        "similes-3500": lambda: stage(trained("similes-1500", data, work)),
        "small-identifier": lambda: (
            "nominal",
            {
                "model": trained("similes-3500", data, work),
                "data": [file("small-sample")],
                "identification_epochs": 1,
                "epochs": 0,
                "batch_size": 16,
                "learning_rate": 5e-5,
            },
        ),
        "small-method": lambda: (
            "nominal",
            {
                "model": trained("small-identifier", data, work),
                "data": [file("small-joint")],
                "unlabelled": file("small-unlabelled"),
                "identification_epochs": 0,
                "min_probability": 0.1,
                "batch_size": 37,
            },
        ),
    }
    generator, options = recipes[name]()
    shared = {"epochs": 1, "learning_rate": 1e-4, "max_length": 128, "seed": SEED}
    return generator, shared | options


def trained(name: str, data: Path, work: Path) -> str:
    """The folder of a checkpoint, which is trained, or trained on, if it is not finished."""
    folder, state = work / name, work / f"{name}-state"
    if read_manifest(folder) is None:
        write_data(data, work)
        generator_name, values = _recipe(name, data, work)
        generator = get_generator(generator_name)

        def report(progress: Progress) -> None:
            if progress.step % 20 == 1:
                losses = ", ".join(f"{part} {value:.3f}" for part, value in progress.losses.items())
                spent = f"{time.process_time() - began:.0f} s"
                print(
                    f"{name} {progress.step}/{progress.total}, {spent}: {losses}", file=sys.stderr
                )

        state.mkdir(exist_ok=True)
        began = time.process_time()
        run = TrainingRun(folder, state, on_progress=report)
        manifest = train_generator(generator, parse_options(generator.train_options, values), run)
        print(f"{name}: {manifest.results}, {time.process_time() - began:.0f} s of CPU", flush=True)
        shutil.rmtree(state)
    return str(folder)
