"""A study's scores and one criterion's mean ratings, lined up."""

import numpy as np
import pandas as pd

from annotation.stats.estimate import Codes, Floats, Json
from annotation.stats.ratings import document_codes
from annotation.stats.sequential import Progress
from annotation.stats.study import OUTPUT_KEY, Study


class Paired:
    """One entry for each distinct rated output. A missing score is NaN.

    `means` has a row for each rated output: `OUTPUT_KEY`, `unit` and `mean`. Systems that share a
    unit may have spaced its text differently, so their scores for it are averaged.
    """

    def __init__(self, study: Study, means: pd.DataFrame, progress: Progress | None = None) -> None:
        self._progress = progress
        # Sorted by output, so that no figure depends on the order of rows or the names of units.
        rated = means.dropna(subset="mean").sort_values(OUTPUT_KEY)
        keys = pd.MultiIndex.from_frame(rated[OUTPUT_KEY])
        scores = study.scores.set_index(OUTPUT_KEY).reindex(keys).astype(float)
        unit = pd.factorize(rated["unit"])[0]
        first = np.unique(unit, return_index=True)[1]
        self._system, systems = pd.factorize(rated["system"], sort=True)
        item, items = pd.factorize(rated["item"])
        documents = document_codes(study, items)
        self._output_ratings = rated["mean"].to_numpy(dtype=float)
        self._output_scores = {name: _finite(scores[name].to_numpy()) for name in scores}
        self._system_scores = study.system_scores

        self.systems: list[str] = list(systems)
        self.metrics: list[str] = sorted({*self._output_scores, *study.system_scores})
        self.ratings: Floats = self._output_ratings[first]
        self.items: Codes = item[first]
        self.documents: Codes | None = None if documents is None else documents[self.items]
        self.columns: dict[str, Floats] = {
            name: _group_means(self._output_scores[name], unit, len(first))
            for name in sorted(self._output_scores)
        }

    def with_interim(self, test: Json) -> Json:
        """The scores are fixed, but the ratings grow with each look, as they do between systems."""
        return test | {"interim": self._progress.pooled(test["p"])} if self._progress else test

    def by_system(self, metric: str) -> tuple[Floats, Floats]:
        """Each system's mean score and mean rating, over the outputs that have both."""
        ratings, count = self._output_ratings, len(self.systems)
        if metric in self._output_scores:
            values = self._output_scores[metric]
            ratings = np.where(np.isnan(values), np.nan, ratings)
            scores = _group_means(values, self._system, count)
        else:
            whole = self._system_scores[metric]
            scores = _finite(np.array([whole.get(name) for name in self.systems], dtype=float))
        return scores, _group_means(ratings, self._system, count)


def _finite(values: Floats) -> Floats:
    return np.where(np.isfinite(values), values, np.nan)


def _group_means(values: Floats, groups: Codes, count: int) -> Floats:
    known = ~np.isnan(values)
    totals = np.bincount(groups[known], values[known], count)
    with np.errstate(invalid="ignore"):
        return np.asarray(totals / np.bincount(groups[known], minlength=count), dtype=float)
