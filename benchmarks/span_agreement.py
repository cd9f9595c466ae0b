"""How often the intervals of agreement by character hold the true α and F1.

    python benchmarks/span_agreement.py [--seed N] [--studies N]

Annotators are simulated. The truth is the figure on 20,000 items. Exits with 1 below 92%.
"""

import argparse
from dataclasses import replace

import numpy as np

from annotation.stats.span_agreement import character_agreement
from tests.stats.span_simulation import Design

LEAST_COVERED = 0.92


DESIGNS = [
    Design(),
    Design(items=10),
    Design(items=30, systems=4),
    Design(annotators=2),
    Design(items=12, annotators=29, faults=3, false_marks=0.1),
    Design(faults=0.05),
    Design(faults=0.15, annotators=2),
    Design(faults=0.2, found=0.1, false_marks=0.5),
    Design(items=30, found=0.95, false_marks=0.02),
    Design(items=500, faults=3),
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--studies", type=int, default=1000)
    given = parser.parse_args()
    random, missed = np.random.default_rng(given.seed), False
    for design in DESIGNS:
        truths = character_agreement(*replace(design, items=20_000).draw(random))
        studies = [character_agreement(*design.draw(random)) for _ in range(given.studies)]
        print(design)
        for name, truth, found in zip(("α", "F1"), truths, zip(*studies, strict=True), strict=True):
            low, high = np.array([each.ci for each in found if each.ci]).T
            covered = np.mean((low <= truth.value) & (truth.value <= high))
            print(f"  {name} {truth.value:.2f}: {covered:.1%}, width {np.median(high - low):.2f}")
            missed |= covered < LEAST_COVERED
    raise SystemExit(int(missed))


if __name__ == "__main__":
    main()
