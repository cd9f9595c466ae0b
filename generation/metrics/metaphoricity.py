"""Novelty and the share of metaphoric words, each averaged over all the words of an output."""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any, ClassVar, Self

from pydantic import Field, model_validator

from generation.metrics.base import Metric, OutputScorer, Sample, Undefined, Value
from generation.metrics.neural import NeuralOptions, model_settings
from generation.modelling.options import CheckpointName
from generation.words import is_word, split_words, splitter_name
from metaphorum.errors import InputError
from metaphorum.wording import gettext, gettext_noop


class _WordOptions(NeuralOptions):
    trainer: ClassVar[str]
    model: CheckpointName = ""

    @model_validator(mode="after")
    def _has_a_model(self) -> Self:
        if not self.model:
            raise ValueError(
                gettext(
                    "This metric needs a trained model. Train {trainer} on the VU Amsterdam "
                    "Metaphor Corpus (docs/metrics.md has the steps), and set the option model to "
                    "its checkpoint",
                    trainer=self.trainer,
                )
            )
        return self


class ShareOptions(_WordOptions):
    trainer = "metaphor-words"
    model: CheckpointName = Field("", description="A checkpoint of metaphor-words.")


class NoveltyOptions(_WordOptions):
    trainer = "word-novelty"
    model: CheckpointName = Field("", description="A checkpoint of word-novelty.")


class _WordScorer(OutputScorer):
    task: ClassVar[str]
    version = 3

    def __init__(self, options: Any, language: str) -> None:
        from generation.wordlevel.model import WordModel

        super().__init__(options, language)
        self.model = WordModel.load(options.model)
        if self.model.settings.task != self.task:
            raise InputError(
                gettext(
                    "This model predicts {found}, not {task}. Give a checkpoint of {trainer}.",
                    found=self.model.settings.task,
                    task=self.task,
                    trainer=options.trainer,
                )
            )
        self.languages = options.languages or self.model.settings.languages
        self._settings = {**model_settings(options.model, options), "tok-unspaced": splitter_name()}

    def settings(self) -> Mapping[str, object]:
        return self._settings

    def word_values(self, samples: Sequence[Sample]) -> list[list[float]]:
        """Punctuation is read as context, but is not a word."""
        sentences = [split_words(sample.output) for sample in samples]
        predicted = self.model.predict(sentences, self.options.batch_size, self.options.precision)
        return [
            [value for token, value in zip(tokens, values, strict=True) if is_word(token)]
            for tokens, values in zip(sentences, predicted, strict=True)
        ]


class MetaphorShare(_WordScorer):
    Options = ShareOptions
    if_empty = 0.0
    task = "metaphor"

    def settings(self) -> Mapping[str, object]:
        return {**super().settings(), "threshold": self.model.threshold}

    def score(self, samples: Sequence[Sample]) -> list[Value]:
        return [
            sum(value >= self.model.threshold for value in values) / max(len(values), 1)
            for values in self.word_values(samples)
        ]


class Novelty(_WordScorer):
    Options = NoveltyOptions
    task = "novelty"

    def score(self, samples: Sequence[Sample]) -> list[Value]:
        return [
            fmean(values) if values else Undefined(gettext_noop("the output has no words"))
            for values in self.word_values(samples)
        ]


METRICS = [
    Metric("metaphor_share", "Share of words used metaphorically", "higher", MetaphorShare),
    Metric("novelty", "Mean novelty of the words, -1 to 1", "higher", Novelty),
]
