"""METEOR (Banerjee and Lavie 2005), from NLTK: words match exactly, by stem or as synonyms."""

from collections.abc import Mapping, Sequence
from importlib.metadata import version
from typing import Any

from pydantic import Field

from generation.metrics.base import MetricOptions, OutputScorer, Sample, Value, against_both
from generation.words import is_japanese, split_words, splitter_name
from metaphorum.wording import gettext


class MeteorOptions(MetricOptions):
    synonyms: bool = Field(True, description="Match English synonyms, which needs WordNet.")


class _NoSynonyms:
    def synsets(self, word: str) -> list[Any]:
        return []


class _NoStems:
    def stem(self, word: str) -> str:
        return word


class Meteor(OutputScorer):
    Options = MeteorOptions
    version = 2
    if_empty = 0.0

    def __init__(self, options: Any, language: str) -> None:
        from nltk.stem.porter import PorterStemmer
        from nltk.translate.meteor_score import single_meteor_score

        from generation.wordnet import load_wordnet

        super().__init__(options, language)
        self._meteor = single_meteor_score
        self._stemmer = PorterStemmer() if language == "en" else _NoStems()
        otherwise = gettext("To match words and stems only, set meteor.synonyms=false.")
        self._wordnet = load_wordnet(otherwise) if options.synonyms and language == "en" else None

    def settings(self) -> Mapping[str, object]:
        return {
            "wordnet": self._wordnet.get_version() if self._wordnet else "none",
            "stem": "porter" if self.language == "en" else "none",
            "tok": "words+punctuation",
            "tok-chinese": "characters",
            "tok-unspaced": splitter_name(),
            "nltk": version("nltk"),
        }

    def score(self, samples: Sequence[Sample]) -> list[Value]:
        return [self._score(sample) for sample in samples]

    def _score(self, sample: Sample) -> float:
        japanese = is_japanese(sample.output + sample.other)
        other, output = (split_words(t, japanese=japanese) for t in (sample.other, sample.output))
        wordnet = self._wordnet or _NoSynonyms()
        return float(self._meteor(other, output, stemmer=self._stemmer, wordnet=wordnet))


METRICS = against_both("meteor", "Matched words, stems and synonyms, 0 to 1", "higher", Meteor)
