"""The leaderboard's error rates, what the adaptive design saves, and a million votes' cost.

    python benchmarks/leaderboard.py [--studies 300] [--part errors|adaptive|speed]

Exits with 1 if a target is missed. Each cell has its own fixed seed.
"""

import argparse
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

from annotation.stats.adaptive_pairs import settled_among
from annotation.stats.bradley_terry import Votes, fit
from annotation.stats.classical import holm
from annotation.stats.estimate import SIGNIFICANCE
from tests.stats.vote_simulation import Arena, simulate, true_strengths

MOST_WRONG, LEAST_COVERED = 0.07, 0.93
MOST_SECONDS, MOST_MEGABYTES = 20, 1000
RESAMPLES, LOOKS = 200, 10
VOTES, SYSTEMS = 1_000_000, 100


def seeded(name: str) -> np.random.Generator:
    return np.random.default_rng(zlib.crc32(name.encode()))


def tested(votes: Votes) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Each pair's difference, p and Holm's p, and each strength's interval."""
    found, count = fit(votes), len(votes.systems)
    a, b = np.triu_indices(count, 1)
    differences = found.estimates[a] - found.estimates[b]
    p = [test["p"] for test in found.variance.errors(a, b).tests(differences)]
    own = found.variance.errors(np.arange(count)).tests(found.estimates)
    return differences, np.array(p), np.array(holm(p)), np.array([test["ci"] for test in own])


def bootstrapped(votes: Votes, random: np.random.Generator) -> np.ndarray:
    """Strengths from votes drawn with replacement, as arenas do: (resamples, systems)."""
    count = len(votes.systems)
    cell = (votes.a * count + votes.b) * 3 + (2 * votes.outcome).astype(int)
    shares = np.bincount(cell, minlength=3 * count**2) / len(cell)
    drawn = random.multinomial(len(cell), shares, RESAMPLES).reshape(RESAMPLES, count, count, 3)
    wins = drawn @ [0, 0.5, 1] + (drawn @ [1, 0.5, 0]).transpose(0, 2, 1)
    met, won, merit = wins + wins.transpose(0, 2, 1), wins.sum(axis=2), np.ones((RESAMPLES, count))
    for _ in range(25):
        merit = won / (met / (merit[:, :, None] + merit[:, None, :])).sum(axis=2)
    return np.log(merit) - np.log(merit).mean(axis=1, keepdims=True)


def errors(studies: int) -> bool:
    cells = {
        f"{kind}, {people} annotators": Arena(annotators=people, rankings=kind == "Rankings")
        for kind in ("Pairs", "Rankings")
        for people in (5, 15, 50)
    } | {
        "Pairs, 3 annotators": Arena(annotators=3),
        "Pairs, 15 annotators, uneven work": Arena(uneven=True),
        "Pairs, 50 annotators, 10 items": Arena(annotators=50, items=10, answers_per_lineup=5),
        "Pairs, 15 annotators, a third ties": Arena(tie_width=0.9),
        "Pairs, 15 annotators, no taste or fit": Arena(taste_sd=0, fit_sd=0),
    }
    print(
        "| Design | False findings a pair | Any, after Holm | Coverage | "
        "Bootstrap: false findings | Bootstrap: coverage |\n|---|---:|---:|---:|---:|---:|"
    )
    missed = False
    for name, equal in cells.items():
        random, figures = seeded(name), []
        unequal = replace(equal, strengths=(-1, -0.5, -0.1, 0.1, 0.5, 1))
        truth, (a, b) = true_strengths(unequal), np.triu_indices(6, 1)
        for _ in range(studies):
            alike, apart = simulate(equal, random), simulate(unequal, random)
            _, p, p_holm, _ = tested(alike)
            low, high = tested(apart)[3].T
            drawn = bootstrapped(alike, random)
            ends = np.quantile(drawn[:, a] - drawn[:, b], [0.025, 0.975], axis=0)
            lowest, highest = np.quantile(bootstrapped(apart, random), [0.025, 0.975], axis=0)
            figures.append(
                [
                    np.mean(p < SIGNIFICANCE),
                    p_holm.min() < SIGNIFICANCE,
                    np.mean((low <= truth) & (truth <= high)),
                    np.mean(ends[0] * ends[1] > 0),
                    np.mean((lowest <= truth) & (truth <= highest)),
                ]
            )
        means = np.mean(figures, axis=0)
        print(f"| {name} | {' | '.join(f'{each:.1%}' for each in means)} |", flush=True)
        missed |= means[0] > MOST_WRONG or means[2] < LEAST_COVERED
    return missed


def only(votes: Votes, keep: np.ndarray) -> Votes:
    return Votes(
        votes.systems, votes.a[keep], votes.b[keep], votes.outcome[keep], votes.clusters.where(keep)
    )


def adaptively(votes: Votes, items: int) -> Votes:
    """After each tenth of the items, the next tenth's line-ups of settled pairs are left out."""
    stage, keep = votes.clusters.item * LOOKS // items, np.ones(len(votes.a), dtype=bool)
    for look in range(1, LOOKS):
        settled = np.zeros((len(votes.systems),) * 2, dtype=bool)
        for pair in settled_among(only(votes, keep & (stage < look))):
            settled[tuple(map(votes.systems.index, pair))] = True
        keep &= ~((stage == look) & settled[votes.a, votes.b])
    return only(votes, keep)


def adaptive(studies: int) -> bool:
    """Accuracy is the share of true differences found. The fixed design is cut to match it."""
    spread = {
        "4 systems, over 2 logits": (-1, -0.2, 0.2, 1),
        "8 systems, over 1.5 logits": (-0.75, -0.4, -0.4, -0.1, 0.1, 0.4, 0.4, 0.75),
        "8 systems, over 3 logits": (-1.5, -0.8, -0.8, -0.2, 0.2, 0.8, 0.8, 1.5),
        "12 systems, over 4 logits": (-2, -1.4, -1, -1, -0.5, -0.1, 0.1, 0.5, 1, 1, 1.4, 2),
        "6 equal systems": (0,) * 6,
    }
    print(
        "| Systems | Votes used | Differences found | By all the votes | Saved at equal accuracy | "
        "False findings a pair | Any, after Holm |\n|---|---:|---:|---:|---:|---:|---:|"
    )
    missed, parts = False, (0.3, 0.5, 0.75, 1.0)
    for name, strengths in spread.items():
        arena, random = Arena(strengths, items=300, annotators=30), seeded(name)
        a, b = np.triu_indices(len(strengths), 1)
        real = np.sign(np.array(strengths)[a] - np.array(strengths)[b])
        used, wrong, any_wrong, found = [], [], [], []
        for _ in range(studies // 2):
            votes = simulate(arena, random)
            spent = adaptively(votes, arena.items)
            fixed = [only(votes, votes.clusters.item < part * arena.items) for part in parts]
            results = [tested(each) for each in ([spent, *fixed] if real.any() else [spent])]
            claims = [np.sign(each[0]) * (each[2] < SIGNIFICANCE) for each in results]
            used.append(len(spent.a) / len(votes.a))
            wrong += list(results[0][1][real == 0] < SIGNIFICANCE)
            any_wrong.append(np.any((claims[0] != 0) & (claims[0] != real)))
            found.append([np.sum(claim * real > 0) for claim in claims])
        row = [np.mean(used), None, None, None, np.mean(wrong) if wrong else None]
        if real.any():
            own, *curve = np.mean(found, axis=0) / np.count_nonzero(real)
            row[1:4] = own, curve[-1], 1 - np.mean(used) / np.interp(own, curve, parts)
        shown = ("" if each is None else f"{each:.1%}" for each in [*row, np.mean(any_wrong)])
        print(f"| {name} | {' | '.join(shown)} |", flush=True)
        missed |= bool(wrong) and np.mean(wrong) > MOST_WRONG
    return missed


def write_votes(path: Path) -> None:
    random, size, systems = seeded("speed"), VOTES, SYSTEMS
    a = random.integers(systems, size=size)
    b = (a + random.integers(1, systems, size=size)) % systems
    strengths, luck = random.normal(0, 0.7, systems), random.random(size)
    chance = expit(strengths[a] - strengths[b])
    table = {
        "item": random.integers(50_000, size=size),
        "annotator": np.char.add("w", random.integers(5_000, size=size).astype(str)),
        "system_a": np.char.add("model-", a.astype(str)),
        "system_b": np.char.add("model-", b.astype(str)),
        "winner": np.select([luck < 0.8 * chance, luck < 0.8], ["a", "b"], "tie"),
        "length_a": random.integers(100, 2000, size=size),
        "length_b": random.integers(100, 2000, size=size),
    }
    pd.DataFrame(table).to_csv(path, index=False)


def speed(_studies: int) -> bool:
    """`metaphorum analyze`, from a CSV file to the JSON report, in a process of its own."""
    with tempfile.TemporaryDirectory() as folder:
        votes, report = Path(folder, "votes.csv"), Path(folder, "report.json")
        # A child's peak memory starts from its parent's, so the votes are made in another one.
        writer = multiprocessing.Process(target=write_votes, args=(votes,))
        writer.start()
        writer.join()
        started = time.perf_counter()
        child = subprocess.Popen(
            [sys.executable, "-m", "metaphorum", "analyze", votes, "--output", report]
        )
        _pid, status, usage = os.wait4(child.pid, 0)
        wall = time.perf_counter() - started
    seconds = usage.ru_utime + usage.ru_stime
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    print(
        f"{VOTES:,} votes among {SYSTEMS} systems: {seconds:.1f} processor seconds "
        f"({wall:.1f} by the clock), {megabytes:.0f} MB at most."
    )
    return bool(status) or seconds > MOST_SECONDS or megabytes > MOST_MEGABYTES


def main() -> int:
    parts = {"speed": speed, "errors": errors, "adaptive": adaptive}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=300)
    parser.add_argument("--part", choices=parts, action="append", help="Only these.")
    given = parser.parse_args()
    missed = [parts[name](given.studies) for name in given.part or parts]
    return any(missed)


if __name__ == "__main__":
    raise SystemExit(main())
