"""The planner's power beside the rate at which the report's test finds the difference.

    python benchmarks/planner_power.py [--studies 2000]

Ratings are whole numbers from 1 to 4. The planner is never told the simulation's SDs: it gets
them from the reports of simulated pilots, averaged so that their own error is small.

The second table has few ratings a person, handed out by lot, or as a round's engine does when all
work at once or one after another. A plan is for the worse of the first two, or with a limit on each
person's tasks, of the last two.

Exits with 1 if a design is off by more than 5 points.
"""

import argparse
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache

import numpy as np

from annotation.planning.model import model_of
from annotation.stats.comparison import compare
from annotation.stats.estimate import SIGNIFICANCE, UndefinedError
from annotation.stats.variation import variation_entry
from tests.stats.simulation import Design, simulate

MOST_OFF = 0.05
PILOTS = 20

# Items, annotators, ratings per unit, taste SD, the difference before rounding, what else differs.
GRID: list[tuple[int, int, int, float, float, dict[str, float]]] = [
    (50, 3, 3, 0, 0.4, {}),
    (250, 3, 2, 0, 0.3, {}),
    (100, 3, 3, 0.2, 0.7, {}),
    (20, 5, 3, 0.1, 0.4, {}),
    (250, 5, 5, 0.1, 0.3, {}),
    (50, 10, 1, 0, 0.3, {}),
    (250, 10, 1, 0.2, 0.4, {}),
    (50, 10, 5, 0.2, 0.45, {}),
    (250, 10, 3, 0, 0.08, {}),
    (250, 10, 3, 0.1, 0.2, {}),
    (100, 40, 2, 0.2, 0.25, {}),
    (250, 40, 3, 0, 0.16, {}),
    (60, 60, 3, 0.1, 0.25, {}),
    (100, 10, 3, 0.1, 0.25, {"same_annotators": True}),
    (200, 10, 2, 0.2, 0.35, {"unevenness": 1}),
    (100, 10, 3, 0.1, 0.3, {"shared": 0.4}),
    (100, 10, 3, 0.1, 0.3, {"missing": 0.3}),
    (100, 10, 3, 0.1, 0.4, {"comparisons": 6}),
    (150, 20, 3, 0, 0.18, {"unevenness": 1}),
    (150, 8, 2, 0.1, 0.27, {"unevenness": 1.5}),
    (250, 10, 3, 0.1, 0.35, {"documents": 10, "document_sd": 0.2}),
    (120, 20, 2, 0, 0.3, {"documents": 30, "document_sd": 0.3}),
]

# Items, annotators, ratings per unit, taste SD, and the difference before rounding.
THIN = [
    (30, 60, 2, 0.1, 0.5),
    (45, 60, 2, 0.1, 0.42),
    (60, 40, 2, 0.1, 0.32),
    (25, 75, 3, 0, 0.45),
    (40, 60, 3, 0.2, 0.35),
    (60, 40, 1, 0.1, 0.5),
    (90, 30, 1, 0.1, 0.35),
    (60, 6, 2, 0.2, 0.6),
]


@cache
def pilot_sds(taste_sd: float, document_sd: float) -> dict[str, float]:
    random = np.random.default_rng(0)
    design = Design(items=10_000, annotators=50, taste_sd=taste_sd)
    if document_sd:
        design = replace(design, documents=500, document_sd=document_sd)
    studies = (dict(zip("ab", simulate(design, random), strict=True)) for _ in range(PILOTS))
    entries = (variation_entry(study, (), (1, 4)) for study in studies)
    found = [entry["sds"] | {"document_sd": entry["document_sd"] or 0} for entry in entries]
    return {name: float(np.mean([sds[name] ** 2 for sds in found]) ** 0.5) for name in found[0]}


def planned_power(design: Design, random: np.random.Generator, **more: int) -> float:
    loads = np.bincount(simulate(replace(design, items=10_000), random)[0].annotator)
    first, second = design.expected_means()
    given = {
        "difference": first - second,
        "scale_max": 4,
        "unrated": design.missing,
        "evenness": min(loads.sum() ** 2 / (loads @ loads) / design.annotators, 1),
    }
    sizes = ("items", "annotators", "ratings_per_unit", "shared", "documents")
    sds = pilot_sds(design.taste_sd, design.document_sd)
    model = model_of(given | {name: getattr(design, name) for name in sizes} | sds | more)
    return model.power(model.mix)


def simulated_power(
    design: Design, random: np.random.Generator, studies: int, comparisons: int = 1
) -> float:
    found = 0
    for _ in range(studies):
        with suppress(UndefinedError):
            found += compare(*simulate(design, random)).p * comparisons < SIGNIFICANCE
    return found / studies


def thin_gaps(studies: int) -> Iterator[float]:
    print(
        "\n| Items | Annotators | Ratings | Taste SD | Each gives | Planned | With a limit ", end=""
    )
    print("| By lot | At once | In turn |\n" + "|---:" * 10 + "|")
    for items, annotators, each, taste_sd, difference in THIN:
        load = 2 * items * each // annotators
        name = f"{items} | {annotators} | {each} | {taste_sd} | {load}"
        random = np.random.default_rng(zlib.crc32(name.encode()))
        design = Design(items, annotators, each, difference, taste_sd=taste_sd)
        free = planned_power(design, random)
        limited = planned_power(design, random, max_tasks_per_annotator=load)
        found = [
            simulated_power(replace(design, at_once=at_once), random, studies)
            for at_once in (None, annotators, 1)
        ]
        print(f"| {name} | {' | '.join(f'{x:.1%}' for x in (free, limited, *found))} |", flush=True)
        yield from (abs(free - min(found[:2])), abs(limited - min(found[1:])))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=2000)
    studies, worst = parser.parse_args().studies, 0.0
    print("| Items | Annotators | Ratings | Taste SD | Other | Planned | Simulated |")
    print("|---:|---:|---:|---:|---|---:|---:|")
    for items, annotators, each, taste_sd, difference, more in GRID:
        other = ", ".join(f"{name} {value}" for name, value in more.items())
        name = f"{items} | {annotators} | {each} | {taste_sd} | {other}"
        random = np.random.default_rng(zlib.crc32(name.encode()))
        comparisons = int(more.get("comparisons", 1))
        rest = {key: value for key, value in more.items() if key != "comparisons"}
        design = Design(items, annotators, each, difference, taste_sd=taste_sd, **rest)
        planned = planned_power(design, random, comparisons=comparisons)
        found = simulated_power(design, random, studies, comparisons)
        worst = max(worst, abs(planned - found))
        print(f"| {name} | {planned:.1%} | {found:.1%} |", flush=True)
    worst = max(worst, *thin_gaps(studies))
    print(f"\nThe largest gap is {100 * worst:.1f} points.")
    return worst > MOST_OFF


if __name__ == "__main__":
    raise SystemExit(main())
