"""METEOR (Banerjee and Lavie 2005), from NLTK: words match exactly, by stem or as synonyms."""

from collections.abc import Mapping, Sequence
from importlib.metadata import version
from typing import Any

from pydantic import Field

from generation.metrics.base import MetricOptions, OutputScorer, Sample, Value, against_both
from generation.words import split_words


class MeteorOptions(MetricOptions):
    synonyms: bool = Field(True, description="Match English synonyms, which needs WordNet.")


class _NoSynonyms:
    def synsets(self, word: str) -> list[Any]:
        return []


class Meteor(OutputScorer):
    Options = MeteorOptions
    if_empty = 0.0

    def __init__(self, options: Any, language: str) -> None:
        from nltk.translate.meteor_score import single_meteor_score

        from generation.metrics._wordnet import load_wordnet

        super().__init__(options, language)
        self._meteor = single_meteor_score
        self._wordnet = load_wordnet() if options.synonyms and language == "en" else None

    def settings(self) -> Mapping[str, object]:
        return {
            "wordnet": self._wordnet.get_version() if self._wordnet else "none",
            "tok": "words+punctuation",
            "tok-chinese": "characters",
            "nltk": version("nltk"),
        }

    def score(self, samples: Sequence[Sample]) -> list[Value]:
        wordnet = self._wordnet or _NoSynonyms()
        return [
            self._meteor(split_words(s.other), split_words(s.output), wordnet=wordnet)
            for s in samples
        ]


METRICS = against_both("meteor", "Matched words, stems and synonyms, 0 to 1", "higher", Meteor)
