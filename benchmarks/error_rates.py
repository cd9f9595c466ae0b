"""How often the headline test is wrong, covers the truth and finds a difference, by simulation.

    python benchmarks/error_rates.py [--studies 2000] [--only TEXT]

Exits with 1 if a target is missed. Each cell has its own fixed seed.
"""

import argparse
import zlib
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import stdtrit

from annotation.stats.alpha import alpha
from annotation.stats.classical import paired_differences
from annotation.stats.comparison import Ratings, compare, system_mean
from annotation.stats.estimate import SIGNIFICANCE, Estimate
from annotation.stats.simulation import Design, simulate

MOST_WRONG, LEAST_COVERED, LEAST_POWER_KEPT = 0.07, 0.92, 0.90

Draw = Callable[[Design, np.random.Generator], tuple[Ratings, Ratings]]


@dataclass(frozen=True)
class Rates:
    headline: float
    paired_t: float | None
    difference_covered: float
    mean_covered: float


def measure(name: str, design: Design, studies: int, draw: Draw = simulate) -> Rates:
    random = np.random.default_rng(zlib.crc32(name.encode()))
    true_first, true_second = design.expected_means()
    counts, paired = np.zeros(4), False
    for _ in range(studies):
        first, second = draw(design, random)
        found = compare(first, second)
        (low, high), (mean_low, mean_high) = found.ci, system_mean(first).ci
        differences = paired_differences(first, second)
        paired = len(differences) > 1
        counts += [
            found.p < SIGNIFICANCE,
            paired and _t_test_rejects(differences),
            low <= true_first - true_second <= high,
            mean_low <= true_first <= mean_high,
        ]
    headline, paired_t, difference, mean = counts / studies
    return Rates(headline, paired_t if paired else None, difference, mean)


def _t_test_rejects(differences: np.ndarray) -> bool:
    error = differences.std(ddof=1) / len(differences) ** 0.5
    return bool(
        abs(differences.mean()) > stdtrit(len(differences) - 1, 1 - SIGNIFICANCE / 2) * error
    )


def different_items(design: Design, random: np.random.Generator) -> tuple[Ratings, Ratings]:
    def half(ratings: Ratings, parity: int) -> Ratings:
        return ratings.where(ratings.item % 2 == parity)

    first, second = simulate(replace(design, items=2 * design.items), random)
    return half(first, 0), half(second, 1)


def different_annotators(design: Design, random: np.random.Generator) -> tuple[Ratings, Ratings]:
    first, second = simulate(design, random)[0], simulate(design, random)[1]
    return first, replace(second, annotator=second.annotator + design.annotators)


def workload(annotators: int, uneven: bool, **more: float | bool) -> Design:
    # Three ratings a unit would have all of three annotators rate everything.
    each = 2 if uneven and annotators == 3 else 3
    return replace(
        Design(annotators=annotators, ratings_per_unit=each, unevenness=float(uneven)), **more
    )


def null_cells() -> list[tuple[str, Design, Draw]]:
    cells: list[tuple[str, Design, Draw]] = [
        (
            f"{n} | {'uneven' if uneven else 'even'} | {sd}",
            workload(n, uneven, taste_sd=sd),
            simulate,
        )
        for n in (3, 10, 40)
        for uneven in (False, True)
        for sd in (0, 0.1, 0.2)
    ]
    for n in (3, 10):
        base = workload(n, uneven=True, taste_sd=0.2)
        cells += [
            (f"{n} | uneven, {name} | 0.2", design, draw)
            for name, design, draw in (
                ("40% of units shared", replace(base, shared=0.4), simulate),
                ("30% of outputs unrated", replace(base, missing=0.3), simulate),
                ("no item in common", base, different_items),
                ("no annotator in common", base, different_annotators),
                ("one rating a unit", replace(base, ratings_per_unit=1), simulate),
                ("20 items", replace(base, items=20), simulate),
            )
        ]
    return cells


def alpha_covered(items: int, studies: int) -> float:
    """Annotators are alike here, as a bootstrap over units holds them fixed."""
    random = np.random.default_rng(items)

    def estimate(items: int, resamples: int) -> Estimate:
        both = simulate(Design(items=items, leniency_sd=0), random)
        units, values = (np.concatenate([getattr(r, n) for r in both]) for n in ("unit", "value"))
        return alpha(units, values, "ordinal", resamples=resamples)

    truth = estimate(300_000, 0).value
    intervals = (estimate(items, 1000).ci for _ in range(studies))
    return float(np.mean([low <= truth <= high for low, high in intervals]))


def _percent(share: float | None) -> str:
    return "–" if share is None else f"{share:.1%}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=2000)
    parser.add_argument("--only", default="", help="Only the cells whose row contains this.")
    arguments = parser.parse_args()
    studies, only = arguments.studies, arguments.only
    missed = []

    print("| Annotators | Design | Taste SD | Headline wrong | t-test wrong | Mean covered |")
    print("|---:|---|---:|---:|---:|---:|")
    for name, design, draw in null_cells():
        if only not in name:
            continue
        rates = measure(name, design, studies, draw)
        shown = map(_percent, (rates.headline, rates.paired_t, rates.mean_covered))
        print(f"| {name} | {' | '.join(shown)} |", flush=True)
        if rates.headline > MOST_WRONG or rates.mean_covered < LEAST_COVERED:
            missed.append(name)

    print("\n| Annotators | Design | Headline power | t-test power | Ratio | Difference covered |")
    print("|---:|---|---:|---:|---:|---:|")
    for n, uneven, same in [(3, False, True)] + [
        (n, uneven, same) for n in (10, 40) for uneven in (False, True) for same in (False, True)
    ]:
        name = f"{n} | {'uneven' if uneven else 'even'}{', same raters for both outputs' * same}"
        if only not in name:
            continue
        rates = measure(name, workload(n, uneven, same_annotators=same, difference=0.13), studies)
        assert rates.paired_t
        kept = rates.headline / rates.paired_t
        shown = map(_percent, (rates.headline, rates.paired_t, kept, rates.difference_covered))
        print(f"| {name} | {' | '.join(shown)} |", flush=True)
        lost_power = n >= 10 and (kept < LEAST_POWER_KEPT or not 0.5 <= rates.paired_t <= 0.8)
        if lost_power or rates.difference_covered < LEAST_COVERED:
            missed.append(name)

    print("\n| Size | Interval of alpha covers |\n|---|---:|")
    for items in (25, 250):
        if only in (name := f"{2 * items} units in all"):
            covered = alpha_covered(items, studies)
            print(f"| {name} | {covered:.1%} |", flush=True)
            missed += [name] * (covered < LEAST_COVERED)

    print(f"\nTargets missed in: {'; '.join(missed)}" if missed else "\nEvery target is met.")
    return bool(missed)


if __name__ == "__main__":
    raise SystemExit(main())
