"""What the metrics that run a model share."""

from collections.abc import Callable, Mapping, Sequence
from itertools import islice
from typing import Any, ClassVar

from pydantic import Field

from generation.metrics.base import MetricOptions, OutputScorer, Sample
from generation.metrics.identity import model_identity
from generation.modelling.options import Precision


class NeuralOptions(MetricOptions):
    batch_size: int = Field(32, ge=1, le=1024, description="Texts run at once.")
    precision: Precision = Field(
        "float32", description="auto uses bfloat16 where the device has it: faster, less exact."
    )


def model_settings(name: str, options: NeuralOptions) -> dict[str, object]:
    from generation.modelling.devices import best_device, uses_bfloat16

    halved = uses_bfloat16(best_device(), options.precision)
    return {"model": model_identity(name), "precision": "bfloat16" if halved else "float32"}


class PretrainedScorer(OutputScorer):
    """Runs the model that `options.model` names, or else the default for the language."""

    defaults: ClassVar[Mapping[str, str]]
    version = 2

    def __init__(self, options: Any, language: str) -> None:
        super().__init__(options, language)
        self.model_name: str = options.model or self.defaults[language]
        if self.model_name == self.defaults["en"]:
            self.languages = ("en",)


class EmbeddingCache:
    """Embeds a text once, whether it comes as an output, an input or a reference.

    Beyond `limit` texts, those that have gone unused longest are forgotten.
    """

    def __init__(self, embed: Callable[[list[str]], Sequence[Any]], limit: int) -> None:
        self._embed = embed
        self._limit = limit
        self._kept: dict[str, Any] = {}

    def pairs(self, samples: Sequence[Sample]) -> list[tuple[Any, Any]]:
        texts = dict.fromkeys(text for sample in samples for text in (sample.output, sample.other))
        found = {text: self._kept.pop(text) for text in texts if text in self._kept}
        if new := [text for text in texts if text not in found]:
            found.update(zip(new, self._embed(new), strict=True))
        self._kept.update(found)
        for text in list(islice(self._kept, max(len(self._kept) - self._limit, 0))):
            del self._kept[text]
        return [(found[sample.output], found[sample.other]) for sample in samples]
