"""How well a word-level model does on sentences that it was not trained on."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from generation.modelling.options import Precision
from generation.wordlevel.corpus import TaggedSentence
from generation.wordlevel.model import WordModel


@dataclass(frozen=True)
class Predictions:
    """One entry for each word that has a true value."""

    words: list[str]
    predicted: NDArray[np.float64]
    true: NDArray[np.float64]


def predict_tagged(
    model: WordModel, sentences: Sequence[TaggedSentence], precision: Precision
) -> Predictions:
    predicted = np.concatenate(model.predict([s.tokens for s in sentences], precision=precision))
    true = np.concatenate([s.targets(model.settings.task) for s in sentences])
    known = ~np.isnan(true)
    words = [word.lower() for sentence in sentences for word in sentence.tokens]
    return Predictions([words[i] for i in np.flatnonzero(known)], predicted[known], true[known])


def detection_figures(found: Predictions, threshold: float) -> dict[str, Any]:
    called = found.predicted >= threshold
    hits, calls, metaphors = float(found.true[called].sum()), int(called.sum()), found.true.sum()
    return {
        "words": len(called),
        "precision": hits / calls if calls else None,
        "recall": hits / float(metaphors) if metaphors else None,
        "f1": 2 * hits / float(calls + metaphors) if calls + metaphors else None,
    }


def best_threshold(found: Predictions) -> float:
    """DeepMet's "metaphor preference": the cut with the best F1, and on a tie nearest to 0.5."""
    cuts = [percent / 100 for percent in range(10, 95, 5)]
    return max(cuts, key=lambda cut: (detection_figures(found, cut)["f1"] or 0, -abs(cut - 0.5)))


def novelty_figures(found: Predictions, trained_words: Collection[str]) -> dict[str, Any]:
    """`unseen` are words that had a score in no training sentence, and so were not memorised."""
    unseen = np.array([word not in trained_words for word in found.words])
    return {
        "words": len(unseen),
        "spearman": _spearman(found.predicted, found.true),
        "mean_absolute_error": float(np.abs(found.predicted - found.true).mean()),
        "unseen_words": int(unseen.sum()),
        "unseen_spearman": _spearman(found.predicted[unseen], found.true[unseen]),
    }


def _spearman(a: NDArray[np.float64], b: NDArray[np.float64]) -> float | None:
    return float(stats.spearmanr(a, b).statistic) if len(a) and np.ptp(a) and np.ptp(b) else None
