"""How often the headline test is wrong, covers the truth and finds a difference, by simulation.

    python benchmarks/error_rates.py [--studies 2000] [--part NAME] [--only TEXT] [--seed N]

Exits with 1 if a target is missed. Each cell has its own fixed seed, which --seed changes.
"""

import argparse
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
from scipy.special import ndtri, stdtrit

from annotation.stats.alpha import alpha
from annotation.stats.classical import paired_differences
from annotation.stats.comparison import Ratings, compare, compare_for_panel
from annotation.stats.estimate import SIGNIFICANCE, Estimate
from annotation.stats.sequential import interim_p
from annotation.stats.systems import describe
from tests.stats.simulation import Design, simulate

MOST_WRONG, LEAST_COVERED, LEAST_POWER_KEPT = 0.07, 0.92, 0.90
MOST_WRONG_AMONG_MANY = 0.06
LOOKS = 10

Draw = Callable[[Design, np.random.Generator], tuple[Ratings, ...]]
Row = tuple[str, list[float | None], bool]
"""A cell's name, its figures, and whether they meet the targets."""


@dataclass(frozen=True)
class Run:
    studies: int
    only: str
    seed: int

    def random(self, name: str) -> np.random.Generator:
        return np.random.default_rng(zlib.crc32(name.encode()) + self.seed)


@dataclass(frozen=True)
class Rates:
    headline: float
    paired_t: float | None
    difference_covered: float
    mean_covered: float


def measure(name: str, design: Design, run: Run, draw: Draw = simulate) -> Rates:
    random, studies = run.random(name), run.studies
    true_first, true_second = design.expected_means()
    counts, paired = np.zeros(4), False
    for _ in range(studies):
        first, second = draw(design, random)
        found = compare(first, second)
        (low, high), (mean_low, mean_high) = found.ci, describe(first, design.scale)["ci"]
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


def two_systems(run: Run) -> Iterator[Row]:
    for name, design, draw in null_cells():
        if run.only in name:
            rates = measure(name, design, run, draw)
            met = rates.headline <= MOST_WRONG and rates.mean_covered >= LEAST_COVERED
            yield name, [rates.headline, rates.paired_t, rates.mean_covered], met


def power(run: Run) -> Iterator[Row]:
    for n, uneven, same in [(3, False, True)] + [
        (n, uneven, same) for n in (10, 40) for uneven in (False, True) for same in (False, True)
    ]:
        name = f"{n} | {'uneven' if uneven else 'even'}{', same raters for both outputs' * same}"
        if run.only not in name:
            continue
        rates = measure(name, workload(n, uneven, same_annotators=same, difference=0.13), run)
        assert rates.paired_t
        kept = rates.headline / rates.paired_t
        lost_power = n >= 10 and (kept < LEAST_POWER_KEPT or not 0.5 <= rates.paired_t <= 0.8)
        met = not lost_power and rates.difference_covered >= LEAST_COVERED
        yield name, [rates.headline, rates.paired_t, kept, rates.difference_covered], met


def alphas(run: Run) -> Iterator[Row]:
    for items in (25, 250):
        if run.only in (name := f"{2 * items} units in all"):
            covered = alpha_covered(items, run.studies)
            yield name, [covered], covered >= LEAST_COVERED


def documents(run: Run) -> Iterator[Row]:
    base = Design(mean=3, scale=(1, 5), documents=10, document_sd=0.2)
    for name, changes in {
        "10 of 25 items": {},
        "10, which do not differ": {"document_sd": 0},
        "10, taste SD 0.2": {"taste_sd": 0.2},
        "5, SD 0.4": {"documents": 5, "document_sd": 0.4},
        "10 of uneven length": {"document_unevenness": 1},
        "10 of uneven length, taste SD 0.3": {"document_unevenness": 1, "taste_sd": 0.3},
        "40 of uneven length, 30% of outputs unrated": {
            "documents": 40,
            "document_unevenness": 1,
            "missing": 0.3,
        },
        "20, each rated whole by one of 4 people, taste SD 0.1": {
            "documents": 20,
            "annotators": 4,
            "ratings_per_unit": 1,
            "whole_documents": True,
            "taste_sd": 0.1,
        },
    }.items():
        if run.only not in name:
            continue
        design, random, counts = replace(base, **changes), run.random(name), np.zeros(4)
        for _ in range(run.studies):
            both = simulate(design, random)
            low, high = describe(both[0], design.scale)["ci"]
            counts += [
                compare(*both).p < SIGNIFICANCE,
                compare(*(replace(each, document=None) for each in both)).p < SIGNIFICANCE,
                compare_for_panel(*both, for_lengths=True).p < SIGNIFICANCE,
                low <= design.expected_means()[0] <= high,
            ]
        wrong, ignored, panel, covered = counts / run.studies
        # Where annotators have tastes, the systems do differ for a given panel.
        figures = [wrong, ignored, None if design.taste_sd else panel, covered]
        yield name, figures, wrong <= MOST_WRONG and covered >= LEAST_COVERED


def looks(run: Run) -> Iterator[Row]:
    """Somebody looks ten times, and stops at the first finding."""
    for name, design, difference, by_annotator in (
        ("10 annotators, side by side", Design(), 0.145, False),
        ("10 annotators, taste SD 0.2", Design(taste_sd=0.2), 0.35, False),
        ("40 annotators, one after another", Design(annotators=40, taste_sd=0.1), 0.165, True),
    ):
        if run.only not in name:
            continue
        random = run.random(name)
        equal, unequal = (
            np.mean([_looked_at(each, by_annotator, random) for _ in range(studies)], axis=0)
            for each, studies in (
                (design, run.studies),
                (replace(design, difference=difference), run.studies // 4),
            )
        )
        kept = unequal[0] / unequal[2]
        figures = [equal[0], equal[1], unequal[2], kept, unequal[3]]
        yield name, figures, equal[0] <= MOST_WRONG and kept >= LEAST_POWER_KEPT


def _looked_at(design: Design, by_annotator: bool, random: np.random.Generator) -> list[float]:
    """A finding by the boundary, by any plain p, and by the last p; and the share collected."""
    both, p, shares = simulate(design, random), [], []
    order, count = ("annotator", design.annotators) if by_annotator else ("item", design.items)
    for look in range(1, LOOKS + 1):
        part = [each.where(getattr(each, order) < count * look / LOOKS) for each in both]
        shares.append(min(len(a.value) / len(b.value) for a, b in zip(part, both, strict=True)))
        p.append(compare(*part).p)
    crossed = [t for each, t in zip(p, shares, strict=True) if interim_p(each, t) < SIGNIFICANCE]
    return [bool(crossed), min(p) < SIGNIFICANCE, p[-1] < SIGNIFICANCE, min(crossed, default=1)]


def additions(run: Run) -> Iterator[Row]:
    """Somebody adds 60 items to a finished round of 60 until there is a finding."""
    for times in (1, 4):
        random = run.random(name := str(times))
        design = Design(items=60 * (times + 1), annotators=20, taste_sd=0.1)
        wrong, power = (
            np.mean([_added_to(each, times, random) for _ in range(run.studies)], axis=0)
            for each in (design, replace(design, difference=0.25))
        )
        yield name, [*wrong, *power], wrong[0] <= MOST_WRONG


def _added_to(design: Design, times: int, random: np.random.Generator) -> list[bool]:
    """A finding by the sequential p, and by any plain p."""
    both = simulate(design, random)
    p = [
        compare(*(each.where(each.item < 60 * (added + 1)) for each in both)).p
        for added in range(times + 1)
    ]
    corrected = min(interim_p(each, 1, added) for added, each in enumerate(p))
    return [corrected < SIGNIFICANCE, min(p) < SIGNIFICANCE]


def many_systems(run: Run) -> Iterator[Row]:
    base = Design(items=50, systems=20)
    for name, changes in {
        "20 | 10 | 0": {},
        "20 | 10 | 0.1": {"taste_sd": 0.1},
        "20 | 10 | 0.2": {"taste_sd": 0.2},
        "20 | 10, same raters for all outputs | 0.3": {"taste_sd": 0.3, "same_annotators": True},
        "12 | 25, uneven, two ratings a unit | 0.2": {
            "systems": 12,
            "annotators": 25,
            "ratings_per_unit": 2,
            "unevenness": 1,
            "taste_sd": 0.2,
        },
        "5 | 6 | 0.25": {"systems": 5, "annotators": 6, "taste_sd": 0.25},
    }.items():
        if run.only in name:
            design, random = replace(base, **changes), run.random(name)
            wrong = np.mean([_any_finding(simulate(design, random)) for _ in range(run.studies)])
            yield name, [wrong], wrong <= MOST_WRONG_AMONG_MANY


def _any_finding(systems: tuple[Ratings, ...]) -> bool:
    """Holm's first step. To save time, a pair whose plain t falls short by 1 is not tested."""
    pairs = list(combinations(range(len(systems)), 2))
    needed = -ndtri(SIGNIFICANCE / len(pairs) / 2)
    means = [np.bincount(each.item, each.value) for each in systems]
    for a, b in pairs:
        differences = means[a] - means[b]
        t = differences.mean() / differences.std(ddof=1) * len(differences) ** 0.5
        if abs(t) > needed - 1 and compare(systems[a], systems[b]).p * len(pairs) < SIGNIFICANCE:
            return True
    return False


def piled(run: Run) -> Iterator[Row]:
    """`failing` is the share of outputs that everyone gives a 1, whatever the others get."""
    base = Design(scale=(1, 5))
    for name, changes, failing in (
        ("25 items", {"items": 25, "mean": 5.6}, 0),
        ("100 items", {"items": 100, "mean": 6.1}, 0),
        ("40 items, one rating each", {"items": 40, "mean": 5.8, "ratings_per_unit": 1}, 0),
        (
            "200 items, 4 annotators, leniency SD 0.5",
            {"items": 200, "mean": 5.8, "annotators": 4, "leniency_sd": 0.5},
            0,
        ),
        ("60 items, 3% of outputs fail", {"items": 60, "mean": 6}, 0.03),
        ("30 items, piled at the bottom", {"items": 30, "mean": 0.5}, 0),
        ("30 items, a scale of two points", {"items": 30, "mean": 2.9, "scale": (1, 2)}, 0),
    ):
        if run.only not in name:
            continue
        design, random, covered, at_end = replace(base, **changes), run.random(name), [], []
        truth = design.expected_means()[0] * (1 - failing) + failing
        for _ in range(run.studies):
            ratings = simulate(design, random)[0]
            failed = (random.random(design.items) < failing)[ratings.item]
            ratings = replace(ratings, value=np.where(failed, 1, ratings.value))
            at_end.append(max(np.mean(ratings.value == end) for end in design.scale))
            if ci := describe(ratings, design.scale)["ci"]:
                covered.append(ci[0] <= truth <= ci[1])
        figures = [np.mean(at_end), np.mean(covered), 1 - len(covered) / run.studies]
        yield name, figures, np.mean(covered) >= LEAST_COVERED


PARTS: dict[str, tuple[str, Callable[[Run], Iterator[Row]]]] = {
    "two": (
        "Annotators | Design | Taste SD | Headline wrong | t-test wrong | Mean covered",
        two_systems,
    ),
    "power": (
        "Annotators | Design | Headline power | t-test power | Ratio | Difference covered",
        power,
    ),
    "alpha": ("Size | Interval of alpha covers", alphas),
    "documents": (
        "Documents | Headline wrong | With documents ignored | Panel wrong | Mean covered",
        documents,
    ),
    "looks": (
        "Design | Wrong | Wrong by plain p | Power of one look | Power kept | Collected",
        looks,
    ),
    "additions": ("Additions at most | Wrong | By plain p | Power | By plain p", additions),
    "many": ("Systems | Annotators | Taste SD | Some finding is wrong", many_systems),
    "piled": ("Design | Ratings at the end | Mean covered | Undefined", piled),
}


def _percent(share: float | None) -> str:
    return "–" if share is None else f"{share:.1%}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=2000)
    parser.add_argument("--part", choices=PARTS, action="append", help="Only these tables.")
    parser.add_argument("--only", default="", help="Only the cells whose row contains this.")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    run, missed = Run(arguments.studies, arguments.only, arguments.seed), []
    for header, rows in (PARTS[name] for name in arguments.part or PARTS):
        print(f"| {header} |\n{'|---' * (header.count('|') + 1)}|")
        for name, figures, met in rows(run):
            print(f"| {name} | {' | '.join(map(_percent, figures))} |", flush=True)
            if not met:
                missed.append(name)
        print()
    print(f"Targets missed in: {'; '.join(missed)}" if missed else "Every target is met.")
    return bool(missed)


if __name__ == "__main__":
    raise SystemExit(main())
