"""Replay real votes under adaptive labelling, and count the votes bought and the labels right.

    python benchmarks/adaptive_labelling.py --data FOLDER

FOLDER holds `judgments/rte/long.csv` (item, annotator, value) and `truth.csv` (item, value): the
entailment votes that Snow et al. (2008) collected, ten for each of 800 items. Each order shuffles
the items and each item's votes. The rule sees a vote only once it has bought it.
"""

import argparse
import csv
import random
from collections import defaultdict
from pathlib import Path
from statistics import fmean

from annotation.protocol.adaptive import Adaptive, Vote, Weights
from annotation.rounds.adaptive.fitting import fit_weights, is_refit_due
from annotation.stats.aggregation import aggregate
from annotation.stats.alpha import alpha
from annotation.stats.vocabulary import Method

Votes = dict[str, list[Vote]]
Bought = list[tuple[str, object, int]]


def read_rte(data: Path) -> tuple[Votes, dict[str, int]]:
    votes: Votes = defaultdict(list)
    with (data / "judgments/rte/long.csv").open() as rows:
        for row in csv.DictReader(rows):
            votes[row["item"]].append((row["annotator"], int(row["value"])))
    with (data / "judgments/rte/truth.csv").open() as rows:
        return votes, {row["item"]: int(row["value"]) for row in csv.DictReader(rows)}


def shuffled(votes: Votes, full_count: int, seed: int) -> Votes:
    rng = random.Random(seed)
    return {item: rng.sample(votes[item], full_count) for item in rng.sample([*votes], len(votes))}


def replay(on_offer: Votes, rule: Adaptive) -> Bought:
    bought: Bought = []
    weights, at_last_fit = Weights([0.5, 0.5]), 0
    for number, (item, votes) in enumerate(on_offer.items(), 1):
        quota = rule.first_quota(f"u{number}", len(votes))
        while (needed := rule.votes_needed(votes[:quota], weights, len(votes))) > quota:
            quota = needed
        bought += [(item, *vote) for vote in votes[:quota]]
        if rule.rule == "weighted" and is_refit_due(len(bought), at_last_fit):
            weights, at_last_fit = fit_weights(bought, 2), len(bought)
    return bought


def labels(bought: Bought, method: Method) -> dict[str, int | None]:
    return aggregate(*zip(*bought, strict=True), method).labels["label"].to_dict()


def alpha_of(bought: Bought) -> float:
    return alpha([vote[0] for vote in bought], [vote[2] for vote in bought], "nominal").value


def measure(on_offer: Votes, truth: dict[str, int], rule: Adaptive | None, method: Method):
    everything = [(item, *vote) for item, votes in on_offer.items() for vote in votes]
    bought = replay(on_offer, rule) if rule else everything
    found, majority = labels(bought, method), labels(everything, "majority")
    full = {item for n, item in enumerate(on_offer, 1) if not rule or rule.gets_full_count(f"u{n}")}
    return {
        "votes": len(bought) / len(everything),
        # A tie is right half the time.
        "right": fmean(
            0.5 if found[item] is None else found[item] == truth[item] for item in truth
        ),
        "as majority": fmean(found[item] == majority[item] for item in truth),
        "α, share": alpha_of([vote for vote in bought if vote[0] in full]),
        "α, all": alpha_of(bought),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--orders", type=int, default=20)
    arguments = parser.parse_args()
    votes, truth = read_rte(arguments.data)
    designs: list[tuple[str, int, Adaptive | None, Method]] = [
        ("all 10, majority", 10, None, "majority"),
        ("all 10, Dawid-Skene", 10, None, "dawid-skene"),
        ("up to 10, weighted", 10, Adaptive(), "dawid-skene"),
        ("up to 10, weighted, 0.98", 10, Adaptive(confidence=0.98), "dawid-skene"),
        ("up to 10, majority", 10, Adaptive(rule="majority"), "majority"),
        ("all 5, Dawid-Skene", 5, None, "dawid-skene"),
        ("all 3, majority", 3, None, "majority"),
        ("up to 3, majority", 3, Adaptive(rule="majority"), "majority"),
    ]
    for name, full_count, rule, method in designs:
        runs = [
            measure(shuffled(votes, full_count, seed), truth, rule, method)
            for seed in range(1, arguments.orders + 1)
        ]
        print(name)
        for figure in runs[0]:
            values = [run[figure] for run in runs]
            print(f"  {figure:12} {fmean(values):.4f}  ({min(values):.4f} to {max(values):.4f})")


if __name__ == "__main__":
    main()
