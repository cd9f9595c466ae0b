"""Sentence embeddings for the poetry builder's meaning filter and the frame tagger."""

from collections.abc import Callable

import numpy as np
import torch
from numpy.typing import NDArray

from generation.modelling.devices import mixed_precision
from generation.modelling.loading import load_sentence_encoder
from generation.pairs.options import PoetryOptions

Vectors = NDArray[np.float32]
Embed = Callable[[list[str]], Vectors]
"""From texts to unit vectors, one a row."""


def load_embedder(options: PoetryOptions) -> Embed:
    model = load_sentence_encoder(options.embedder)

    def embed(texts: list[str]) -> Vectors:
        with mixed_precision(model.device, options.precision):
            vectors = model.encode(
                texts,
                batch_size=options.batch_size,
                convert_to_tensor=True,
                show_progress_bar=False,
            )
        return torch.nn.functional.normalize(vectors.float(), dim=-1).cpu().numpy()

    return embed
