"""Meta (Li, Lin and Guerin 2022): the share of outputs that a classifier calls metaphors."""

from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Any

from pydantic import Field

from generation.generators.nominal.options import ClassifierOptions
from generation.metrics.base import Metric, Sample, Value
from generation.metrics.neural import NeuralOptions, PretrainedScorer, model_settings
from generation.modelling.options import CheckpointName
from generation.words import split_to_fit
from metaphorum.errors import InputError
from metaphorum.wording import gettext


class MetaOptions(NeuralOptions):
    model: CheckpointName | None = Field(None, description="A cmc-classifier checkpoint.")


class Meta(PretrainedScorer):
    Options = MetaOptions
    if_empty = 0.0

    def __init__(self, options: Any, language: str) -> None:
        if not options.model:
            raise InputError(
                gettext(
                    "meta needs a classifier. Train cmc-classifier on labelled sentences, and "
                    "name its checkpoint as meta.model."
                )
            )
        from generation.generators.nominal.classifier import Classifier

        super().__init__(options, language)
        self._classifier = Classifier(
            ClassifierOptions(**options.model_dump(exclude={"languages"}))
        )
        self.tokenizer = self._classifier.tokenizer
        self.languages = self.languages or getattr(self._classifier.model.config, "languages", ())
        self._settings = model_settings(options.model, options)

    def settings(self) -> Mapping[str, object]:
        return self._settings

    def score_readable(self, samples: Sequence[Sample]) -> list[Value]:
        """A text that is longer than the classifier's window is a metaphor if a part of it is."""
        window = self.tokenizer.model_max_length
        split = [
            split_to_fit(s.output, lambda p: len(self.token_ids(p)) <= window) for s in samples
        ]
        found = iter(self._classifier.verdicts([part for parts in split for part in parts]))
        return [float(max(islice(found, len(parts)))) for parts in split]


METRICS = [Metric("meta", "Share of outputs that a classifier calls metaphors", "higher", Meta)]
