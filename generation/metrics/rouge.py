"""ROUGE F1 (Lin 2004), from Google's rouge-score."""

from collections.abc import Mapping, Sequence
from importlib.metadata import version
from typing import Any, ClassVar

from pydantic import Field

from generation.metrics.base import MetricOptions, OutputScorer, Sample, Value, against_both
from generation.words import lower_words

_LAST_LATIN_LETTER = "\u024f"


class RougeOptions(MetricOptions):
    stem: bool = Field(False, description="Match English words by their Porter stems.")


class _AnyScript:
    """The library's own tokeniser keeps only a-z and digits, and would score all Chinese 0."""

    tokenize = staticmethod(lower_words)


class _Rouge(OutputScorer):
    Options = RougeOptions
    if_empty = 0.0
    variant: ClassVar[str]

    def __init__(self, options: Any, language: str) -> None:
        from rouge_score.rouge_scorer import RougeScorer
        from rouge_score.tokenizers import DefaultTokenizer

        super().__init__(options, language)
        self._latin = RougeScorer([self.variant], tokenizer=DefaultTokenizer(options.stem))
        self._other = RougeScorer([self.variant], tokenizer=_AnyScript())

    def settings(self) -> Mapping[str, object]:
        return {
            "measure": "f1",
            "stem": "yes" if self.options.stem else "no",
            "tok-chinese": "characters",
            "rouge-score": version("rouge-score"),
        }

    def score(self, samples: Sequence[Sample]) -> list[Value]:
        return [self._score(sample) for sample in samples]

    def _score(self, sample: Sample) -> float:
        foreign = any(c > _LAST_LATIN_LETTER and c.isalpha() for c in sample.output + sample.other)
        scorer = self._other if foreign else self._latin
        return float(scorer.score(sample.other, sample.output)[self.variant].fmeasure)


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
