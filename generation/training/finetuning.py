"""Fine-tuning an encoder-decoder or causal model to write a target after a prompt."""

from collections.abc import Sequence
from typing import Any

import torch

from generation.modelling.batching import Batches
from generation.modelling.decoding import encode_prompt, pad
from generation.modelling.loading import end_token_id, refuse_overlong
from generation.modelling.options import LoopOptions
from generation.training.loop import Phase, train
from generation.training.run import TrainingRun

Pair = tuple[str, str]
"""A prompt and its target."""

IGNORED = -100


def fine_tune(
    model: Any, tokenizer: Any, pairs: Sequence[Pair], options: LoopOptions, run: TrainingRun
) -> None:
    """Train on the pairs, and save the model and its tokenizer in `run.output`."""
    batches = Batches(
        pairs, options.batch_size, seed=options.seed, length=lambda pair: len("".join(pair))
    )
    phase = Phase(
        "fine-tuning",
        options.epochs * batches.per_epoch,
        lambda step: pair_loss(model, tokenizer, batches[step], options.max_length),
    )
    train(model, [phase], options, run)
    model.save_pretrained(run.output)
    tokenizer.save_pretrained(run.output)


def pair_loss(model: Any, tokenizer: Any, pairs: Sequence[Pair], max_length: int) -> torch.Tensor:
    """Mean cross-entropy of the targets' tokens. Prompts and padding carry no loss."""
    prompts = [encode_prompt(model, tokenizer, prompt)[:max_length] for prompt, _ in pairs]
    if model.config.is_encoder_decoder:
        texts = [target for _, target in pairs]
        inputs = prompts
        targets = tokenizer(text_target=texts, truncation=True, max_length=max_length)["input_ids"]
    else:
        endings = [_continuation(tokenizer, *pair)[:max_length] for pair in pairs]
        rows = list(zip(prompts, endings, strict=True))
        inputs = [prompt + ending for prompt, ending in rows]
        targets = [[IGNORED] * len(prompt) + ending for prompt, ending in rows]
    ids, mask = pad(inputs, tokenizer.pad_token_id, model.device)
    labels, _ = pad(targets, IGNORED, model.device)
    refuse_overlong(model, max(ids.shape[1], labels.shape[1]))
    loss: torch.Tensor = model(
        input_ids=ids, attention_mask=mask, labels=labels, use_cache=False
    ).loss
    return loss


def _continuation(tokenizer: Any, prompt: str, target: str) -> list[int]:
    # Byte-pair vocabularies hold a word together with the space before it.
    space = " " if prompt and prompt[-1].isascii() and not prompt[-1].isspace() else ""
    tokens: list[int] = tokenizer(space + target, add_special_tokens=False)["input_ids"]
    end = end_token_id(tokenizer)
    return tokens if end is None else [*tokens, end]
