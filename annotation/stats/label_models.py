"""Dawid and Skene's (1979) model of how annotators vote, and MACE (Hovy et al. 2013).

Fitted by maximum likelihood, either has more parameters than a crowd study has votes. An
annotator's few votes then confirm the very labels that they decided, and a label is wrong at a
confidence of 0.99. Two things in the one EM loop prevent that:

- A unit is judged by what the *other* units say of its annotators, as in collapsed variational
  inference (Asuncion et al. 2009).
- Each estimate is shrunk towards a simpler one, by a number of assumed votes: its strength. The
  strengths are those under which the other units predict each unit's votes best. Where the data
  show no difference between annotators or labels, the result is therefore the majority's.

Both models take annotators to err independently, but on a hard unit they err together. Where the
votes show that, the posterior is flattened by a power below one, which changes no label.

Units with a single vote get a label, but teach nothing: there, a rare label cannot be told from a
mistake.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.special import logsumexp, softmax

from annotation.stats.estimate import Codes, Floats
from annotation.stats.threads import one_blas_thread
from annotation.stats.vocabulary import ASSUMED_ACCURACY

_ASSUMED_VOTES = 3
_TOLERANCE = 1e-4
_MAX_ITERATIONS = 100
_TUNED_AT = (0, 2, 5, 10, 20, 40)
_FIRST_STRENGTH, _FULL_STRENGTH = 32.0, 1e6
_POWERS = [n / 20 for n in range(6, 20)]
# In log-likelihood. A smaller gain is taken for chance.
_LEAST_GAIN, _LEAST_STEP = 2, 0.1
_BATCH_CELLS = 200_000


@dataclass(frozen=True)
class Votes:
    """Parallel codes, with at most one vote for an annotator and unit."""

    unit: Codes
    annotator: Codes
    label: Codes
    units: int
    annotators: int
    labels: int


class _Batch:
    """Some units' votes, few enough for arrays of votes x labels, and their state in the fit."""

    def __init__(self, unit: Codes, annotator: Codes, label: Codes, labels: int):
        self.units, self.unit = np.unique(unit, return_inverse=True)
        self.annotator, self.label = annotator, label
        self.vote = np.arange(len(unit))
        self.by_unit = sparse.csr_array((np.ones(len(unit)), (self.unit, self.vote)))
        self.is_given = label[:, None] == np.arange(labels)  # (votes, labels)
        self.counts = self.by_unit @ self.is_given  # (units, labels)
        self.sizes = self.counts.sum(axis=1, keepdims=True)
        self.teaches = (self.sizes > 1).astype(float)
        self.posterior = self.counts / self.sizes
        self.knew = np.full(len(unit), 0.5)
        """For MACE: the chance that a vote was no guess, supposing that it is right."""

    @property
    def taught(self) -> Floats:
        """What each unit adds to the tallies under each true label: (units, labels)."""
        return np.asarray(self.posterior * self.teaches)


class LabelModel(ABC):
    """Fitted when made. `seed` draws the units that set the strengths, where there are many."""

    _shrunk: tuple[str, ...]

    @one_blas_thread()
    def __init__(self, votes: Votes, seed: int = 0):
        self._votes, self._seed = votes, seed
        count = min(len(votes.unit) * votes.labels // _BATCH_CELLS + 1, votes.units)
        # The first batch sets the strengths, so it is filled with units that teach something.
        drawn = np.random.default_rng(seed).permutation(votes.units)
        place = np.argsort(np.lexsort((drawn, np.bincount(votes.unit) < 2)))
        batch = (place * count // votes.units)[votes.unit]
        self._batches = [
            _Batch(votes.unit[rows], votes.annotator[rows], votes.label[rows], votes.labels)
            for rows in np.split(np.argsort(batch, kind="stable"), np.bincount(batch).cumsum()[:-1])
        ]
        self._strengths = dict.fromkeys(("prevalence", *self._shrunk), _FULL_STRENGTH)
        for iteration in range(_MAX_ITERATIONS):
            self._tally()
            retuned = iteration in _TUNED_AT and self._tune(self._batches[0])
            if max(map(self._update, self._batches)) < _TOLERANCE and not retuned:
                break

    @property
    def posterior(self) -> Floats:
        """(units, labels)"""
        posterior, power = np.empty((self._votes.units, self._votes.labels)), self._power()
        for batch in self._batches:
            posterior[batch.units] = softmax(power * self._log_joint(batch), axis=1)
        return posterior

    @property
    def prevalence(self) -> Floats:
        return self._prevalence(np.zeros((1, self._votes.labels))).ravel()

    @property
    @abstractmethod
    def competence(self) -> Floats: ...

    @abstractmethod
    def _likelihood(self, batch: _Batch) -> Floats:
        """Each vote's chance under each true label, by the other units: (votes, labels)."""

    def _tally(self) -> None:
        self._units_by_label = np.sum([b.taught.sum(axis=0) for b in self._batches], axis=0)

    def _prevalence(self, left_out: Floats) -> Floats:
        seen, labels = self._units_by_label - left_out, self._votes.labels
        strength = self._strengths["prevalence"]
        return _shrink(seen, seen.sum(axis=1, keepdims=True), 1 / labels, strength)

    def _log_joint(self, batch: _Batch) -> Floats:
        evidence = batch.by_unit @ np.log(self._likelihood(batch))
        return np.asarray(evidence + np.log(self._prevalence(batch.taught)))

    def _update(self, batch: _Batch) -> float:
        previous, batch.posterior = batch.posterior, softmax(self._log_joint(batch), axis=1)
        return float(np.abs(batch.posterior - previous).max())

    def _power(self) -> float:
        """The power of the posterior under which a unit's other votes best predict each vote."""
        batch = self._batches[0]
        likelihood = self._likelihood(batch)
        by_others = self._log_joint(batch)[batch.unit] - np.log(likelihood)

        def score(power: float) -> float:
            chances = (softmax(power * by_others, axis=1) * likelihood).sum(axis=1)
            return float(np.log(chances) @ batch.teaches[batch.unit, 0])

        best = max(_POWERS, key=score)
        return best if score(best) > score(1) + _LEAST_GAIN else 1

    def _tune(self, batch: _Batch) -> bool:
        """Set each strength in turn; says whether any changed."""

        def score(name: str, strength: float) -> float:
            self._strengths[name] = strength
            return float(logsumexp(self._log_joint(batch), axis=1) @ batch.teaches[:, 0])

        before = dict(self._strengths)
        for name, last in before.items():
            best = _FIRST_STRENGTH if last == _FULL_STRENGTH else last
            scores = {best: score(name, best)}
            for factor in (0.5, 2):
                while (tried := best * factor) not in scores and 2 <= tried <= 1024:
                    scores[tried] = score(name, tried)
                    if scores[tried] > scores[best] + _LEAST_STEP:
                        best = tried
            if scores[best] > score(name, _FULL_STRENGTH) + _LEAST_GAIN:
                self._strengths[name] = best
        return self._strengths != before


class DawidSkene(LabelModel):
    """Each annotator has a confusion matrix.

    It is shrunk towards the crowd's matrix with the annotator's own accuracy. That accuracy is
    shrunk towards the crowd's, and the crowd's matrix towards one that treats all labels alike.
    """

    _shrunk = ("accuracy", "crowd", "confusion")

    @property
    def competence(self) -> Floats:
        """The chance of giving the true label."""
        return np.asarray(np.einsum("akk->ak", self.confusions) @ self.prevalence)

    @cached_property
    def confusions(self) -> Floats:
        """(annotators, given, true)"""
        people, labels = self._votes.annotators, self._votes.labels
        confusions = np.empty((people * labels, labels))
        for rows in np.array_split(np.arange(len(confusions)), confusions.size // _BATCH_CELLS + 1):
            # A lone vote on a new unit is judged by all the units that there are.
            confusions[rows] = self._likelihood(_Batch(rows, rows // labels, rows % labels, labels))
        return confusions.reshape(people, labels, labels)

    def _tally(self) -> None:
        super()._tally()
        people, labels = self._votes.annotators, self._votes.labels
        counts = np.zeros((people * labels, labels))
        for batch in self._batches:
            rows, row = np.unique(batch.annotator * labels + batch.label, return_inverse=True)
            counts[rows] += sparse.csr_array((np.ones(len(row)), (row, batch.unit))) @ batch.taught
        self._counts = counts.reshape(people, labels, labels)  # (annotators, given, true)
        self._seen = self._counts.sum(axis=1)  # (annotators, true)
        self._hits = np.einsum("akk->a", self._counts)
        self._crowd = self._counts.sum(axis=0)  # (given, true)

    def _likelihood(self, batch: _Batch) -> Floats:
        own = batch.taught[batch.unit]
        given, seen = self._counts[batch.annotator, batch.label], self._seen[batch.annotator]
        return _shrink(given - own, seen - own, self._expected(batch), self._strengths["confusion"])

    def _expected(self, batch: _Batch) -> Floats:
        """The row of the matrix that each vote's own row is shrunk towards: (votes, true)."""
        unit, who, given, strengths = batch.unit, batch.annotator, batch.label, self._strengths
        taught = batch.taught
        right = batch.counts * taught  # (units, true)
        seen = self._crowd.sum(axis=0) - batch.sizes * taught
        accuracy = _shrink(
            self._crowd.trace() - right.sum(axis=1, keepdims=True),
            seen.sum(axis=1, keepdims=True),
            ASSUMED_ACCURACY,
            _ASSUMED_VOTES,
        )  # (units, 1)
        recall = _shrink(self._crowd.diagonal() - right, seen, accuracy, strengths["crowd"])[unit]

        own, accuracy = taught[unit], accuracy[unit]  # (votes, true), (votes, 1)
        personal = _shrink(
            self._hits[who] - own[batch.vote, given],
            self._seen.sum(axis=1)[who] - batch.teaches[unit, 0],
            accuracy[:, 0],
            strengths["accuracy"],
        )[:, None]
        odds_ratio = personal / (1 - personal) * (1 - accuracy) / accuracy
        crowd = _shrink(
            self._crowd[given] - batch.counts[unit, given][:, None] * own,
            seen[unit],
            (1 - accuracy) / max(self._votes.labels - 1, 1),
            strengths["crowd"],
        )
        expected = np.where(batch.is_given, recall * odds_ratio, crowd)
        return np.asarray(expected / (1 + (odds_ratio - 1) * recall))


class CautiousDawidSkene(DawidSkene):
    """For deciding when to stop asking: nobody is trusted on the strength of the crowd's record.

    Everybody starts at the assumed accuracy, so two newcomers who agree do not settle a label.
    """

    def _tune(self, batch: _Batch) -> bool:
        self._strengths = {"prevalence": 5 * self._votes.labels, "confusion": _ASSUMED_VOTES}
        return False

    def _expected(self, batch: _Batch) -> Floats:
        wrong = (1 - ASSUMED_ACCURACY) / max(self._votes.labels - 1, 1)
        return np.where(batch.is_given, ASSUMED_ACCURACY, wrong)


class Mace(LabelModel):
    """An annotator either knows the label, or guesses by a habit of their own.

    Both are shrunk towards the crowd's, and the crowd's habit towards an even one. Unlike in the
    paper, labels need not be equally common; if they must be, a common label passes for a habit.
    """

    _shrunk = ("knowing", "crowd", "habit")

    @property
    def posterior(self) -> Floats:
        """No label is surer than Dawid and Skene's model makes it, so rows may sum to less than 1.

        To MACE a mistake has nothing to do with the truth. Where annotators confuse neighbouring
        labels, it would take two equal mistakes for proof.
        """
        posterior = super().posterior
        best = posterior.max(axis=1, keepdims=True)
        checked = DawidSkene(self._votes, self._seed).posterior
        most = checked.max(axis=1, keepdims=True, initial=1e-3, where=posterior == best)
        return np.asarray(posterior * np.minimum(most / best, 1))

    @property
    def competence(self) -> Floats:
        """The chance of answering without guessing."""
        load = self._known + self._guessed.sum(axis=1)
        crowd = _shrink(self._known.sum(), load.sum(), 0.5, _ASSUMED_VOTES)
        return _shrink(self._known, load, crowd, self._strengths["knowing"])

    def _tally(self) -> None:
        super()._tally()
        people, labels = self._votes.annotators, self._votes.labels
        self._known, self._guessed = np.zeros(people), np.zeros((people, labels))
        for batch in self._batches:
            known, guessed = self._own(batch)
            np.add.at(self._known, batch.annotator, known)
            np.add.at(self._guessed, (batch.annotator, batch.label), guessed)

    def _update(self, batch: _Batch) -> float:
        knows, guesses = self._chances(batch)
        change = super()._update(batch)
        previous, batch.knew = batch.knew, knows / (knows + guesses)
        return max(change, float(np.abs(batch.knew - previous).max()))

    def _likelihood(self, batch: _Batch) -> Floats:
        knows, guesses = self._chances(batch)
        return np.asarray(guesses[:, None] + knows[:, None] * batch.is_given)

    def _own(self, batch: _Batch) -> tuple[Floats, Floats]:
        """What each vote adds to the tallies of known and of guessed answers."""
        known = batch.taught[batch.unit, batch.label] * batch.knew
        return known, batch.teaches[batch.unit, 0] - known

    def _chances(self, batch: _Batch) -> tuple[Floats, Floats]:
        """For each vote: that its annotator knows, and that they guess this very label."""
        unit, who, given, strengths = batch.unit, batch.annotator, batch.label, self._strengths
        own_known, own_guessed = self._own(batch)
        known = self._known.sum() - (batch.by_unit @ own_known)[unit]
        guessed = self._guessed.sum() - (batch.by_unit @ own_guessed)[unit]
        cell = unit * self._votes.labels + given
        alike = self._guessed.sum(axis=0)[given] - np.bincount(cell, own_guessed)[cell]
        crowd_knows = _shrink(known, known + guessed, 0.5, _ASSUMED_VOTES)
        crowd_habit = _shrink(alike, guessed, 1 / self._votes.labels, strengths["crowd"])

        known, guessed = self._known[who] - own_known, self._guessed.sum(axis=1)[who] - own_guessed
        knows = _shrink(known, known + guessed, crowd_knows, strengths["knowing"])
        alike = self._guessed[who, given] - own_guessed
        return knows, (1 - knows) * _shrink(alike, guessed, crowd_habit, strengths["habit"])


def _shrink(count: Floats, total: Floats, towards: Floats | float, strength: float) -> Floats:
    """A share, as though there had been `strength` more observations at the share `towards`."""
    return np.asarray((np.maximum(count, 0) + strength * towards) / (total + strength))
