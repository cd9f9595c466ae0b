"""Batched decoding for encoder-decoder and causal models."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any

import torch
from tokenizers.models import WordPiece
from transformers import GenerationConfig, LogitsProcessorList, StoppingCriteriaList

from generation.modelling.batching import derive_seed, map_batches
from generation.modelling.devices import mixed_precision
from generation.modelling.engine.networks import network_of
from generation.modelling.engine.search import Task, write
from generation.modelling.examples import CutText, Example
from generation.modelling.loading import end_token_id, positions_of, start_token_id
from generation.modelling.options import DecodingOptions
from generation.modelling.reasoning import TAGS, is_still_reasoning, without_reasoning
from metaphorum.errors import InputError
from metaphorum.text import is_copy
from metaphorum.wording import gettext

_WIDE = "\u2014\u2018\u2019\u201c\u201d\u2026\u3000-\u303f\u3400-\u9fff\uff00-\uffef"
_HAN = re.compile("[\u3400-\u9fff]")
_SPACE_BY_WIDE = re.compile(f"(?<=[{_WIDE}]) +| +(?=[{_WIDE}])")
_LINE = re.compile(r"\s*\S.*(?=\n)")
_SPARE_BEAMS = 4
# For a model with no fixed number of positions, whose memory grows with the square of its input.
_LONGEST_PROMPT = 4096
# What a model's own settings may say. The rest, such as a summariser's minimum length, would
# change what the options mean, and not be recorded.
_TOKEN_SETTINGS = (
    "bos_token_id",
    "eos_token_id",
    "pad_token_id",
    "decoder_start_token_id",
    "forced_bos_token_id",
    "forced_eos_token_id",
    "bad_words_ids",
    "suppress_tokens",
    "begin_suppress_tokens",
    "renormalize_logits",
)

_engines: ContextVar[set[str]] = ContextVar("engines")


@contextmanager
def engines_used() -> Iterator[set[str]]:
    """Collects the engines that `decode` uses meanwhile. A generator may run several models."""
    used: set[str] = set()
    token = _engines.set(used)
    try:
        yield used
    finally:
        _engines.reset(token)


def encode_prompt(model: Any, tokenizer: Any, prompt: str) -> list[int]:
    """A prompt's tokens. A causal model's are left open, for the model to continue."""
    if model.config.is_encoder_decoder:
        return list(tokenizer(prompt)["input_ids"])
    start = start_token_id(tokenizer)
    tokens = list(tokenizer(prompt, add_special_tokens=False)["input_ids"])
    if start is None or tokens[:1] == [start]:
        return tokens or [tokenizer.eos_token_id]
    return [start, *tokens]


def encode_conversation(tokenizer: Any, turns: Sequence[dict[str, str]]) -> list[int]:
    """The turns in the model's chat template, left open for its answer.

    A text that quotes a special token, such as <|im_end|>, must not end its turn. So each quote
    goes through the template with a NUL after its first character, which no stored text has,
    and is then tokenised as plain text.
    """
    added = tokenizer.added_tokens_decoder.values()
    names = {*tokenizer.all_special_tokens, *(token.content for token in added if token.special)}
    special = re.compile(f"({'|'.join(map(re.escape, sorted(names, key=len, reverse=True)))})")
    quoted = [
        turn | {"content": special.sub(lambda at: f"{at[0][0]}\0{at[0][1:]}", turn["content"])}
        for turn in turns
    ]
    text = tokenizer.apply_chat_template(quoted, add_generation_prompt=True, tokenize=False)
    parts = special.split(text) if "\0" in text else [text]
    return [
        token
        for part in parts
        for token in tokenizer.encode(
            part.replace("\0", ""), add_special_tokens=False, split_special_tokens="\0" in part
        )
    ]


def pad(
    rows: Sequence[Sequence[int]], value: int, device: torch.device, *, left: bool = False
) -> tuple[torch.Tensor, torch.Tensor]:
    """Token ids and their attention mask, both (rows, longest)."""
    tensors = [torch.tensor(row, dtype=torch.long) for row in rows]
    side = "left" if left else "right"
    ids = torch.nn.utils.rnn.pad_sequence(tensors, True, value, side)
    mask = torch.nn.utils.rnn.pad_sequence([torch.ones_like(row) for row in tensors], True, 0, side)
    return ids.to(device), mask.to(device)


def tokens_to_text(tokenizer: Any, tokens: Sequence[int], *, trim: bool = False) -> str:
    """The text as it was written, without special tokens.

    WordPiece has no token for a space: decoding puts one between all words, and so between
    Chinese characters, where the model wrote none.
    """
    cleaning = None if trim else False
    # Where the tags of reasoning are special tokens, only they tell it from the answer.
    tags = {*tokenizer.convert_tokens_to_ids(list(TAGS))} - {tokenizer.unk_token_id}
    if has_tags := not tags.isdisjoint(tokens):
        added = tokenizer.added_tokens_decoder.items()
        special = {*tokenizer.all_special_ids, *(at for at, token in added if token.special)} - tags
        tokens = [token for token in tokens if token not in special]
    text: str = tokenizer.decode(
        tokens, skip_special_tokens=not has_tags, clean_up_tokenization_spaces=cleaning
    )
    vocabulary = getattr(getattr(tokenizer, "backend_tokenizer", None), "model", None)
    if (trim or isinstance(vocabulary, WordPiece)) and _HAN.search(text):
        text = _SPACE_BY_WIDE.sub("", text)
    return text.strip() if trim else text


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
    drop_reasoning: bool = False,
    **settings: Any,
) -> list[list[str]]:
    """Each item's outputs, best first. A causal model's follow the prompt, unless `keep_prompt`.

    A prompt is a text or ready token ids. `openings` are tokens that each item's outputs must begin
    with, and `settings` go to `GenerationConfig`. Samples are seeded from the seed and the item's
    key; where Transformers decodes, from the keys of its whole batch. An output that stopped at
    `max_new_tokens`, or at the model's last position, is a `CutText`.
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
    rooms = [_room(model, *each, options) for each in zip(items, tokens, strict=True)]
    ends = _end_tokens(model, tokenizer)
    # BART is made to write its end token in the last place, whether or not it has finished.
    forced_ends = int(model.generation_config.forced_eos_token_id is not None)
    reasons = drop_reasoning and not keep_prompt

    def read(at: int, written: list[int]) -> tuple[str, bool]:
        """The output so far, and whether `first_line` has ended it."""
        kept = tokens[at] if keep_prompt else given[at]
        text = reply = tokens_to_text(tokenizer, [*kept, *written], trim=options.trim)
        if reasons:
            text = without_reasoning(reply)
        if not first_line:
            return text, False
        if reasons and is_still_reasoning(tokens_to_text(tokenizer, tokens[at][-8:]), reply):
            return text, False
        if line := _LINE.match(text, len(tokens_to_text(tokenizer, kept, trim=options.trim))):
            return (text[: line.end()].rstrip() if options.trim else text[: line.end()]), True
        return text, False

    def text_of(at: int, written: list[int]) -> str:
        length = next((n for n, token in enumerate(written) if token in ends), len(written))
        text, whole_line = read(at, written[:length])
        return CutText(text) if length >= rooms[at] - forced_ends and not whole_line else text

    def has_line(at: int, written: list[int]) -> bool:
        return read(at, written)[1]

    def config_of(room: int, changes: dict[str, Any]) -> Any:
        limit = {"max_new_tokens": room, "eos_token_id": ends or None}
        return _config(tokenizer, options, limit | settings | changes)

    def forced(batch: list[int]) -> list[Any]:
        return [_ForceOpenings([openings[at] for at in batch])] if openings else []

    def by_own_engine(positions: Sequence[int], changes: dict[str, Any]) -> list[Any]:
        config = config_of(options.max_new_tokens, changes)

        def task(at: int) -> Task:
            seed = derive_seed(options.seed, changes, [items[at].key])
            seeds = [seed, *(derive_seed(seed, n) for n in range(1, config.num_return_sequences))]
            is_done = partial(has_line, at) if first_line else None
            return Task(tokens[at], rooms[at], seeds, partial(forced, [at]), is_done)

        assert network is not None
        return write(model, network, list(map(task, positions)), config, options.batch_size)

    def by_transformers(positions: Sequence[int], changes: dict[str, Any]) -> list[Any]:
        def run(batch: list[int]) -> list[list[list[int]]]:
            config = config_of(rooms[batch[0]], changes)
            torch.manual_seed(derive_seed(options.seed, changes, [items[at].key for at in batch]))
            # Beams are ranked as whole texts, so only a single one may stop early.
            stops = [_LineEnd(has_line, batch)] if first_line and config.num_beams == 1 else []
            with torch.no_grad(), mixed_precision(model.device, options.precision):
                return _continue(model, [tokens[at] for at in batch], config, forced(batch), stops)

        by_room = defaultdict(list)
        for at in positions:
            by_room[rooms[at]].append(at)
        found: dict[int, Any] = {}
        for alike in by_room.values():
            outputs = map_batches(run, alike, options.batch_size, lambda at: len(tokens[at]))
            found.update(zip(alike, outputs, strict=True))
        return [found[at] for at in positions]

    def search(positions: Sequence[int], changes: dict[str, Any]) -> list[list[str]]:
        with _only_token_settings(model):
            rows = (by_own_engine if network else by_transformers)(positions, changes)
        return [[text_of(at, row) for row in own] for at, own in zip(positions, rows, strict=True)]

    network = network_of(model) if options.engine == "auto" else None
    _engines.get(set()).add("metaphorum" if network else "transformers")
    first = search(range(len(items)), {})
    if not options.refuse_copy:
        return first

    def changed(at: int, texts: list[str]) -> list[str]:
        return [text for text in texts if text.strip() and not is_copy(items[at].text, text)]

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


def longest_prompt(model: Any) -> int:
    """In tokens. A causal model needs one place more, to write in."""
    return (positions_of(model) or _LONGEST_PROMPT) - (not model.config.is_encoder_decoder)


def _room(model: Any, item: Example, prompt: list[int], options: DecodingOptions) -> int:
    """How many tokens may be written. A prompt is never cut to make room."""
    positions = positions_of(model)
    causal = not model.config.is_encoder_decoder
    if len(prompt) > longest_prompt(model):
        holds = positions or _LONGEST_PROMPT
        raise InputError(
            gettext(
                "Item {key} has a prompt of {count} tokens, but the model holds {holds}. Shorten "
                "it, or use a model with a longer context.",
                key=item.key,
                count=len(prompt),
                holds=holds,
            )
        )
    if positions is None:
        return options.max_new_tokens
    left = positions - len(prompt) if causal else positions
    if left >= options.max_new_tokens:
        return options.max_new_tokens
    # A batch has one limit. Rounding down, by less than an eighth, lets prompts of similar length
    # share a batch, while an output still depends on its own prompt alone.
    step = 1 << max(left.bit_length() - 4, 0)
    return left - left % step


def _end_tokens(model: Any, tokenizer: Any) -> list[int]:
    """A chat model may end its turn with another token than the one that ends a document."""
    # With a BERT tokenizer, the model's own setting is a leftover from another vocabulary.
    own = model.generation_config.eos_token_id if tokenizer.eos_token else None
    ends = [*(own if isinstance(own, list) else [own]), end_token_id(tokenizer)]
    return [token for token in dict.fromkeys(ends) if token is not None]


@contextmanager
def _only_token_settings(model: Any) -> Iterator[None]:
    """`generate` fills every setting that is None from the model's, so none can be switched off."""
    own = model.generation_config
    model.generation_config = GenerationConfig(
        **{name: getattr(own, name) for name in _TOKEN_SETTINGS}
    )
    try:
        yield
    finally:
        model.generation_config = own


def _config(tokenizer: Any, options: DecodingOptions, changes: dict[str, Any]) -> Any:
    settings = {
        "num_beams": options.num_beams,
        "num_return_sequences": options.outputs,
        "do_sample": options.sample,
        "repetition_penalty": options.repetition_penalty,
        "no_repeat_ngram_size": options.no_repeat_ngram_size,
        "early_stopping": options.early_stopping and options.num_beams > 1,
        "length_penalty": options.length_penalty if options.num_beams > 1 else 1.0,
        "pad_token_id": tokenizer.pad_token_id,
        "use_cache": True,
    }
    if options.sample:
        settings |= options.model_dump(include={"temperature", "top_k", "top_p"})
    return GenerationConfig(**settings | changes)


def _continue(
    model: Any,
    prompts: list[list[int]],
    config: Any,
    processors: Sequence[Any],
    stops: Sequence[Any],
) -> list[list[list[int]]]:
    causal = not model.config.is_encoder_decoder
    ids, mask = pad(prompts, config.pad_token_id, model.device, left=causal)
    if causal:
        # The repetition settings count padding as written, and it is often the end token.
        ids = ids.where(mask.bool(), ids.new_tensor([prompt[:1] for prompt in prompts]))
    sequences = model.generate(
        input_ids=ids,
        attention_mask=mask,
        generation_config=config,
        logits_processor=LogitsProcessorList(processors),
        stopping_criteria=StoppingCriteriaList(stops),
    )
    written = sequences[:, ids.shape[1] if causal else 1 :]
    rows: list[list[list[int]]] = written.unflatten(0, (len(prompts), -1)).tolist()
    return rows  # (prompts, outputs, new tokens)


class _LineEnd:
    """Stops each row that has written a whole line."""

    def __init__(self, has_line: Callable[[int, list[int]], bool], batch: list[int]) -> None:
        self._has_line, self._batch = has_line, batch
        self._written = 0

    def __call__(self, input_ids: torch.Tensor, scores: Any, **_: Any) -> torch.Tensor:
        self._written += 1
        by_item = input_ids[:, -self._written :].unflatten(0, (len(self._batch), -1)).tolist()
        own = zip(self._batch, by_item, strict=True)
        done = [self._has_line(at, row) for at, rows in own for row in rows]
        return torch.tensor(done, device=input_ids.device)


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
