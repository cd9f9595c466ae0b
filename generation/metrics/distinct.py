"""Dist-n (Li et al. 2016): a system's distinct n-grams as a share of all its n-grams.

The share falls as a sample grows, so every system is measured on the same number of outputs. A
system that has more is measured on seeded draws of that size, and the draws are averaged.
"""

import random
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import ClassVar, Literal

from pydantic import Field

from generation.metrics.base import (
    TOO_FEW,
    Metric,
    MetricOptions,
    Sample,
    SystemScorer,
    Undefined,
    Value,
)
from generation.words import jieba_name, lower_words, splitter_name
from metaphorum.wording import gettext_noop

_DRAWS = 20


class DistinctOptions(MetricOptions):
    size: int | None = Field(
        None, ge=1, description="Outputs from each system; by default, all of the smallest one's."
    )
    chinese: Literal["characters", "words"] = Field(
        "characters", description="What Chinese is cut into; words are jieba's."
    )
    seed: int = Field(0, ge=0, description="Seeds the draws from larger systems.")


class _Distinct(SystemScorer):
    Options = DistinctOptions
    version = 2
    order: ClassVar[int]
    _size = 0

    def settings(self) -> Mapping[str, object]:
        return {
            "size": self._size,
            "tok": "lowercase-words",
            "tok-chinese": jieba_name() if self.options.chinese == "words" else "characters",
            "tok-unspaced": splitter_name(),
            "draws": _DRAWS,
            "seed": self.options.seed,
        }

    def score_systems(self, systems: Mapping[str, Sequence[Sample]]) -> dict[str, Value]:
        self._size = self.options.size or min(map(len, systems.values()))
        return {name: self._score(sorted(s.output for s in systems[name])) for name in systems}

    def _score(self, texts: Sequence[str]) -> Value:
        if len(texts) < self._size:
            return Undefined(TOO_FEW.format(count=self._size))
        grams = [self._grams(text) for text in texts]
        chance = random.Random(self.options.seed)
        shares = []
        for _ in range(_DRAWS if len(texts) > self._size else 1):
            drawn = [gram for output in chance.sample(grams, self._size) for gram in output]
            if drawn:
                shares.append(len(set(drawn)) / len(drawn))
        return (
            fmean(shares)
            if shares
            else Undefined(gettext_noop("the system's outputs are too short"))
        )

    def _grams(self, text: str) -> list[tuple[str, ...]]:
        # A Japanese line may have no kana to tell it from Chinese.
        japanese = self.language == "ja" or None
        words = lower_words(text, japanese=japanese, jieba=self.options.chinese == "words")
        return [tuple(words[i : i + self.order]) for i in range(len(words) - self.order + 1)]


class Dist1(_Distinct):
    order = 1


class Dist2(_Distinct):
    order = 2


METRICS = [
    Metric("dist_1", "Share of distinct words, at equal size", "higher", Dist1, family="dist"),
    Metric("dist_2", "Share of distinct word pairs, at equal size", "higher", Dist2, family="dist"),
]
