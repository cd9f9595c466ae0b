"""MoverScore (Zhao et al. 2019): 1 minus the cost of moving one text's words onto the other's.

It follows the authors' `moverscore_v2` for unigrams: unit vectors from the last layer, Euclidean
costs, the start and end tokens kept, punctuation and a word's later pieces dropped. Words weigh
alike, not by IDF, so that a score does not depend on what else is being scored.
"""

import string
import unicodedata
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

_MODELS = {"en": "distilbert/distilbert-base-uncased", "zh": "google-bert/bert-base-chinese"}
_MAX_TOKENS = 512
_TEXTS_KEPT = 4_000


class MoverOptions(NeuralOptions):
    model: ModelName | None = Field(
        None, description=f"By default {_MODELS['en']}, or {_MODELS['zh']} for Chinese."
    )


def _is_dropped(token: str) -> bool:
    if len(token) > 1:
        return token.startswith("##")
    return token in string.punctuation or unicodedata.category(token).startswith("P")


def mover_score(a: Any, b: Any) -> float:
    """`a` and `b` hold a unit vector for each token: [token, width]."""
    import ot
    from scipy.spatial.distance import cdist

    return 1 - float(ot.emd2(ot.unif(len(a)), ot.unif(len(b)), cdist(a, b), numItermax=10**7))


class MoverScore(PretrainedScorer):
    defaults = _MODELS
    Options = MoverOptions
    if_empty = 0.0

    def __init__(self, options: Any, language: str) -> None:
        import transformers

        from generation.modelling.loading import load_model, load_tokenizer

        super().__init__(options, language)
        name = self.model_name
        self._model = load_model(transformers.AutoModel, name)
        self._tokenizer = load_tokenizer(name)
        positions = getattr(self._model.config, "max_position_embeddings", _MAX_TOKENS)
        self._limit = min(_MAX_TOKENS, positions)
        self._embeddings = EmbeddingCache(self._embed, _TEXTS_KEPT)
        self._settings = {**model_settings(name, options), "idf": "no", "max-tokens": self._limit}

    def settings(self) -> Mapping[str, object]:
        return self._settings

    def score(self, samples: Sequence[Sample]) -> list[Value]:
        pairs = self._embeddings.pairs(samples)
        return [mover_score(a, b) if len(a) and len(b) else 0.0 for a, b in pairs]

    def _embed(self, texts: list[str]) -> list[Any]:
        from generation.modelling.devices import mixed_precision

        ids = self._tokenizer(texts, truncation=True, max_length=self._limit)["input_ids"]
        with mixed_precision(self._model.device, self.options.precision):
            return map_by_length(self._embed_batch, ids, [*map(len, ids)], self.options.batch_size)

    def _embed_batch(self, batch: list[list[int]]) -> list[Any]:
        import torch

        inputs = self._tokenizer.pad(
            {"input_ids": batch}, return_tensors="pt", padding_side="right"
        )
        with torch.no_grad():
            states = self._model(**inputs.to(self._model.device)).last_hidden_state
        vectors = torch.nn.functional.normalize(states.float(), dim=-1).cpu().numpy()
        tokens = map(self._tokenizer.convert_ids_to_tokens, batch)
        return [
            text[[n for n, token in enumerate(names) if not _is_dropped(token)]]
            for text, names in zip(vectors, tokens, strict=True)
        ]


METRICS = against_both("moverscore", "Word mover similarity, up to 1", "higher", MoverScore)
