"""Repeat Stowe, Beck and Gurevych (2021) on two processor cores.

    python benchmarks/paraphrase.py --data DIR --work DIR [--classifier DIR] [STEP ...]

Each step stores its result in the work folder, so an interrupted run goes on where it stopped.
"""

import argparse
import json
import re
from collections import Counter
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

import paraphrase_pairs as pairs
import paraphrase_systems as systems
from paraphrase_round import rate
from paraphrase_systems import FULL, METANET, PILOTS, once

from generation.metrics.results import Row
from generation.modelling.examples import read_examples
from metaphorum.text import detokenise, is_copy
from tests.metrics.helpers import score_rows

STEPS = ["pilots", *FULL, "systems", *pairs.TRIED, "draw", "filter", "tagger", "round"]
MODELS = {"sbert": "sentence-transformers/all-MiniLM-L6-v2", "perplexity": "distilbert/distilgpt2"}


def rows_of(work: Path, system: str, file: str = "test", beams: int = 1) -> list[Row]:
    items = read_examples([work / f"{file}.jsonl"])
    if system in pairs.RELEASED:
        texts = [item.fields[system] for item in items]
    elif system == "gold":
        texts = [item.reference for item in items]
    else:
        texts = systems.outputs(work, system, file, beams)
    return [
        Row(item.key, system, 1, text, item.text, item.reference)
        for item, text in zip(items, texts, strict=True)
    ]


def changes(rows: list[Row]) -> dict[str, float]:
    """What the outputs do to their inputs, in percent."""
    counts = Counter[str]()
    for row in rows:
        before, after, gold = (
            re.findall(r"\w+", detokenise(text).lower())
            for text in (row.input, row.output, row.reference)
        )
        swapped = [at for at, (a, b) in enumerate(zip(before, after, strict=False)) if a != b]
        one_word = len(before) == len(after) and len(swapped) == 1
        counts.update(
            {
                # The inputs are tokenised and T5's outputs are not, so few could ever be equal.
                "exact_copy_as_published": is_copy(row.input, row.output, "exact"),
                "exact_copy": is_copy(detokenise(row.input), row.output, "exact"),
                "copy": is_copy(row.input, row.output),
                "one_word": one_word,
                "more_words": before != after and not one_word,
                "equals_gold": after == gold,
            }
        )
    return {name: round(100 * count / len(rows), 1) for name, count in counts.items()}


def pilots(work: Path) -> dict[str, Any]:
    """Settings are chosen here, on pairs that these systems are not trained on."""
    found = {name: changes(rows_of(work, name, "stowe-held-out")) for name in PILOTS}
    return found | {"4 beams": changes(rows_of(work, "free-weight-4", "stowe-held-out", beams=4))}


def measure(work: Path, names: Iterable[str], classifier: str | None) -> dict[str, Any]:
    """The metrics are over the outputs that differ from their input, as the paper rates them."""
    rows = {name: rows_of(work, name) for name in names}
    rated = [row for each in rows.values() for row in each if not is_copy(row.input, row.output)]
    metrics, models = ["bleu", "sbert_input", "perplexity"], dict(MODELS)
    if classifier:
        metrics.append("metaphor_share")
        models["metaphor_share"] = classifier
    options = {name: {"model": model} for name, model in models.items()}
    scores = dict(score_rows(rated, metrics, options, detokenise=True).by_system())
    return {name: changes(each) | dict(scores[name]) for name, each in rows.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("steps", nargs="*", metavar="STEP", help=f"of {', '.join(STEPS)}, poetry")
    parser.add_argument("--data", type=Path, required=True, help="holds framenet17/, metanet/, ...")
    parser.add_argument("--work", type=Path, required=True, help="for pairs, weights and results")
    parser.add_argument("--classifier", help="a metaphor-words model; adds poetry, metaphor_share")
    parser.add_argument("--rated-items", type=int, default=20, help="test sentences in the round")
    arguments = parser.parse_args()
    data, work, classifier = arguments.data, arguments.work, arguments.classifier
    possible = [*STEPS, "poetry"] if classifier else STEPS
    if unknown := set(arguments.steps) - set(possible):
        parser.error(f"there is no step {min(unknown)}, or it needs --classifier")
    work.mkdir(parents=True, exist_ok=True)
    pairs.prepare(data, work)
    steps: dict[str, Callable[[], dict[str, Any]]] = {
        "pilots": lambda: pilots(work),
        **{name: partial(systems.train, work, name) for name in FULL},
        "systems": lambda: measure(work, [*FULL, *pairs.RELEASED, "naive", "gold"], classifier),
        **{name: partial(pairs.build, name, data, work) for name in pairs.TRIED},
        "draw": lambda: pairs.draw_blind(work),
        "filter": lambda: measure(work, METANET, classifier),
        "tagger": lambda: pairs.tagger_accuracy(data),
        "round": lambda: rate(
            work,
            [row for name in ("naive", *FULL) for row in rows_of(work, name)],
            arguments.rated_items,
        ),
        "poetry": lambda: pairs.build("poetry", data, work, classifier=classifier),
    }
    print("authors' pairs:", json.dumps(pairs.describe(work / "stowe.jsonl")))
    for name in arguments.steps or possible:
        result = once(work / f"{name}.json", steps[name])
        print(f"{name}:", json.dumps(result, indent=1, ensure_ascii=False), flush=True)
        print(result.get("table", ""))


if __name__ == "__main__":
    main()
