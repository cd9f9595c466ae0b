"""Fine-tuning an encoder-decoder or causal model to write a target after a prompt."""

from collections.abc import Sequence
from difflib import SequenceMatcher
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
    model: Any,
    tokenizer: Any,
    pairs: Sequence[Pair],
    options: LoopOptions,
    run: TrainingRun,
    change_weight: float = 1,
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
        lambda step: pair_loss(model, tokenizer, batches[step], limit, change_weight),
    )
    train(model, [phase], options, run)
    model.save_pretrained(run.output)
    tokenizer.save_pretrained(run.output)
    return results


def pair_loss(
    model: Any, tokenizer: Any, pairs: Sequence[Pair], max_length: int, change_weight: float = 1
) -> torch.Tensor:
    """Mean cross-entropy of the targets' tokens. Prompts and padding carry no loss.

    For an encoder-decoder model, a token that is not copied from the prompt counts `change_weight`
    times. Where pairs differ in one word, the plain mean teaches little but copying.
    """
    rows = [_fit(model, *_encode(model, tokenizer, pair), max_length) for pair in pairs]
    if model.config.is_encoder_decoder:
        inputs, targets = [prompt for prompt, _ in rows], [target for _, target in rows]
    else:
        inputs = [prompt + target for prompt, target in rows]
        targets = [[IGNORED] * len(prompt) + target for prompt, target in rows]
    ids, mask = pad(inputs, tokenizer.pad_token_id, model.device)
    labels, _ = pad(targets, IGNORED, model.device)
    refuse_overlong(model, max(ids.shape[1], labels.shape[1]))
    output = model(input_ids=ids, attention_mask=mask, labels=labels, use_cache=False)
    loss: torch.Tensor = output.loss
    if change_weight == 1:
        return loss
    changed = torch.zeros_like(labels, dtype=torch.bool)  # (pairs, tokens)
    for row, (prompt, target) in enumerate(rows):
        changed[row, changed_places(prompt, target)] = True
    of_changes = torch.nn.functional.cross_entropy(
        output.logits[changed].float(), labels[changed], reduction="sum"
    )
    count, extra = (labels != IGNORED).sum(), change_weight - 1
    return (loss * count + extra * of_changes) / (count + extra * changed.sum())


def changed_places(prompt: list[int], target: list[int]) -> list[int]:
    """The places in the target of the tokens that no alignment with the prompt accounts for."""
    # From the end, because a prompt's instruction comes first and may share words with its text.
    blocks = SequenceMatcher(None, prompt[::-1], target[::-1], autojunk=False).get_matching_blocks()
    copied = {len(target) - 1 - start - at for _, start, size in blocks for at in range(size)}
    return [place for place in range(len(target)) if place not in copied]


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
