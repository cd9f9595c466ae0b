"""Simulated studies in which a judge answers for all items and people for a random sample."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from annotation.stats.bradley_terry import Votes
from annotation.stats.comparison import NOBODY, Ratings
from annotation.stats.two_way import Clusters

# How far a judge follows an output's quality, its noise, and what it adds for the first system.
JUDGES = {"good": (1.0, 0.25, 0.0), "useless": (0.0, 0.8, 0.0), "biased": (0.9, 0.4, 0.7)}


@dataclass(frozen=True)
class Design:
    """An answer is a sum of normal effects with these SDs, rounded and clipped to `scale`."""

    rated: int = 20
    items: int = 400
    annotators: int = 10
    ratings_per_unit: int = 3
    systems: int = 2
    mean: float = 3.0
    difference: float = 0.3
    """The first system's lead over each of the others."""
    scale: tuple[int, int] = (1, 5)
    item_sd: float = 0.5
    unit_sd: float = 0.7
    leniency_sd: float = 0.3
    taste_sd: float = 0.0
    noise_sd: float = 0.6
    documents: int | None = None
    document_sd: float = 0.0
    """Of a system's quality in a document, and of the judge's error there."""
    whole_documents: bool = False
    """Whether people rate whole documents, or items from all of them."""
    unpaired: bool = False
    """Whether each system's rated items are drawn apart."""
    failures: float = 0.0
    """The share of outputs, all among the worse half, for which the judge gives no answer."""

    def true_means(self):
        sds = (self.item_sd, self.unit_sd, self.leniency_sd, self.taste_sd, self.noise_sd)
        spread = np.linalg.norm([*sds, self.document_sd])
        steps = np.arange(*self.scale) + 0.5
        return self.scale[0] + ndtr((self._levels[:, None] - steps) / spread).sum(axis=1)

    def true_win_rates(self):
        spread = 2**0.5 * np.linalg.norm(
            [self.unit_sd, self.taste_sd, self.noise_sd, self.document_sd]
        )
        chances = ndtr((self._levels[:, None] - self._levels) / spread)
        return (chances.sum(axis=1) - 0.5) / (self.systems - 1)

    @property
    def _levels(self):
        return self.mean + self.difference * (np.arange(self.systems) == 0)


class World:
    """One draw of items, outputs and annotators. Arrays are (systems, items, ...)."""

    def __init__(self, design, random):
        self.design, self.random = design, random
        shape = (design.systems, design.items)
        self.document = np.arange(design.items) * (design.documents or design.items) // design.items
        self.quality = random.normal(0, design.unit_sd, shape) + self._by_document()
        self.quality += design._levels[:, None] + random.normal(0, design.item_sd, design.items)
        self.habit = random.normal(0, design.taste_sd, (design.systems, design.annotators))
        self.habit += random.normal(0, design.leniency_sd, design.annotators)
        draws = [self._sample() for _ in range(design.systems)]
        self.rated = draws if design.unpaired else draws[:1] * design.systems

    def _by_document(self):
        shape = (self.design.systems, self.document[-1] + 1)
        return self.random.normal(0, self.design.document_sd, shape)[:, self.document]

    def _sample(self):
        if self.design.whole_documents:
            return np.arange(self.design.rated)
        return np.sort(self.random.choice(self.design.items, self.design.rated, replace=False))

    def _panels(self):
        waits = self.random.random((self.design.rated, self.design.annotators))
        return np.argsort(waits)[:, : self.design.ratings_per_unit].ravel()

    def _seen(self, system, item, annotator):
        noise = self.random.normal(0, self.design.noise_sd, len(item))
        return self.quality[system, item] + self.habit[system, annotator] + noise

    def _judged(self, judge):
        follows, noise, favour = JUDGES[judge]
        seen = self.design.mean + follows * (self.quality - self.design.mean)
        seen += self.random.normal(0, noise, seen.shape) + self._by_document()
        seen[0] += favour
        fails = self.random.random(seen.shape) < 2 * self.design.failures
        return np.where(fails & (self.quality < self.design.mean), np.nan, seen)

    def _ratings(self, system, item, annotator, seen):
        document = self.document[item] if self.design.documents else None
        value = np.clip(np.round(seen), *self.design.scale)
        return Ratings(item, item * self.design.systems + system, annotator, value, document)

    def ratings(self):
        found = []
        for system, rated in enumerate(self.rated):
            item, annotator = np.repeat(rated, self.design.ratings_per_unit), self._panels()
            found.append(
                self._ratings(system, item, annotator, self._seen(system, item, annotator))
            )
        return found

    def verdicts(self, judge):
        item = np.arange(self.design.items)
        return [
            self._ratings(system, item, 0 * item, seen).where(~np.isnan(seen))
            for system, seen in enumerate(self._judged(judge))
        ]

    def votes(self):
        """On every pair of systems."""
        parts = []
        item = np.repeat(self.rated[0], self.design.ratings_per_unit)
        for a, b in zip(*np.triu_indices(self.design.systems, 1), strict=True):
            who = self._panels()
            won = self._seen(a, item, who) > self._seen(b, item, who)
            parts.append((0 * item + a, 0 * item + b, 1.0 * won, item, who))
        a, b, outcome, item, who = map(np.concatenate, zip(*parts, strict=True))
        return Votes(self._names, a, b, outcome, Clusters(item, who))

    def judged_votes(self, votes, judge):
        """The judge's outcome for each vote, and its votes on the other items."""
        seen = self._judged(judge)
        # It leans to the text shown first, so the two orders disagree on close pairs.
        outcome = (
            np.sign(seen[:, None] - seen + 0.3) + np.sign(seen[:, None] - seen - 0.3) + 2
        ) / 4
        a, b, item = np.nonzero(~np.isnan(outcome))
        keep = (a < b) & ~np.isin(item, self.rated[0])
        a, b, item = a[keep], b[keep], item[keep]
        unrated = Votes(self._names, a, b, outcome[a, b, item], Clusters(item, 0 * item + NOBODY))
        return outcome[votes.a, votes.b, votes.clusters.item], unrated

    @property
    def _names(self):
        return list("abcdefgh"[: self.design.systems])


def without_judges(part):
    """A report, less every key `judges`."""
    if not isinstance(part, dict):
        return part
    return {key: without_judges(own) for key, own in part.items() if key != "judges"}
