"""The share of outputs that repeat a training text, or one whole sentence of it.

Case, spacing and punctuation are ignored, but not in numbers.
"""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import Field

from generation.metrics.base import Metric, MetricOptions, OutputScorer, Sample, Value
from generation.metrics.identity import content_hash
from generation.modelling.examples import ExampleFile
from generation.modelling.options import DatasetName
from metaphorum.errors import InputError
from metaphorum.text import normalised
from metaphorum.wording import gettext

_SENTENCE_END = re.compile(r"[。！？；!?;]|\.\s")


class CopiedOptions(MetricOptions):
    data: list[DatasetName] = Field([], description="The datasets that the systems trained on.")


def _mark(text: str) -> int:
    # A number takes far less memory than its text, which matters for a corpus of millions.
    return hash(normalised(text.strip()))


class Copied(OutputScorer):
    Options = CopiedOptions
    if_empty = 0.0

    def __init__(self, options: Any, language: str) -> None:
        super().__init__(options, language)
        if not options.data:
            raise InputError(
                gettext("copied needs the training data. Name its datasets as copied.data.")
            )
        self._known = {
            _mark(part)
            for path in options.data
            for example in ExampleFile(path)
            for text in (example.text, example.reference)
            for part in (text, *_SENTENCE_END.split(text))
            if any(map(str.isalnum, part))
        }
        self._settings = {"data": content_hash(map(Path, options.data))}

    def settings(self) -> Mapping[str, object]:
        return self._settings

    def score(self, samples: Sequence[Sample]) -> list[Value]:
        return [float(_mark(sample.output) in self._known) for sample in samples]


METRICS = [Metric("copied", "Share of outputs copied from the training data", "lower", Copied)]
