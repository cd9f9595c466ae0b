"""Time the neural metrics against a loop that scores one sentence at a time.

python benchmarks/metric_speed.py --data DIR --word-models DIR

The outputs are those of the authors' two systems in conll2021_test, less the few that repeat
themselves beyond 60 words. The loop calls the same scorer for each row with a batch size of 1, and
keeps nothing between rows. Times are processor time on one thread, and leave out loading.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from generation.metrics.catalogue import make_plan
from generation.metrics.engine import Meter, load_meters
from generation.metrics.neural import EmbeddingCache
from generation.metrics.results import Row

METRICS = ["perplexity", "sbert", "moverscore", "novelty", "metaphor_share"]
FOLDERS = {"novelty": "word-novelty", "metaphor_share": "metaphor-words"}


def read_rows(data: Path, items: int) -> list[Row]:
    files = sorted((data / "conll2021_test").glob("eval_pairs_*.tsv"))
    wide = pd.concat(pd.read_csv(file, sep="\t") for file in files).sample(items, random_state=0)
    return [
        Row(str(row["id"]), system, 1, row[f"out_pred_{system}"], row["in_sent"], row["out_sent"])
        for row in wide.to_dict("records")
        for system in ("free", "controlled")
        if len(row[f"out_pred_{system}"].split()) <= 60
    ]


def forget(meter: Meter) -> None:
    for held in vars(meter.scorer).values():
        if isinstance(held, EmbeddingCache):
            held._kept.clear()


def one_at_a_time(meter: Meter, rows: list[Row]) -> list[float]:
    values = []
    for row in rows:
        values += meter.scorer.score([meter.sample(row)])
        forget(meter)
    return values


def batched(meter: Meter, rows: list[Row]) -> list[float]:
    values = {place: value for chunk in meter.score_outputs(rows) for place, value in chunk}
    return [values[place] for place in range(len(rows))]


def timed(method, name: str, options: dict, rows: list[Row]) -> tuple[np.ndarray, float]:
    [meter] = load_meters(make_plan([name], {name: options}), rows)
    one_at_a_time(meter, rows[:1])  # pages the weights in
    started = time.process_time()
    values = method(meter, rows)
    return np.array(values), time.process_time() - started


def speeds(slow: float, fast: float) -> str:
    return f"{slow:.1f} s | {fast:.1f} s | {slow / fast:.1f}×"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="holds conll2021_test/")
    parser.add_argument("--word-models", type=Path, required=True)
    parser.add_argument("--items", type=int, default=100, help="at most 249")
    parser.add_argument("--metrics", nargs="+", choices=METRICS, default=METRICS)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    rows = read_rows(arguments.data, arguments.items)
    print(f"{len(rows)} outputs, {len({row.output for row in rows})} distinct\n")
    print("| Metric | Loop | Batched | Speed-up | Largest difference |")
    print("|---|--:|--:|--:|--:|")
    totals = np.zeros(2)
    for name in arguments.metrics:
        given = {"model": str(arguments.word_models / FOLDERS[name])} if name in FOLDERS else {}
        expected, slow = timed(one_at_a_time, name, given | {"batch_size": 1}, rows)
        found, fast = timed(batched, name, given, rows)
        gap = np.abs(found - expected) / (expected if name == "perplexity" else 1)
        print(f"| `{name}` | {speeds(slow, fast)} | {gap.max():.1g} |", flush=True)
        totals += slow, fast
    print(f"| All | {speeds(*totals)} | |")


if __name__ == "__main__":
    main()
