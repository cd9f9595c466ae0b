"""The planner's power beside the rate at which the report's test finds the difference.

    python benchmarks/planner_power.py [--studies 2000]

Ratings are whole numbers from 1 to 4. The planner is never told the simulation's SDs: it gets
them from the reports of simulated pilots, averaged so that their own error is small.
Exits with 1 if a design is off by more than 5 points.
"""

import argparse
import zlib
from dataclasses import replace
from functools import cache

import numpy as np

from annotation.planning.model import model_of
from annotation.stats.comparison import compare
from annotation.stats.estimate import SIGNIFICANCE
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


def planned_power(design: Design, comparisons: int, random: np.random.Generator) -> float:
    loads = np.bincount(simulate(replace(design, items=10_000), random)[0].annotator)
    first, second = design.expected_means()
    given = {
        "difference": first - second,
        "scale_max": 4,
        "comparisons": comparisons,
        "unrated": design.missing,
        "evenness": min(loads.sum() ** 2 / (loads @ loads) / design.annotators, 1),
    }
    sizes = ("items", "annotators", "ratings_per_unit", "shared", "documents")
    sds = pilot_sds(design.taste_sd, design.document_sd)
    model = model_of(given | {name: getattr(design, name) for name in sizes} | sds)
    return model.power(model.mix)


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
        planned = planned_power(design, comparisons, random)
        p = np.array([compare(*simulate(design, random)).p for _ in range(studies)])
        found = float(np.mean(p * comparisons < SIGNIFICANCE))
        worst = max(worst, abs(planned - found))
        print(f"| {name} | {planned:.1%} | {found:.1%} |", flush=True)
    print(f"\nThe largest gap is {100 * worst:.1f} points.")
    return worst > MOST_OFF


if __name__ == "__main__":
    raise SystemExit(main())
