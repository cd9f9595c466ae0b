"""How often a correlation's interval covers the truth, and a test finds what is not there.

python benchmarks/correlation_coverage.py [--studies 1000] [--documents]
"""

import argparse
import zlib
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import stats

from annotation.stats.correlation.coefficients import METHODS, varies
from annotation.stats.correlation.combination import combine_metrics
from annotation.stats.correlation.comparison import compare_metrics
from annotation.stats.correlation.table import by_output
from annotation.stats.estimate import SIGNIFICANCE

SCIPY = {"pearson": stats.pearsonr, "spearman": stats.spearmanr, "kendall": stats.kendalltau}
BETWEEN_ITEMS = 0.6
BETWEEN_METRICS = 0.4


def with_outliers(scores: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Each metric scores one output in a hundred some 20 SDs too high."""
    return scores + (random.random(scores.shape) < 0.01) * random.lognormal(3, 0.5, scores.shape)


SHAPES: dict[str, Callable[[np.ndarray, np.random.Generator], np.ndarray]] = {
    "normal": lambda scores, _: scores,
    "log-normal": lambda scores, _: np.exp(scores),
    "1% outliers": with_outliers,
    "0 or 1, with 2% ones": lambda scores, _: (scores > stats.norm.ppf(0.98)).astype(float),
}


def clustered(
    links: list[float], items: int, outputs: int, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Scores [output, metric], ratings and items. `links` are the metrics' true correlations."""
    covariance = np.full((len(links) + 1,) * 2, BETWEEN_METRICS)
    covariance[-1, :-1] = covariance[:-1, -1] = links
    np.fill_diagonal(covariance, 1)
    item = np.repeat(np.arange(items), outputs)
    shared, own = (
        random.multivariate_normal(np.zeros(len(covariance)), covariance, count)
        for count in (items, len(item))
    )
    values = BETWEEN_ITEMS**0.5 * shared[item] + (1 - BETWEEN_ITEMS) ** 0.5 * own
    return values[:, :-1], values[:, -1], item


@dataclass(frozen=True)
class Design:
    shape: str
    link: float
    """Each metric's correlation with the rating, before its scores are given their shape."""
    items: int
    outputs: int

    def draw(self, random: np.random.Generator, items: int) -> tuple[np.ndarray, ...]:
        """Two equally good metrics, the ratings and the items."""
        scores, ratings, item = clustered([self.link] * 2, items, self.outputs, random)
        return (*SHAPES[self.shape](scores, random).T, ratings, item)


DESIGNS = [
    *(Design("normal", 0.5, *size) for size in ((200, 1), (50, 4), (15, 2))),
    *(Design(shape, link, 100, 2) for shape in list(SHAPES)[1:] for link in (0, 0.5)),
]


def measure(design: Design, studies: int) -> np.ndarray:
    """For each coefficient, the share of intervals that cover; then of tests that are wrong."""
    random = np.random.default_rng(zlib.crc32(repr(design).encode()))
    scores, _, ratings, _ = design.draw(random, 500_000 // design.outputs)
    truth = {m: SCIPY[m](scores, ratings).statistic if design.link else 0 for m in METHODS}
    outcomes = []
    while len(outcomes) < studies:
        a, b, ratings, item = design.draw(random, design.items)
        if varies(a) and varies(b):
            found = by_output(a, ratings, item)
            outcomes.append(
                [found[f"{m}_ci"][0] <= truth[m] <= found[f"{m}_ci"][1] for m in METHODS]
                + [compare_metrics(a, b, ratings, item, m)["p"] < SIGNIFICANCE for m in METHODS]
            )
    return np.mean(outcomes, axis=0)


def measure_combination(metrics: int, link: float, studies: int) -> np.ndarray:
    """How often the interval lies above the best possible r, and how often a gain is claimed.

    The other metrics follow the ratings only through the first, so they have nothing to add.
    """
    random, outcomes = np.random.default_rng(metrics), []
    links = [link, *[link * BETWEEN_METRICS] * (metrics - 1)]
    for _ in range(studies):
        scores, ratings, item = clustered(links, 100, 2, random)
        found = combine_metrics({str(n): s for n, s in enumerate(scores.T)}, ratings, item)
        outcomes.append([found["pearson_ci"][0] > link, found["gain"]["ci"][0] > 0])
    return np.mean(outcomes, axis=0)


DOCUMENTS = {
    "5 of 30 items": [30] * 5,
    "10 of 15 items": [15] * 10,
    "10, the nth with 1/n of 60 items": [60 // n for n in range(1, 11)],
    "30, the nth with 1/n of 60 items": [60 // n for n in range(1, 31)],
}
BETWEEN_DOCUMENTS = 0.3


def measure_documents(lengths: list[int], link: float, studies: int) -> np.ndarray:
    """As `measure`; then how often Pearson's r is covered if documents are ignored."""
    random = np.random.default_rng(zlib.crc32(repr((lengths, link)).encode()))
    document = np.repeat(np.arange(len(lengths)), 2 * np.array(lengths))
    # The rank coefficients of a bivariate normal distribution.
    truth = [link, 6 / np.pi * np.arcsin(link / 2), 2 / np.pi * np.arcsin(link)]
    outcomes = []
    for _ in range(studies):
        *own, item = clustered([link] * 2, sum(lengths), 2, random)
        *shared, _documents = clustered([link] * 2, len(lengths), 1, random)
        scores, ratings = (
            BETWEEN_DOCUMENTS**0.5 * theirs[document] + (1 - BETWEEN_DOCUMENTS) ** 0.5 * its
            for theirs, its in zip(shared, own, strict=True)
        )
        found = by_output(scores[:, 0], ratings, item, document)
        intervals = [found[f"{m}_ci"] for m in METHODS]
        tests = [compare_metrics(*scores.T, ratings, item, m, document) for m in METHODS]
        low, high = by_output(scores[:, 0], ratings, item)["pearson_ci"]
        outcomes.append(
            [ends[0] <= true <= ends[1] for ends, true in zip(intervals, truth, strict=True)]
            + [test["p"] < SIGNIFICANCE for test in tests]
            + [low <= link <= high]
        )
    return np.mean(outcomes, axis=0)


def percents(rates: np.ndarray) -> str:
    return " | ".join(f"{rate:.1%}" for rate in rates)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=1000)
    parser.add_argument("--documents", action="store_true", help="items in documents instead")
    arguments = parser.parse_args()
    studies = arguments.studies
    if arguments.documents:
        print(
            "| Documents | Link | Covered: r | ρ | τ | Test wrong: r | ρ | τ | r, ignoring them |"
        )
        print("|---" + "|--:" * 8 + "|")
        for name, lengths in DOCUMENTS.items():
            for link in (0, 0.5):
                rates = percents(measure_documents(lengths, link, studies))
                print(f"| {name} | {link} | {rates} |", flush=True)
        return
    print("| Scores | Link | Items × outputs | Covered: r | ρ | τ | Test wrong: r | ρ | τ |")
    print("|---" + "|--:" * 8 + "|")
    for design in DESIGNS:
        size, rates = f"{design.items} × {design.outputs}", percents(measure(design, studies))
        print(f"| {design.shape} | {design.link} | {size} | {rates} |", flush=True)
    print("\n| Metrics combined | Link of the first | Interval too high | Gain claimed |")
    print("|--:" * 4 + "|")
    for metrics, link in ((3, 0), (20, 0), (20, 0.2), (20, 0.5)):
        rates = percents(measure_combination(metrics, link, studies))
        print(f"| {metrics} | {link} | {rates} |", flush=True)


if __name__ == "__main__":
    main()
