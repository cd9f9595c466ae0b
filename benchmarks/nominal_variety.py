"""Why our nominal metaphors vary less than those that Li, Lin and Guerin (2022) released.

    python benchmarks/nominal_variety.py --data DIR --work DIR

The folders are those of nominal.py. A released file has about 12 outputs for each of 14 targets.
So has every row here, and ours are written for the targets of MetaGen.tsv.
"""

import argparse
import csv
import json
import math
import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cache, partial
from pathlib import Path
from statistics import fmean, median

import rjieba
from nominal import generate, kept
from nominal_standins import SEED, read_targets
from nominal_training import SHORT, STAGES

from generation.metrics.results import Row
from generation.modelling.examples import read_examples
from tests.metrics.helpers import score_rows

Outputs = dict[str, list[str]]

TARGETS, EACH = 14, 12
OPENING = 16
"""Dist-2 falls as texts grow, so it is also taken over this many characters of each."""
DRAWS = 20

_SAMPLING = {"sample": True, "num_beams": 1}
DECODINGS = {
    "beams": {},
    "sampled-beams": {"sample": True},
    "temperature-0.5": _SAMPLING | {"temperature": 0.5},
    "temperature-0.7": _SAMPLING | {"temperature": 0.7},
    "temperature-1": _SAMPLING,
}
RUNS = [
    *(("small-method", decoding) for decoding in DECODINGS),
    *((model, decoding) for model in STAGES for decoding in ("beams", "temperature-0.7")),
]

_PREDICATE = re.compile(r"(?:像是?|如同?|似|仿佛|好比|是)([^，。！？；：,.!?;:]+)")


def released(file: str, data: Path) -> Outputs:
    """The files name no targets, but every output opens with its own and then 像 or 是."""
    outputs = defaultdict(list)
    with (data / "cmc" / file).open(encoding="utf-8", newline="") as stream:
        for row in csv.DictReader(stream, delimiter="\t"):
            outputs[re.split("[像是]", row["src"])[0]].append(row["src"])
    # A few strays have another opening, and one target of each file has two dozen outputs.
    return {target: texts[:EACH] for target, texts in outputs.items() if len(texts) >= EACH - 1}


def written_by_people(data: Path) -> Outputs:
    """The short similes of CMC's commonest target nouns: as varied as the training data is."""
    similes = defaultdict(list)
    for text, target in read_targets(data).items():
        if len(text) <= SHORT and text.startswith(target) and target not in "我你他她它":
            similes[target].append(text)
    commonest = sorted(similes, key=lambda target: -len(similes[target]))[:TARGETS]
    return {target: random.Random(SEED).sample(similes[target], EACH) for target in commonest}


@cache
def vehicle(text: str) -> str:
    """The last noun between the first comparator and the end of its clause, if there is one."""
    predicate = _PREDICATE.search(text)
    words = rjieba.tag(predicate[1]) if predicate else []
    return next((word for word, tag in reversed(words) if tag.startswith("n")), "")


class Trigrams:
    """Characters, with interpolated absolute discounting."""

    DISCOUNT = 0.75

    def __init__(self, texts: Iterable[str]) -> None:
        self.after = defaultdict(Counter)
        for text in texts:
            for context, character in self._steps(text):
                for start in range(3):
                    self.after[context[start:]][character] += 1
        self.totals = {context: seen.total() for context, seen in self.after.items()}

    @staticmethod
    def _steps(text: str) -> list[tuple[str, str]]:
        padded = "\n\n" + text
        return [(padded[at : at + 2], character) for at, character in enumerate(text)]

    def probability(self, context: str, character: str) -> float:
        # One share is kept for all unseen characters.
        lower = (
            self.probability(context[1:], character) if context else 1 / (len(self.after[""]) + 1)
        )
        if context not in self.totals:
            return lower
        seen = self.after[context]
        own = max(seen[character] - self.DISCOUNT, 0)
        return (own + self.DISCOUNT * len(seen) * lower) / self.totals[context]

    def perplexity(self, text: str) -> float:
        return math.exp(-fmean(math.log(self.probability(*step)) for step in self._steps(text)))


def dist_2(*samples: Iterable[str]) -> float:
    """The mean over the samples."""
    rows = [
        Row(str(item), str(system), 1, text)
        for system, texts in enumerate(samples)
        for item, text in enumerate(texts)
    ]
    table = score_rows(rows, ["dist_2"], language="zh").by_system()
    return fmean(scores["dist_2"] for scores in table.values())


def commonest_vehicle(outputs: Outputs) -> str:
    """The one that most targets are compared to, with its outputs and its targets."""
    uses = Counter(vehicle(text) for texts in outputs.values() for text in texts)
    targets = Counter(word for texts in outputs.values() for word in set(map(vehicle, texts)))
    word = max(sorted(set(uses) - {""}), key=lambda word: (targets[word], uses[word]))
    return f"{word}: {uses[word]} outputs, {targets[word]} targets"


def measure(outputs: Outputs, judge: Trigrams, trained_on: list[str]) -> dict[str, str]:
    texts = [text for own in outputs.values() for text in own]
    chance = random.Random(SEED)
    # One output a target is drawn at random, as a rating round draws it.
    draws = [[chance.choice(own) for own in outputs.values()] for _ in range(DRAWS)]
    repeats = [max(Counter(filter(None, map(vehicle, draw))).values()) for draw in draws]
    rows = [Row(str(item), "all", 1, text) for item, text in enumerate(texts)]
    copied = score_rows(rows, ["copied"], {"copied": {"data": trained_on}}).by_system()["all"]
    return {
        "Outputs": str(len(texts)),
        "Characters": f"{fmean(map(len, texts)):.0f}",
        "Dist-2": f"{dist_2(texts):.2f}",
        "of openings": f"{dist_2(text[:OPENING] for text in texts):.2f}",
        "One a target": f"{dist_2(*draws):.2f}",
        "of their openings": f"{dist_2(*([t[:OPENING] for t in draw] for draw in draws)):.2f}",
        "Sharing a vehicle": f"{fmean(repeats):.1f}",
        "Vehicles": str(len(set(map(vehicle, texts)) - {""})),
        "Commonest": commonest_vehicle(outputs),
        "Median PPL": f"{median(map(judge.perplexity, texts)):.0f}",
        "Copied": f"{copied['copied']:.2f}",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--work", type=Path, required=True)
    arguments = parser.parse_args()
    data, work = arguments.data, arguments.work
    work.mkdir(parents=True, exist_ok=True)

    systems = {file: released(file, data) for file in ("MetaGen.tsv", "GPT2.tsv")}
    systems["people"] = written_by_people(data)
    words = list(systems["MetaGen.tsv"])
    for model, decoding in RUNS:
        write = partial(generate, model, words, data, work, **DECODINGS[decoding])
        systems[f"{model} {decoding}"] = kept(work / f"{model}-{decoding}.json", write)

    lines = (data / "cmc" / "zh_CMC2.txt").read_text(encoding="utf-8").splitlines()
    marked = [row for row in map(json.loads, lines) if row["vehicle"] not in ("", "_")][::10]
    found = [(vehicle(row["sent"]), row["vehicle"]) for row in marked]
    agreed = sum(bool(ours) and (ours in theirs or theirs in ours) for ours, theirs in found)
    print(f"Vehicles found by rule that overlap the annotated ones: {agreed} of {len(marked)}\n")

    # No generator trains on the long similes. The method reads up to 500 lines of the literature.
    unseen = [text for text in read_targets(data) if len(text) > SHORT]
    literature = read_examples([str(work / "literature.jsonl")])
    judge = Trigrams([*unseen, *(row.text for row in literature)])
    trained_on = [str(work / f"{stage}.jsonl") for stage in STAGES]
    table = {name: measure(outputs, judge, trained_on) for name, outputs in systems.items()}
    columns = ["System", *table["people"]]
    print("|", " | ".join(columns), "|\n" + "|---" * len(columns) + "|")
    for name, row in table.items():
        print("|", " | ".join([name, *row.values()]), "|")


if __name__ == "__main__":
    main()
