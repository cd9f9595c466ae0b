"""The cosine between Sentence-BERT embeddings (Reimers and Gurevych 2019).

A text that is longer than the model's window is embedded in parts, which count by their tokens.
"""

from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Any

import numpy as np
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
from generation.words import split_to_fit

_ENGLISH = "sentence-transformers/all-mpnet-base-v2"
_MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_ITS_LANGUAGES = (
    "ar bg ca cs da de el en es et fa fi fr gl gu he hi hr hu hy id it ja ka ko ku lt lv mk mn mr "
    "ms my nl no pl pt ro ru sk sl sq sr sv th tr uk ur vi zh"
)
_CHARACTERS_KEPT = 5_000_000
# Equal texts must tie in a rank correlation, whatever float32 makes of their last digits.
_SAME_FROM = 1 - 1e-6


class SbertOptions(NeuralOptions):
    model: ModelName | None = Field(
        None, description=f"By default {_ENGLISH}, or {_MULTILINGUAL} for other languages."
    )


class SentenceBert(PretrainedScorer):
    defaults = {"en": _ENGLISH, _ITS_LANGUAGES: _MULTILINGUAL}
    Options = SbertOptions
    if_empty = 0.0

    def __init__(self, options: Any, language: str) -> None:
        from generation.modelling.loading import load_sentence_encoder

        super().__init__(options, language)
        name = self.model_name
        self._model = load_sentence_encoder(name)
        self.tokenizer = self._model.tokenizer
        self._embeddings = EmbeddingCache(self._embed, _CHARACTERS_KEPT)
        self._settings = {**model_settings(name, options), "window": self._model.max_seq_length}

    def settings(self) -> Mapping[str, object]:
        return self._settings

    def score_readable(self, samples: Sequence[Sample]) -> list[Value]:
        cosines = [float(a @ b) for a, b in self._embeddings.pairs(samples)]
        return [1.0 if cosine > _SAME_FROM else cosine for cosine in cosines]

    def _embed(self, texts: list[str]) -> list[Any]:
        window = self._model.max_seq_length
        split = [split_to_fit(t, lambda part: len(self.token_ids(part)) <= window) for t in texts]
        parts = [part for each in split for part in each]
        lengths = [len(self.token_ids(part)) for part in parts]
        vectors = map_by_length(self._embed_batch, parts, lengths, self.options.batch_size)
        weighted = (length * vector for length, vector in zip(lengths, vectors, strict=True))
        sums = [sum(islice(weighted, len(each))) for each in split]
        return [vector / np.linalg.norm(vector) for vector in sums]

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
