"""Time and peak memory of alpha with a 1,000-sample interval, each case in a process of its own.

    python benchmarks/alpha_speed.py [--report]

`--report` times the whole report of three systems instead. Exits with 1 if a target is missed.
"""

import argparse
import multiprocessing
import resource
import sys
import time

import numpy as np
import pandas as pd

from annotation.stats.alpha import alpha
from annotation.stats.study import Criterion, Study
from annotation.stats.vocabulary import Level

MOST_SECONDS, MOST_MEGABYTES = 3, 500
RATINGS_PER_UNIT, ANNOTATORS, SYSTEMS = 5, 200, 3


def measure(judgments: int, low: int, high: int, level: Level, whole: bool) -> tuple[float, float]:
    random = np.random.default_rng(0)
    unit = np.arange(judgments) // RATINGS_PER_UNIT
    share = random.random(unit[-1] + 1)[unit] + random.normal(0, 0.2, judgments)
    value = np.clip(np.round(low + share * (high - low)), low, high).astype(int)
    if whole:
        from annotation.stats.report import build_report

        study = Study(_judgments(unit, value, random), (Criterion("quality", level=level),))
        started = time.perf_counter()
        build_report(study)
    else:
        started = time.perf_counter()
        assert alpha(unit, value, level, resamples=1000).ci
    seconds = time.perf_counter() - started
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return seconds, peak / (2**20 if sys.platform == "darwin" else 2**10)


def _judgments(unit: np.ndarray, value: np.ndarray, random: np.random.Generator) -> pd.DataFrame:
    first = random.integers(ANNOTATORS, size=unit[-1] + 1)[unit]
    annotator = (first + np.arange(len(unit)) % RATINGS_PER_UNIT) % ANNOTATORS
    columns = {"item": unit // SYSTEMS, "system": unit % SYSTEMS, "unit": unit}
    table = pd.DataFrame(columns | {"annotator": annotator, "value": value}).astype(str)
    return table.assign(rank=1, criterion="quality")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--report", action="store_true")
    whole = parser.parse_args().report
    levels = ["ordinal"] if whole else ["nominal", "ordinal", "interval", "ratio"]
    missed = False
    print("| Judgments | Scale | Level | Seconds | Peak MB |\n|---:|---|---|---:|---:|")
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        for judgments, low, high in ((1_000_000, 1, 4), (100_000, 0, 100)):
            for level in levels:
                seconds, megabytes = pool.apply(measure, (judgments, low, high, level, whole))
                print(
                    f"| {judgments:,} | {low}–{high} | {level} | {seconds:.2f} | {megabytes:.0f} |"
                )
                missed |= not whole and (seconds > MOST_SECONDS or megabytes > MOST_MEGABYTES)
    return missed


if __name__ == "__main__":
    raise SystemExit(main())
