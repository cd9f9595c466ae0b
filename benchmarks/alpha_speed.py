"""Time and peak memory of alpha with a 1,000-sample interval, each case in a process of its own.

    python benchmarks/alpha_speed.py [--report | --busy]

`--report` times the whole report of three systems instead. `--busy` times a report of 17 systems
and 300 annotators while a process spins on each core. Exits with 1 if a target is missed.
"""

import argparse
import multiprocessing
import os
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
# Beside one busy process on each core, a fair share is half of one.
MOST_SLOWED = 2.5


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


def time_many_systems() -> tuple[float, float]:
    """Seconds on the clock and of processor time."""
    from annotation.stats.report import build_report

    random = np.random.default_rng(0)
    unit = np.arange(8670) // 3
    annotator = random.random((unit[-1] + 1, 300)).argsort()[:, :3].ravel()
    columns = {"item": unit // 17, "system": unit % 17, "unit": unit, "annotator": annotator}
    table = pd.DataFrame(columns | {"value": random.integers(1, 6, len(unit))}).astype(str)
    study = Study(table.assign(rank=1, criterion="quality"), (Criterion("quality"),))
    started = time.perf_counter(), time.process_time()
    build_report(study)
    return time.perf_counter() - started[0], time.process_time() - started[1]


def _spin() -> None:
    while True:
        pass


def is_slowed_by_others() -> bool:
    idle = time_many_systems()
    with multiprocessing.get_context("spawn").Pool(os.cpu_count(), _spin):
        busy = time_many_systems()
    print("| Machine | Seconds | Processor seconds |\n|---|---:|---:|")
    for name, (seconds, processor) in {"Idle": idle, "Busy": busy}.items():
        print(f"| {name} | {seconds:.1f} | {processor:.1f} |")
    return busy[0] > MOST_SLOWED * idle[0]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--report", action="store_true")
    parser.add_argument("--busy", action="store_true")
    arguments = parser.parse_args()
    if arguments.busy:
        return is_slowed_by_others()
    whole = arguments.report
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
