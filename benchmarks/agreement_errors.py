"""How often aggregated labels are wrong, and how often the interval of alpha misses.

    python benchmarks/agreement_errors.py [labels|alpha] [--seed N] [--only TEXT]

Annotators are simulated. Exits with 1 if a target is missed.
"""

import argparse
import zlib
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri

from annotation.stats.aggregation import aggregate
from annotation.stats.alpha import alpha
from annotation.stats.vocabulary import Level

MOST_POINTS_LOST, CONFIDENT, MOST_CONFIDENT_WRONG = 0.01, 0.99, 0.02
LEAST_COVERED = 0.92


@dataclass(frozen=True)
class Crowd:
    """An annotator knows a unit's label with some chance, and otherwise guesses."""

    labels: int = 10
    annotators: int = 100
    votes: int = 3
    units: int = 1000
    knows: tuple[float, float] = (0.7, 0.7)
    """The range from which each annotator's chance is drawn."""
    spammers: float = 0
    """The share of annotators who never know, half of whom always give the first label."""
    skew: float = 0
    """The nth label has weight n ** -skew."""
    unevenness: float = 0
    """The nth busiest annotator has weight n ** -unevenness."""
    near_misses: bool = False
    """Whether a guess is a label next to the true one."""
    hard: float = 0
    """The share of units on which everybody guesses."""

    def draw(self, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The true labels, and the annotators and their votes as (units, votes)."""
        weights = np.arange(1.0, self.labels + 1) ** -self.skew
        truth = random.choice(self.labels, (self.units, 1), p=weights / weights.sum())
        waits = random.exponential(size=(self.units, self.annotators))
        waits *= random.permutation(np.arange(1, self.annotators + 1)) ** self.unevenness
        who = np.argpartition(waits, self.votes - 1)[:, : self.votes]
        spammers = self.spammers * self.annotators
        knows = np.where(who < spammers, 0, random.uniform(*self.knows, self.annotators)[who])
        knows = np.where(random.random((self.units, 1)) < self.hard, 0, knows)
        guess = random.integers(self.labels, size=who.shape)
        if self.near_misses:
            guess = (truth + random.integers(-1, 2, size=who.shape)) % self.labels
        guess[who < spammers / 2] = 0
        return truth[:, 0], who, np.where(random.random(who.shape) < knows, truth, guess)


CROWDS = {
    "100 annotators, 3 votes": Crowd(),
    "300 annotators, 5 votes": Crowd(annotators=300, votes=5),
    "3 annotators, 100 units": Crowd(annotators=3, units=100),
    "40 annotators, 60 units": Crowd(annotators=40, units=60),
    "2 votes": Crowd(votes=2),
    "knowing 40%": Crowd(knows=(0.4, 0.4), votes=5),
    "knowing 20% to 95%, uneven loads": Crowd(knows=(0.2, 0.95), unevenness=1),
    "30% spammers": Crowd(spammers=0.3, votes=5),
    "skewed labels": Crowd(skew=2),
    "near misses": Crowd(near_misses=True),
    "1 vote, skewed labels": Crowd(votes=1, skew=3, knows=(0.9, 0.9)),
    "2 votes, skewed labels, 12 annotators": Crowd(votes=2, skew=3, annotators=12, units=250),
    "1,000 annotators, knowing 50% to 100%": Crowd(annotators=1000, knows=(0.5, 1)),
    "9 votes, 25 units, knowing 50%": Crowd(annotators=20, votes=9, units=25, knows=(0.5, 0.5)),
    "10% hard units": Crowd(hard=0.1, votes=5),
}


def measure_labels(crowd: Crowd, studies: int, random: np.random.Generator) -> dict:
    """By method: the share of labels right, how many are confident, and how many of those wrong."""
    totals = {method: np.zeros(3) for method in ("majority", "dawid-skene", "mace")}
    for _ in range(studies):
        truth, who, given = crowd.draw(random)
        units = np.arange(who.size) // crowd.votes
        counts = (given[:, :, None] == np.arange(crowd.labels)).sum(axis=1)
        leading = counts == counts.max(axis=1, keepdims=True)
        # A tie counts as often as drawing lots among the leading labels would be right.
        by_lot = leading[np.arange(crowd.units), truth] / leading.sum(axis=1)
        for method, total in totals.items():
            found = aggregate(units, who.ravel(), given.ravel(), method).labels
            right = np.where(found["label"].isna(), by_lot, found["label"] == truth)
            confident = found["confidence"].to_numpy() >= CONFIDENT
            total += right.mean() / studies, confident.sum(), (1 - right)[confident].sum()
    return totals


@dataclass(frozen=True)
class Panel:
    """A judgment is the band into which a unit's quality and the annotator's noise fall."""

    shares: tuple[float, ...]
    """How common each answer is."""
    reliability: float
    """The part of the variance that is the unit's."""
    level: Level = "nominal"
    units: int = 100
    votes: int = 3
    missing: float = 0

    def draw(self, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        unit = np.repeat(np.arange(self.units), self.votes)
        unit = unit[random.random(len(unit)) >= self.missing]
        seen = random.normal(0, self.reliability**0.5, self.units)[unit]
        seen += random.normal(0, (1 - self.reliability) ** 0.5, len(unit))
        return unit, np.searchsorted(ndtri(np.cumsum(self.shares[:-1])), seen)


RARE, PILED, EVEN = (0.97, 0.03), (0.01, 0.01, 0.03, 0.1, 0.85), (0.25,) * 4
PANELS = {
    "3% prevalence": Panel(RARE, 0.7),
    "3% prevalence, 2 votes": Panel(RARE, 0.7, votes=2),
    "3% prevalence, 10 votes": Panel(RARE, 0.7, votes=10),
    "3% prevalence, 1,000 units": Panel(RARE, 0.7, units=1000),
    "85% at the top of 5, ordinal": Panel(PILED, 0.7, "ordinal", units=50),
    "85% at the top of 5, interval": Panel(PILED, 0.7, "interval", units=50),
    "Four even answers, 5 units": Panel(EVEN, 0.7, "ordinal", units=5),
    "Four even answers, 15 units": Panel(EVEN, 0.7, units=15, votes=2),
    "Four even answers, 200 units": Panel(EVEN, 0.7, "ordinal", units=200),
    "1% prevalence, 300 units, 5 votes": Panel((0.99, 0.01), 0.7, units=300, votes=5),
    "10% prevalence, 30 units": Panel((0.9, 0.1), 0.7, units=30),
    "Two rare labels of four, 20% missing": Panel((0.02, 0.6, 0.35, 0.03), 0.7, missing=0.2),
    "Slider, 30 units, 30% missing": Panel((0.01,) * 100, 0.7, "ratio", 30, 4, 0.3),
}


def measure_alpha(panel: Panel, studies: int, random: np.random.Generator) -> tuple[float, ...]:
    """Of the intervals, the share that cover the truth and the mean width; and the share given."""
    truth = alpha(*replace(panel, units=200_000).draw(random), panel.level).value
    found = [alpha(*panel.draw(random), panel.level, resamples=1000).ci for _ in range(studies)]
    low, high = np.array([interval for interval in found if interval]).T
    return np.mean((low <= truth) & (truth <= high)), np.mean(high - low), len(low) / studies


def report_labels(seed: int, only: str) -> list[str]:
    missed = []
    print(
        "| Crowd | Labels | Majority right | Dawid-Skene | Wrong at 0.99 | MACE | Wrong at 0.99 |"
    )
    print("|---|---:|---:|---:|---:|---:|---:|")
    for name, crowd in CROWDS.items():
        for labels in (2, 10, 30):
            if only not in (row := f"{name} | {labels}"):
                continue
            random = np.random.default_rng([seed, zlib.crc32(row.encode())])
            totals = measure_labels(replace(crowd, labels=labels), 3000 // crowd.units, random)
            majority = totals.pop("majority")[0]
            cells = [row, f"{majority:.1%}"]
            for method, (right, confident, wrong) in totals.items():
                cells += [f"{right:.1%}", f"{wrong:.0f} of {confident:,.0f}"]
                if right < majority - MOST_POINTS_LOST or wrong > MOST_CONFIDENT_WRONG * confident:
                    missed.append(f"{row} | {method}")
            print(f"| {' | '.join(cells)} |", flush=True)
    return missed


def report_alpha(seed: int, only: str) -> list[str]:
    missed = []
    print("| Study | Reliability | Covered | Mean width | Has an interval |")
    print("|---|---:|---:|---:|---:|")
    for name, panel in PANELS.items():
        for reliability in (0.3, 0.7, 0.95):
            if only not in (row := f"{name} | {reliability}"):
                continue
            random = np.random.default_rng([seed, zlib.crc32(row.encode())])
            covered, width, given = measure_alpha(
                replace(panel, reliability=reliability), 1000, random
            )
            print(f"| {row} | {covered:.1%} | {width:.2f} | {given:.1%} |", flush=True)
            if covered < LEAST_COVERED:
                missed.append(row)
    return missed


def main() -> int:
    reports = {"labels": report_labels, "alpha": report_alpha}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=reports)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", default="", help="Only the rows that contain this.")
    arguments = parser.parse_args()
    missed = []
    for part in [arguments.part] if arguments.part else reports:
        missed += reports[part](arguments.seed, arguments.only)
        print()
    print(f"Targets missed in: {'; '.join(missed)}" if missed else "Every target is met.")
    return bool(missed)


if __name__ == "__main__":
    raise SystemExit(main())
