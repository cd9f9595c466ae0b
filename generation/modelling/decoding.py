"""Batched decoding for encoder-decoder and causal models."""

import re
from collections.abc import Sequence
from typing import Any

import torch
from transformers import GenerationConfig, LogitsProcessorList

from generation.modelling.batching import derive_seed, map_batches
from generation.modelling.devices import mixed_precision
from generation.modelling.examples import Example
from generation.modelling.loading import end_token_id, start_token_id
from generation.modelling.options import DecodingOptions
from metaphorum.errors import InputError
from metaphorum.text import is_copy

_WIDE = "\u2014\u2018\u2019\u201c\u201d\u2026\u3000-\u303f\u3400-\u9fff\uff00-\uffef"
_HAN = re.compile("[\u3400-\u9fff]")
_SPACE_BY_WIDE = re.compile(f"(?<=[{_WIDE}]) +| +(?=[{_WIDE}])")
_SPARE_BEAMS = 4


def encode_prompt(model: Any, tokenizer: Any, prompt: str) -> list[int]:
    """A prompt's tokens. A causal model's are left open, for the model to continue."""
    if model.config.is_encoder_decoder:
        return list(tokenizer(prompt)["input_ids"])
    start = start_token_id(tokenizer)
    tokens = list(tokenizer(prompt, add_special_tokens=False)["input_ids"])
    if start is None or tokens[:1] == [start]:
        return tokens or [tokenizer.eos_token_id]
    return [start, *tokens]


def pad(
    rows: Sequence[Sequence[int]], value: int, device: torch.device, *, left: bool = False
) -> tuple[torch.Tensor, torch.Tensor]:
    """Token ids and their attention mask, both (rows, longest)."""
    tensors = [torch.tensor(row, dtype=torch.long) for row in rows]
    side = "left" if left else "right"
    ids = torch.nn.utils.rnn.pad_sequence(tensors, True, value, side)
    mask = torch.nn.utils.rnn.pad_sequence([torch.ones_like(row) for row in tensors], True, 0, side)
    return ids.to(device), mask.to(device)


def tokens_to_text(tokenizer: Any, tokens: Sequence[int]) -> str:
    """Without special tokens, or the spaces that BERT tokenizers put between Chinese characters."""
    text: str = tokenizer.decode(tokens, skip_special_tokens=True).strip()
    return _SPACE_BY_WIDE.sub("", text) if _HAN.search(text) else text


def decode(
    model: Any,
    tokenizer: Any,
    items: Sequence[Example],
    prompts: Sequence[str | list[int]],
    options: DecodingOptions,
    *,
    openings: Sequence[Sequence[int]] | None = None,
    keep_prompt: bool = False,
    first_line: bool = False,
    **settings: Any,
) -> list[list[str]]:
    """Each item's outputs, best first. A causal model's follow the prompt, unless `keep_prompt`.

    A prompt is a text or ready token ids. `openings` are tokens that each item's outputs must begin
    with, and `settings` go to `GenerationConfig`. Each batch is seeded from the seed and its items'
    keys, so the same call always gives the same texts.
    """
    tokens = [
        encode_prompt(model, tokenizer, prompt) if isinstance(prompt, str) else prompt
        for prompt in prompts
    ]
    given: Sequence[Sequence[int]] = [()] * len(tokens)
    if openings and not model.config.is_encoder_decoder:
        # A causal model simply reads its opening; a decoder has to be made to write it.
        given, openings = openings, None
        tokens = [[*prompt, *opening] for prompt, opening in zip(tokens, given, strict=True)]
    _check_lengths(model, items, tokens, options)

    def text_of(at: int, written: list[int]) -> str:
        kept = tokens[at] if keep_prompt else given[at]
        text = tokens_to_text(tokenizer, [*kept, *written])
        end = text.find("\n", len(tokens_to_text(tokenizer, kept))) if first_line else -1
        return text if end < 0 else text[:end].rstrip()

    def search(positions: Sequence[int], changes: dict[str, Any]) -> list[list[str]]:
        config = _config(model, tokenizer, options, settings | changes)

        def run(batch: list[int]) -> list[list[str]]:
            torch.manual_seed(derive_seed(options.seed, changes, [items[at].key for at in batch]))
            forced = [_ForceOpenings([openings[at] for at in batch])] if openings else []
            with torch.no_grad(), mixed_precision(model.device, options.precision):
                rows = _continue(model, [tokens[at] for at in batch], config, forced)
            return [[text_of(at, row) for row in own] for at, own in zip(batch, rows, strict=True)]

        return map_batches(run, positions, options.batch_size, lambda at: len(tokens[at]))

    first = search(range(len(items)), {})
    if not options.refuse_copy:
        return first

    def changed(at: int, texts: list[str]) -> list[str]:
        return [text for text in texts if text and not is_copy(items[at].text, text)]

    kept = [changed(at, texts) for at, texts in enumerate(first)]
    for changes in _wider_searches(options):
        short = [at for at, texts in enumerate(kept) if len(texts) < options.outputs]
        for at, texts in zip(short, search(short, changes), strict=True):
            kept[at] += [text for text in dict.fromkeys(changed(at, texts)) if text not in kept[at]]
    return [texts[: options.outputs] or copies for texts, copies in zip(kept, first, strict=True)]


def _wider_searches(options: DecodingOptions) -> list[dict[str, Any]]:
    """More candidates first; then, as a last resort, no three tokens in a row from the input."""
    width = max(options.outputs, options.num_beams) + _SPARE_BEAMS
    wider = {"num_return_sequences": width, "num_beams": 1 if options.sample else width}
    return [wider, wider | {"encoder_no_repeat_ngram_size": 3}]


def _check_lengths(
    model: Any, items: Sequence[Example], tokens: list[list[int]], options: DecodingOptions
) -> None:
    limit = getattr(model.config, "max_position_embeddings", None) or 4096
    for item, prompt in zip(items, tokens, strict=True):
        lengths = (len(prompt), options.max_new_tokens)
        if (max(lengths) if model.config.is_encoder_decoder else sum(lengths)) > limit:
            raise InputError(
                f"Item {item.key} has a prompt of {len(prompt)} tokens and max_new_tokens is "
                f"{options.max_new_tokens}, but the model holds {limit}. Shorten one of them."
            )


def _config(model: Any, tokenizer: Any, options: DecodingOptions, changes: dict[str, Any]) -> Any:
    own = model.generation_config
    end = end_token_id(tokenizer)
    settings = {
        "max_new_tokens": options.max_new_tokens,
        "num_beams": options.num_beams,
        "num_return_sequences": options.outputs,
        "do_sample": options.sample,
        "repetition_penalty": options.repetition_penalty,
        "no_repeat_ngram_size": options.no_repeat_ngram_size,
        # A model's own settings, such as a summariser's minimum length, must not apply unrecorded.
        "min_length": 0,
        "early_stopping": False,
        "length_penalty": options.length_penalty if options.num_beams > 1 else 1.0,
        "pad_token_id": tokenizer.pad_token_id,
        "eos_token_id": own.eos_token_id if isinstance(own.eos_token_id, list) else end,
        "use_cache": True,
    }
    if options.sample:
        settings |= options.model_dump(include={"temperature", "top_k", "top_p"})
    return GenerationConfig(**settings | changes)


def _continue(
    model: Any, prompts: list[list[int]], config: Any, processors: Sequence[Any]
) -> list[list[list[int]]]:
    causal = not model.config.is_encoder_decoder
    ids, mask = pad(prompts, config.pad_token_id, model.device, left=causal)
    sequences = model.generate(
        input_ids=ids,
        attention_mask=mask,
        generation_config=config,
        logits_processor=LogitsProcessorList(processors),
    )
    written = sequences[:, ids.shape[1] if causal else 1 :]
    rows: list[list[list[int]]] = written.unflatten(0, (len(prompts), -1)).tolist()
    return rows  # (prompts, outputs, new tokens)


class _ForceOpenings:
    def __init__(self, openings: Sequence[Sequence[int]]) -> None:
        self._openings = openings
        self._step = 0

    def __call__(self, input_ids: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
        # (items, beams, tokens)
        by_item = scores.clone().view(len(self._openings), -1, scores.shape[1])
        for beams, opening in zip(by_item, self._openings, strict=True):
            if self._step < len(opening):
                beams.fill_(-torch.inf)
                beams[:, opening[self._step]] = 0
        self._step += 1
        return by_item.flatten(0, 1)
