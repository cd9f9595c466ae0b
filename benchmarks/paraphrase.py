"""Repeat Stowe, Beck and Gurevych (2021) at a scale that two processor cores allow.

    python benchmarks/paraphrase.py --data DIR --work DIR --classifier DIR [STEP ...]

Each step stores its result in the work folder, so an interrupted run goes on where it stopped.
"""

import argparse
import json
from pathlib import Path
from typing import Any

import paraphrase_pairs as pairs
import paraphrase_systems as systems
from paraphrase_round import rate
from paraphrase_systems import SYSTEMS, once

from generation.metrics.results import Row
from generation.modelling.examples import read_examples
from metaphorum.text import is_copy
from tests.metrics.helpers import score_rows

STEPS = ["metanet", "poetry", "tagger", "train", "copies", "metrics", "speed", "round"]
METRICS = ["bleu", "sbert_input", "perplexity", "metaphor_share"]


def rows_of(work: Path, names: list[str], *, refuse_copy: bool = False) -> list[Row]:
    items = read_examples([work / "test.jsonl"])
    return [
        Row(item.key, name, 1, text, item.text, item.reference)
        for name in names
        for item, text in zip(
            items, systems.outputs(work, name, refuse_copy=refuse_copy), strict=True
        )
    ]


def percent_copied(rows: list[Row]) -> float:
    return round(100 * sum(is_copy(row.input, row.output) for row in rows) / len(rows), 1)


def copies(work: Path) -> dict[str, Any]:
    shares = {
        name: {"plain": percent_copied(rows_of(work, [name]))} for name in [*SYSTEMS, "naive"]
    }
    for name in SYSTEMS:
        shares[name]["refuse_copy"] = percent_copied(rows_of(work, [name], refuse_copy=True))
    return shares


def metrics(work: Path, classifier: str) -> dict[str, Any]:
    """Over the outputs that differ from their input, as the paper rates them."""
    rows = [row for row in rows_of(work, [*SYSTEMS, "naive"]) if not is_copy(row.input, row.output)]
    for item in read_examples([work / "test.jsonl"]):
        rows.append(Row(item.key, "gold", 1, item.reference, item.text, item.reference))
        rows.append(Row(item.key, "input", 1, item.text, item.text, item.reference))
    models = {
        "sbert": "sentence-transformers/all-MiniLM-L6-v2",
        "perplexity": "distilbert/distilgpt2",
        "metaphor_share": classifier,
    }
    options = {name: {"model": model, "precision": "auto"} for name, model in models.items()}
    return dict(score_rows(rows, METRICS, options, detokenise=True).by_system())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("steps", nargs="*", metavar="STEP", help=f"of {', '.join(STEPS)}")
    parser.add_argument("--data", type=Path, required=True, help="holds framenet17/, metanet/, ...")
    parser.add_argument("--work", type=Path, required=True, help="for pairs, weights and results")
    parser.add_argument("--classifier", required=True, help="a metaphor-words model's folder")
    parser.add_argument("--rated-items", type=int, default=20, help="test sentences in the round")
    arguments = parser.parse_args()
    if unknown := set(arguments.steps) - set(STEPS):
        parser.error(f"there is no step {min(unknown)}")
    data, work, classifier = arguments.data, arguments.work, arguments.classifier
    work.mkdir(parents=True, exist_ok=True)
    pairs.prepare(data, work)
    steps = {
        "metanet": lambda: pairs.build("metanet", data, work),
        "poetry": lambda: pairs.build("poetry", data, work, classifier=classifier),
        "tagger": lambda: pairs.tagger_accuracy(data),
        "train": lambda: {name: systems.train(work, name) for name in SYSTEMS},
        "copies": lambda: copies(work),
        "metrics": lambda: metrics(work, classifier),
        "speed": lambda: systems.batching(work),
        "round": lambda: rate(work, rows_of(work, ["naive", *SYSTEMS]), arguments.rated_items),
    }
    print("authors' pairs:", json.dumps(pairs.describe(work / "stowe.jsonl")))
    for name in arguments.steps or STEPS:
        result = once(work / f"{name}.json", steps[name])
        print(f"{name}:", json.dumps(result, indent=1, ensure_ascii=False), flush=True)
        print(result.get("table", ""))


if __name__ == "__main__":
    main()
