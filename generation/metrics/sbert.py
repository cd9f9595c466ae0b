"""The cosine between Sentence-BERT embeddings (Reimers and Gurevych 2019)."""

from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import Field

from generation.metrics.base import Sample, Value, against_both
from generation.metrics.neural import (
    EmbeddingCache,
    NeuralOptions,
    PretrainedScorer,
    model_settings,
)
from generation.modelling.batching import map_by_length
from generation.modelling.options import ModelName

_MODELS = {
    "en": "sentence-transformers/all-mpnet-base-v2",
    "zh": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
}
_TEXTS_KEPT = 50_000
# Equal texts must tie in a rank correlation, whatever float32 makes of their last digits.
_SAME_FROM = 1 - 1e-6


class SbertOptions(NeuralOptions):
    model: ModelName | None = Field(
        None, description=f"By default {_MODELS['en']}, or {_MODELS['zh']} for Chinese."
    )


class SentenceBert(PretrainedScorer):
    defaults = _MODELS
    Options = SbertOptions
    if_empty = 0.0

    def __init__(self, options: Any, language: str) -> None:
        from generation.modelling.loading import load_sentence_encoder

        super().__init__(options, language)
        name = self.model_name
        self._model = load_sentence_encoder(name)
        self._embeddings = EmbeddingCache(self._embed, _TEXTS_KEPT)
        self._settings = {**model_settings(name, options), "max-tokens": self._model.max_seq_length}

    def settings(self) -> Mapping[str, object]:
        return self._settings

    def score(self, samples: Sequence[Sample]) -> list[Value]:
        cosines = [float(a @ b) for a, b in self._embeddings.pairs(samples)]
        return [1.0 if cosine > _SAME_FROM else cosine for cosine in cosines]

    def _embed(self, texts: list[str]) -> list[Any]:
        ids = self._model.tokenizer(texts, verbose=False)["input_ids"]
        lengths = [min(len(each), self._model.max_seq_length) for each in ids]
        return map_by_length(self._embed_batch, texts, lengths, self.options.batch_size)

    def _embed_batch(self, texts: list[str]) -> list[Any]:
        import torch

        from generation.modelling.devices import mixed_precision

        with mixed_precision(self._model.device, self.options.precision):
            vectors = self._model.encode(
                texts,
                batch_size=len(texts),
                convert_to_tensor=True,
                show_progress_bar=False,
            )
        return list(torch.nn.functional.normalize(vectors.float()).cpu().numpy())


METRICS = against_both("sbert", "Cosine of Sentence-BERT embeddings", "higher", SentenceBert)
