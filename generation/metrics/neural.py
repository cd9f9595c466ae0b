"""What the metrics that run a model share."""

from collections.abc import Callable, Mapping, Sequence
from itertools import islice
from typing import Any, ClassVar, TypeVar

from pydantic import Field

from generation.metrics.base import MetricOptions, OutputScorer, Sample
from generation.metrics.identity import model_identity
from generation.modelling.options import Precision

T = TypeVar("T")
R = TypeVar("R")

_TOKENS_PER_BATCH = 4096
# On a processor, starting another batch costs about as much as this many tokens.
_PADDING_PER_BATCH = 32


class NeuralOptions(MetricOptions):
    batch_size: int = Field(32, ge=1, le=1024, description="Texts run at once.")
    precision: Precision = Field(
        "float32", description="auto uses bfloat16 where the device has it: faster, less exact."
    )


def map_by_length(
    function: Callable[[list[T]], Sequence[R]],
    texts: Sequence[T],
    lengths: Sequence[int],
    batch_size: int,
) -> list[R]:
    """Apply `function` to batches of like length, and return its results in the texts' order.

    A batch ends early where memory or padding would grow: one output that repeats itself for
    hundreds of tokens must not stretch the short ones beside it.
    """
    results: dict[int, R] = {}
    waiting = sorted(range(len(texts)), key=lengths.__getitem__)
    while waiting:
        batch = [waiting.pop()]
        width, padding = lengths[batch[0]], 0
        while waiting and len(batch) < min(batch_size, _TOKENS_PER_BATCH // max(width, 1)):
            padding += width - lengths[waiting[-1]]
            if padding > _PADDING_PER_BATCH:
                break
            batch.append(waiting.pop())
        results.update(zip(batch, function([texts[at] for at in batch]), strict=True))
    return [results[at] for at in range(len(texts))]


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
