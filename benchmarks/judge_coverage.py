"""How often intervals that a judge has corrected hold the truth, and how wide they are.

    python benchmarks/judge_coverage.py [--studies 1000] [--designs tuned|held-out] [--seed 1]
    python benchmarks/judge_coverage.py --planner

Exits with 1 if a target is missed. Each design has its own seed, made from its name and `--seed`.
The method was settled on the tuned designs with seed 0, before the held-out ones were run.
"""

import argparse
import sys
import zlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from annotation.planning.model import model_of
from annotation.stats.comparison import compare
from annotation.stats.estimate import SIGNIFICANCE, UndefinedError
from annotation.stats.ppi import Contrast, Judged, JudgedVotes
from annotation.stats.systems import describe
from tests.stats.judge_simulation import JUDGES, Design, World

LEAST_COVERED, MOST_WIDENED = 0.93, 1.05
PEOPLE = "people"

_YES_NO = Design(scale=(0, 1), mean=0.5, leniency_sd=0.1, noise_sd=0.3)
DESIGNS = {
    "tuned": {
        "20 rated": Design(),
        "20 rated, taste": Design(taste_sd=0.3),
        "20 rated, yes or no": _YES_NO,
        "80 rated, 20 documents": Design(rated=80, documents=20, document_sd=0.3),
        "Votes, 20 rated, taste": Design(taste_sd=0.3),
    },
    "held-out": {
        "20 rated of 2,000, 5 annotators, taste": Design(items=2000, annotators=5, taste_sd=0.4),
        "100 rated, 6 annotators, taste": Design(rated=100, annotators=6, taste_sd=0.3),
        "30 rated once each": Design(rated=30, ratings_per_unit=1, annotators=4, taste_sd=0.2),
        "20 rated, near the top": Design(mean=4.9),
        "25 rated, mostly yes": replace(_YES_NO, rated=25, mean=1.2, items=1000),
        "40 rated, other items for each system": Design(rated=40, unpaired=True, taste_sd=0.2),
        "30 rated, judge fails on poor outputs": Design(rated=30, failures=0.2),
        "12 whole documents of 80": Design(
            rated=60, documents=80, document_sd=0.4, whole_documents=True, taste_sd=0.2
        ),
        "Votes, 20 rated, 4 systems": Design(systems=4, taste_sd=0.2, ratings_per_unit=1),
        "Votes, 60 rated, 15 documents": Design(
            rated=60, documents=15, document_sd=0.3, taste_sd=0.3, annotators=6
        ),
    },
}

Found = tuple[str, str, list[float] | tuple[float, float] | None, float]
"""Who helped, which figure, its interval and the truth."""


def rating_intervals(world: World) -> Iterator[Found]:
    people, truth = world.ratings(), world.design.true_means()
    for judge in (PEOPLE, *JUDGES):
        scores = [r.where(r.item < 0) for r in people] if judge == PEOPLE else world.verdicts(judge)
        # With one output an item, means and comparisons weigh the ratings alike.
        sides = [Judged(*each) for each in zip(people, scores, strict=True)]
        ci = describe(people[0], world.design.scale, mean=sides[0].mean)["ci"]
        yield judge, "mean", ci, truth[0]
        try:
            ci = Contrast(*sides).difference(compare).ci
        except UndefinedError:
            ci = None
        yield judge, "difference", ci, truth[0] - truth[1]


def vote_intervals(world: World) -> Iterator[Found]:
    votes, truth = world.votes(), world.design.true_win_rates()
    first, second = np.array([0]), np.array([1])
    for judge in (PEOPLE, *JUDGES):
        scores, unrated = world.judged_votes(votes, "good" if judge == PEOPLE else judge)
        if judge == PEOPLE:
            scores[:] = np.nan
        found = JudgedVotes(votes, scores, unrated, world.document)
        rates = found.estimates
        yield judge, "mean", found.errors(first).tests(rates[:1])[0]["ci"], truth[0]
        ci = found.errors(first, second).tests(rates[:1] - rates[1])[0]["ci"]
        yield judge, "difference", ci, truth[0] - truth[1]


def measure(name: str, design: Design, studies: int, seed: int) -> bool:
    random = np.random.default_rng([zlib.crc32(name.encode()), seed])
    intervals = vote_intervals if name.startswith("Votes") else rating_intervals
    results = defaultdict(list)
    for _ in range(studies):
        for judge, figure, ci, truth in intervals(World(design, random)):
            if ci:
                results[judge, figure].append((ci[0] <= truth <= ci[1], ci[1] - ci[0]))
    means = {key: np.mean(own, axis=0) for key, own in results.items()}
    cells, is_met = [], True
    for judge in (PEOPLE, *JUDGES):
        covered = [means[judge, figure][0] for figure in ("mean", "difference")]
        widths = [means[judge, f][1] / means[PEOPLE, f][1] for f in ("mean", "difference")]
        cells.append(" / ".join(f"{100 * each:.1f}" for each in covered))
        if judge != PEOPLE:
            cells[-1] += f" ({widths[0]:.2f} / {widths[1]:.2f})"
            is_met &= min(covered) >= LEAST_COVERED and max(widths) <= MOST_WIDENED
    print(f"| {name} | {' | '.join(cells)} |{'' if is_met else ' MISSED'}", flush=True)
    return is_met


def planner(studies: int, seed: int) -> None:
    """The power that a plan promises with the good judge, and the corrected test's own."""
    random, rounding = np.random.default_rng(seed), 1 / 12
    print("| Rated items | Planned without a judge | Planned with it | Found with it |")
    for rated, difference, taste in ((25, 0.45, 0.0), (60, 0.3, 0.1), (150, 0.25, 0.15)):
        design = Design(rated, 1000, difference=difference, taste_sd=taste, scale=(-20, 20))
        names = ("annotators", "difference", "item_sd", "leniency_sd", "taste_sd")
        given = {name: getattr(design, name) for name in names} | {
            "items": rated,
            "output_sd": design.unit_sd,
            "noise_sd": (design.noise_sd**2 + rounding) ** 0.5,
            "judged_items": design.items,
            "judge_correlation": (1 + (JUDGES["good"][1] ** 2 + rounding) / design.unit_sd**2)
            ** -0.5,
        }
        model, found = model_of(given), 0
        for _ in range(studies):
            world = World(design, random)
            sides = map(Judged, world.ratings(), world.verdicts("good"))
            found += Contrast(*sides).difference(compare).p < SIGNIFICANCE
        powers = model.without_judge().power(model.mix), model.power(model.mix), found / studies
        print(f"| {rated} | {' | '.join(f'{power:.0%}' for power in powers)} |", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=1000)
    parser.add_argument("--designs", choices=list(DESIGNS))
    parser.add_argument("--only", default="", help="Designs whose name has this text.")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--planner", action="store_true")
    given = parser.parse_args()
    if given.planner:
        planner(given.studies, given.seed)
        return 0
    print("Percent covered, mean / difference (width against people alone)")
    print(f"| Design | People alone | {' | '.join(name.title() for name in JUDGES)} |")
    met = [
        measure(name, design, given.studies, given.seed)
        for kind, designs in DESIGNS.items()
        for name, design in designs.items()
        if given.designs in (None, kind) and given.only in name
    ]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
