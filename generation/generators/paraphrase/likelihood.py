"""How probable an encoder-decoder model finds an output."""

from collections.abc import Sequence
from typing import Any

import torch

from generation.modelling.batching import map_batches
from generation.modelling.decoding import pad
from generation.modelling.devices import mixed_precision
from generation.modelling.options import Precision
from generation.training.finetuning import IGNORED

Pair = tuple[str, str]


def log_probabilities(
    model: Any,
    tokenizer: Any,
    pairs: Sequence[Pair],
    batch_size: int,
    precision: Precision,
    max_length: int | None = None,
) -> list[float]:
    """Each target's log-probability given its prompt, per token, so that brevity earns nothing."""

    def score(batch: list[Pair]) -> list[float]:
        tokens = tokenizer(
            [pair[0] for pair in batch],
            text_target=[pair[1] for pair in batch],
            truncation=max_length is not None,
            max_length=max_length,
        )
        ids, attention = pad(tokens["input_ids"], tokenizer.pad_token_id, model.device)
        labels, counted = pad(tokens["labels"], IGNORED, model.device)
        with torch.no_grad(), mixed_precision(model.device, precision):
            start = model.prepare_decoder_input_ids_from_labels(labels=labels)
            logits = model(ids, attention, decoder_input_ids=start, use_cache=False).logits
        losses = torch.nn.functional.cross_entropy(
            logits.float().flatten(0, 1), labels.flatten(), reduction="none"
        ).view_as(labels)  # (pairs, tokens)
        scores: list[float] = (-losses.sum(1) / counted.sum(1)).tolist()
        return scores

    return map_batches(score, pairs, batch_size, lambda pair: len("".join(pair)))
