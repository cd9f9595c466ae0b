"""ROUGE F1 (Lin 2004), from Google's rouge-score."""

from collections.abc import Mapping, Sequence
from importlib.metadata import version
from typing import Any, ClassVar

from pydantic import Field

from generation.metrics.base import MetricOptions, OutputScorer, Sample, Value, against_both
from generation.words import is_japanese, letter_runs, space_words, splitter_name


class RougeOptions(MetricOptions):
    stem: bool = Field(False, description="Match English words by their Porter stems.")


class _AnyScript:
    """The library's own tokeniser with all letters: it keeps only a-z and digits."""

    def __init__(self, stem: bool) -> None:
        from nltk.stem.porter import PorterStemmer

        self._stemmer = PorterStemmer() if stem else None

    def tokenize(self, text: str) -> list[str]:
        return [
            self._stemmer.stem(word) if self._stemmer and len(word) > 3 and word.isascii() else word
            for word in letter_runs(text)
        ]


class _Rouge(OutputScorer):
    Options = RougeOptions
    version = 2
    if_empty = 0.0
    variant: ClassVar[str]

    def __init__(self, options: Any, language: str) -> None:
        from rouge_score.rouge_scorer import RougeScorer

        super().__init__(options, language)
        self._scorer = RougeScorer([self.variant], tokenizer=_AnyScript(options.stem))

    def settings(self) -> Mapping[str, object]:
        return {
            "measure": "f1",
            "stem": "yes" if self.options.stem else "no",
            "tok": "lowercase-letters+digits",
            "tok-chinese": "characters",
            "tok-unspaced": splitter_name(),
            "rouge-score": version("rouge-score"),
        }

    def score(self, samples: Sequence[Sample]) -> list[Value]:
        return [self._score(sample) for sample in samples]

    def _score(self, sample: Sample) -> float:
        japanese = is_japanese(sample.output + sample.other)
        other, output = (space_words(t, japanese=japanese) for t in (sample.other, sample.output))
        return float(self._scorer.score(other, output)[self.variant].fmeasure)


class Rouge1(_Rouge):
    variant = "rouge1"


class Rouge2(_Rouge):
    variant = "rouge2"


class RougeL(_Rouge):
    variant = "rougeL"


METRICS = [
    *against_both("rouge_1", "F1 of shared words, 0 to 1", "higher", Rouge1, "rouge"),
    *against_both("rouge_2", "F1 of shared word pairs, 0 to 1", "higher", Rouge2, "rouge"),
    *against_both("rouge_l", "F1 of the longest common subsequence", "higher", RougeL, "rouge"),
]
