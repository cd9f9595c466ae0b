"""Fine-tuning an encoder-decoder or causal model to write a target after a prompt."""

from collections.abc import Sequence
from typing import Any

import torch

from generation.modelling.batching import Batches
from generation.modelling.decoding import encode_prompt, pad
from generation.modelling.loading import end_token_id, positions_of, refuse_overlong
from generation.modelling.options import LoopOptions
from generation.training.lengths import report_cut, token_limit
from generation.training.loop import Phase, train
from generation.training.run import TrainingRun

Pair = tuple[str | list[int], str]
"""A prompt, as a text or as a conversation's tokens, and its target."""

IGNORED = -100


def fine_tune(
    model: Any, tokenizer: Any, pairs: Sequence[Pair], options: LoopOptions, run: TrainingRun
) -> dict[str, int]:
    """Train on the pairs, and save the model and its tokenizer in `run.output`.

    Returns `report_cut`'s results.
    """
    limit = token_limit(model, options)
    encoded = (_encode(model, tokenizer, pair) for pair in pairs)
    results = report_cut(run, sum(_fit(model, *pair, limit) != pair for pair in encoded), limit)
    batches = Batches(
        pairs, options.batch_size, seed=options.seed, length=lambda pair: sum(map(len, pair))
    )
    phase = Phase(
        "fine-tuning",
        options.epochs * batches.per_epoch,
        lambda step: pair_loss(model, tokenizer, batches[step], limit),
    )
    train(model, [phase], options, run)
    model.save_pretrained(run.output)
    tokenizer.save_pretrained(run.output)
    return results


def pair_loss(model: Any, tokenizer: Any, pairs: Sequence[Pair], max_length: int) -> torch.Tensor:
    """Mean cross-entropy of the targets' tokens. Prompts and padding carry no loss."""
    rows = [_fit(model, *_encode(model, tokenizer, pair), max_length) for pair in pairs]
    if model.config.is_encoder_decoder:
        inputs, targets = [prompt for prompt, _ in rows], [target for _, target in rows]
    else:
        inputs = [prompt + target for prompt, target in rows]
        targets = [[IGNORED] * len(prompt) + target for prompt, target in rows]
    ids, mask = pad(inputs, tokenizer.pad_token_id, model.device)
    labels, _ = pad(targets, IGNORED, model.device)
    refuse_overlong(model, max(ids.shape[1], labels.shape[1]))
    loss: torch.Tensor = model(
        input_ids=ids, attention_mask=mask, labels=labels, use_cache=False
    ).loss
    return loss


def joining_space(prompt: str | list[int]) -> str:
    """What a causal model learns to write between this prompt and its target.

    Byte-pair vocabularies hold a word together with the space before it.
    """
    last = prompt[-1:] if isinstance(prompt, str) else ""
    return " " if last and last.isascii() and not last.isspace() else ""


def _encode(model: Any, tokenizer: Any, pair: Pair) -> tuple[list[int], list[int]]:
    prompt, target = pair
    tokens = encode_prompt(model, tokenizer, prompt) if isinstance(prompt, str) else prompt
    if model.config.is_encoder_decoder:
        return tokens, tokenizer(text_target=target)["input_ids"]
    written = tokenizer(joining_space(prompt) + target, add_special_tokens=False)["input_ids"]
    end = end_token_id(tokenizer)
    return tokens, written if end is None else [*written, end]


def _fit(
    model: Any, prompt: list[int], target: list[int], limit: int
) -> tuple[list[int], list[int]]:
    """Cut both to the limit. The target keeps its end token, or the model would learn no end."""
    for_prompt = for_target = limit
    if not model.config.is_encoder_decoder and (positions := positions_of(model)):
        # They share the model's positions, and each may take what the other leaves of its half.
        for_target = min(limit, max(positions - min(len(prompt), limit), positions // 2))
        for_prompt = min(limit, positions - min(len(target), for_target))
    if len(target) > for_target:
        target = [*target[: for_target - 1], target[-1]]
    if len(prompt) > for_prompt:
        # A causal prompt ends with the cue to answer, so it loses its middle.
        tail = 0 if model.config.is_encoder_decoder else for_prompt // 2
        prompt = prompt[: for_prompt - tail] + prompt[len(prompt) - tail :]
    return prompt, target
