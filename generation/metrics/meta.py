"""Meta (Li, Lin and Guerin 2022): the share of outputs that a classifier calls metaphors."""

from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import Field

from generation.generators.nominal.options import ClassifierOptions
from generation.metrics.base import Metric, OutputScorer, Sample, Value
from generation.metrics.neural import NeuralOptions, model_settings
from generation.modelling.options import CheckpointName
from metaphorum.errors import InputError


class MetaOptions(NeuralOptions):
    model: CheckpointName | None = Field(None, description="A cmc-classifier checkpoint.")


class Meta(OutputScorer):
    Options = MetaOptions
    if_empty = 0.0

    def __init__(self, options: Any, language: str) -> None:
        super().__init__(options, language)
        if not options.model:
            raise InputError(
                "meta needs a classifier. Train cmc-classifier on labelled sentences, and name "
                "its checkpoint as meta.model."
            )
        from generation.generators.nominal.classifier import Classifier

        self._classifier = Classifier(ClassifierOptions(**options.model_dump()))
        self._settings = model_settings(options.model, options)

    def settings(self) -> Mapping[str, object]:
        return self._settings

    def score(self, samples: Sequence[Sample]) -> list[Value]:
        return [float(found) for found in self._classifier.verdicts([s.output for s in samples])]


METRICS = [Metric("meta", "Share of outputs that a classifier calls metaphors", "higher", Meta)]
