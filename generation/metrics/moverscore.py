"""MoverScore (Zhao et al. 2019): 1 minus the cost of moving one text's words onto the other's.

It follows the authors' `moverscore_v2` for unigrams: unit vectors from the last layer, Euclidean
costs, the start and end tokens kept, punctuation and a word's later pieces dropped. Words weigh
alike, not by IDF, so that a score does not depend on what else is being scored. A text that is
longer than the model's window is read in parts, and all their words are moved together.
"""

import string
import unicodedata
from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Any

import numpy as np
from pydantic import Field

from generation.metrics.base import TOO_LONG, Sample, Undefined, Value, against_both
from generation.metrics.neural import (
    EmbeddingCache,
    NeuralOptions,
    PretrainedScorer,
    model_settings,
)
from generation.modelling.batching import map_by_length
from generation.modelling.options import ModelName
from generation.words import is_chinese, space_words, split_to_fit, splitter_name

_ENGLISH = "distilbert/distilbert-base-uncased"
_CHINESE = "google-bert/bert-base-chinese"
_MULTILINGUAL = "google-bert/bert-base-multilingual-cased"
_ITS_LANGUAGES = (
    "af an ar az ba be bg bn br bs ca cs cy da de el en es et eu fa fi fr fy ga gl gu he hi hr ht "
    "hu hy id is it ja jv ka kk kn ko ky la lb lt lv mg mk ml mn mr ms my ne nl no oc pa pl pt ro "
    "ru sk sl sq sr su sv sw ta te tg th tl tr tt uk ur uz vi vo yo zh"
)
_LONGEST_WINDOW = 512
# The cost of moving grows with the product of the two lengths.
_MOST_TOKENS = 4_096
_CHARACTERS_KEPT = 400_000


class MoverOptions(NeuralOptions):
    model: ModelName | None = Field(
        None,
        description=f"By default {_ENGLISH}, {_CHINESE} for Chinese, "
        f"or {_MULTILINGUAL} for other languages.",
    )


def _is_dropped(token: str) -> bool:
    if len(token) > 1:
        return token.startswith("##")
    return token in string.punctuation or unicodedata.category(token).startswith("P")


def _with_spaces(text: str) -> str:
    """Only a word's first piece is kept, and to BERT a whole line of Thai is one word."""
    return text if is_chinese(text) else space_words(text)


def mover_score(a: Any, b: Any) -> float:
    """`a` and `b` hold a unit vector for each token: [token, width]."""
    import ot
    from scipy.spatial.distance import cdist

    return 1 - float(ot.emd2(ot.unif(len(a)), ot.unif(len(b)), cdist(a, b), numItermax=10**7))


class MoverScore(PretrainedScorer):
    defaults = {"en": _ENGLISH, "zh": _CHINESE, _ITS_LANGUAGES: _MULTILINGUAL}
    Options = MoverOptions
    if_empty = 0.0

    def __init__(self, options: Any, language: str) -> None:
        import transformers

        from generation.modelling.loading import load_model, load_tokenizer

        super().__init__(options, language)
        name = self.model_name
        self._model = load_model(transformers.AutoModel, name)
        self.tokenizer = load_tokenizer(name)
        positions = getattr(self._model.config, "max_position_embeddings", _LONGEST_WINDOW)
        self._window = min(_LONGEST_WINDOW, positions, self.tokenizer.model_max_length)
        self._embeddings = EmbeddingCache(self._embed, _CHARACTERS_KEPT)
        self._settings = {
            **model_settings(name, options),
            "idf": "no",
            "tok-unspaced": splitter_name(),
            "window": self._window,
        }

    def settings(self) -> Mapping[str, object]:
        return self._settings

    def refusal(self, text: str) -> Undefined | None:
        text = _with_spaces(text)
        if len(self.token_ids(text)) > _MOST_TOKENS:
            return Undefined(TOO_LONG.format(count=f"{_MOST_TOKENS:,}"))
        return super().refusal(text)

    def score_readable(self, samples: Sequence[Sample]) -> list[Value]:
        pairs = self._embeddings.pairs(samples)
        return [mover_score(a, b) if len(a) and len(b) else 0.0 for a, b in pairs]

    def _embed(self, texts: list[str]) -> list[Any]:
        from generation.modelling.devices import mixed_precision

        texts = [_with_spaces(text) for text in texts]
        split = [split_to_fit(t, lambda p: len(self.token_ids(p)) <= self._window) for t in texts]
        ids = [self.token_ids(part) for parts in split for part in parts]
        lengths, size = list(map(len, ids)), self.options.batch_size
        with mixed_precision(self._model.device, self.options.precision):
            vectors = iter(map_by_length(self._embed_batch, ids, lengths, size))
        return [np.concatenate(list(islice(vectors, len(parts)))) for parts in split]

    def _embed_batch(self, batch: list[list[int]]) -> list[Any]:
        import torch

        inputs = self.tokenizer.pad({"input_ids": batch}, return_tensors="pt", padding_side="right")
        with torch.no_grad():
            states = self._model(**inputs.to(self._model.device)).last_hidden_state
        vectors = torch.nn.functional.normalize(states.float(), dim=-1).cpu().numpy()
        tokens = map(self.tokenizer.convert_ids_to_tokens, batch)
        return [
            text[[n for n, token in enumerate(names) if not _is_dropped(token)]]
            for text, names in zip(vectors, tokens, strict=True)
        ]


METRICS = against_both("moverscore", "Word mover similarity, up to 1", "higher", MoverScore)
