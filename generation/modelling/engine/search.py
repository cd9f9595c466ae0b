"""Greedy decoding, sampling and beam search for one item, and running many of them in step."""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from typing import Any

import torch
from torch import Tensor
from transformers import LogitsProcessorList
from transformers.modeling_outputs import BaseModelOutput

from generation.modelling.engine.context import Context, Step
from generation.modelling.engine.networks import Network

Search = Generator[Step, Tensor, list[list[int]]]
"""Yields what the network must read, is sent its logits, and returns the tokens that it wrote."""

# Transformers' score for a beam that must not be chosen while there is any other.
_EXCLUDED = -1e9
_BLOCK = 128
# Prompts are read together until they have this many tokens. More would only need more memory.
_TOKENS_AT_ONCE = 1024


@dataclass(frozen=True)
class Task:
    prompt: list[int]
    room: int
    """How many tokens may be written."""
    seeds: Sequence[int]
    """One for each output that is sampled by itself; a beam search uses the first."""
    processors: Callable[[], list[Any]]
    is_done: Callable[[list[int]], bool] | None = None
    """Ends a single beam early, given what it has written."""


@dataclass(frozen=True)
class _Rules:
    start: list[int]
    """The prompt of a causal model, or the token that a decoder starts from."""
    adjust: Any
    ends: frozenset[int]
    config: Any
    random: torch.Generator


@torch.inference_mode()
def write(
    model: Any, network: Network, tasks: Sequence[Task], config: Any, batch_size: int
) -> list[list[list[int]]]:
    """The tokens of each task's outputs, best first. `config` is a `GenerationConfig`."""
    config, opening = _completed(model, config)
    apart = config.num_return_sequences if config.num_beams == 1 else 1

    def searches() -> Iterator[Search]:
        cache, encode = network.new_cache(), partial(network.read_sources, network.new_cache())
        read = map(encode, _in_groups([task.prompt for task in tasks], batch_size))
        for task, source in zip(tasks, chain.from_iterable(read), strict=True):
            start = opening if model.config.is_encoder_decoder else task.prompt
            for seed in task.seeds[:apart]:
                rules = _rules(model, config, task, start, seed)
                if config.num_beams > 1:
                    yield _beam_search(rules, Context(cache, source))
                else:
                    yield _single_beam(rules, Context(cache, source), task.is_done)

    found = iter(_in_step(network, searches(), batch_size * apart))
    return [[row for rows in islice(found, apart) for row in rows] for _ in tasks]


def _in_groups(prompts: Sequence[list[int]], most: int) -> Iterator[list[list[int]]]:
    group: list[list[int]] = []
    for prompt in prompts:
        group.append(prompt)
        if len(group) == most or sum(map(len, group)) >= _TOKENS_AT_ONCE:
            yield group
            group = []
    if group:
        yield group


def _in_step(network: Network, searches: Iterable[Search], most: int) -> list[list[list[int]]]:
    waiting = enumerate(searches)
    running: dict[int, tuple[Search, Step]] = {}
    found: dict[int, list[list[int]]] = {}
    while True:
        tokens = 0
        for number, search in islice(waiting, most - len(running)):
            running[number] = search, next(search)
            tokens += len(running[number][1].tokens)
            if tokens >= _TOKENS_AT_ONCE:
                break
        if not running:
            return [found[number] for number in range(len(found))]
        logits = network([step for _, step in running.values()])
        for (number, (search, _)), own in zip(list(running.items()), logits, strict=True):
            try:
                running[number] = search, search.send(own)
            except StopIteration as ended:
                found[number] = ended.value
                del running[number]


def _completed(model: Any, config: Any) -> tuple[Any, list[int]]:
    """The settings with the model's own, as `generate` joins them, and a decoder's first token."""

    def keep(_model: Any, input_ids: Tensor, generation_config: Any, **_: Any) -> Any:
        return generation_config, input_ids[0].tolist()

    inputs: dict[str, Any] = {"input_ids": torch.zeros(1, 1, dtype=torch.long)}
    if model.config.is_encoder_decoder:
        # Without states, `generate` would run the encoder.
        inputs["encoder_outputs"] = BaseModelOutput(torch.empty(1, 1, 1))
    found: tuple[Any, list[int]] = model.generate(
        **inputs, generation_config=config, custom_generate=keep
    )
    return found


def _rules(model: Any, config: Any, task: Task, start: list[int], seed: int) -> _Rules:
    """Transformers itself turns the settings into changes of the logits."""
    config = copy(config)
    config.max_new_tokens, config.max_length = task.room, len(start) + task.room
    adjust = model._get_logits_processor(
        config,
        input_ids_seq_length=len(start),
        encoder_input_ids=torch.tensor([task.prompt]),
        logits_processor=LogitsProcessorList(task.processors()),
        device="cpu",
    )
    ends = config.eos_token_id if isinstance(config.eos_token_id, list) else [config.eos_token_id]
    random = torch.Generator().manual_seed(seed)
    return _Rules(start, adjust, frozenset(ends) - {None}, config, random)


def _single_beam(
    rules: _Rules, context: Context, is_done: Callable[[list[int]], bool] | None
) -> Search:
    tokens, written = torch.tensor([rules.start]), []
    step = Step(context, rules.start)
    while True:
        scores = rules.adjust(tokens, (yield step))
        if rules.config.do_sample:
            chosen = torch.multinomial(scores.softmax(-1), 1, generator=rules.random)
        else:
            # NumPy's is many times as fast as PyTorch's.
            chosen = torch.from_numpy(scores.numpy().argmax(-1, keepdims=True))
        written.append(int(chosen))
        full = len(written) == rules.config.max_new_tokens
        if full or written[-1] in rules.ends or (is_done and is_done(written)):
            return [written]
        tokens, step = torch.cat([tokens, chosen], 1), Step(context, written[-1:])


def _beam_search(rules: _Rules, context: Context) -> Search:
    """As Transformers searches.

    A text's score is its log-probability over length ** length_penalty. A text may end only from
    among the best `beams` candidates. The search stops once `beams` texts have ended and the best
    open one, scored at its present length, is no better than the worst of them. With
    `early_stopping`, it does not wait for that.
    """
    config, beams, start = rules.config, rules.config.num_beams, len(rules.start)
    tokens = torch.tensor([rules.start] * beams)
    # Enough that `beams` of them stay open, even if every beam proposes every end token.
    candidates = beams * max(2, 1 + len(rules.ends))
    sums = torch.tensor([0.0] + [_EXCLUDED] * (beams - 1))
    ended: list[tuple[float, list[int]]] = []
    step = Step(context, rules.start)
    for length in range(1, config.max_new_tokens + 1):
        scores = rules.adjust(tokens, (yield step).log_softmax(-1).expand(beams, -1).contiguous())
        totals = scores.add_(sums[:, None]).flatten()
        if config.do_sample:
            drawn = torch.multinomial(totals.softmax(-1), candidates, generator=rules.random)
            best, order = totals[drawn].sort(descending=True)
            places = drawn[order]
        else:
            best, places = _highest(totals, candidates)
        parents, chosen = places // scores.shape[1], places % scores.shape[1]
        ranked = (best / length**config.length_penalty).tolist()
        going = []
        for rank, token in enumerate(chosen.tolist()):
            if token not in rules.ends and length < config.max_new_tokens:
                going.append(rank)
            elif rank < beams:
                ended.append((ranked[rank], [*tokens[parents[rank], start:].tolist(), token]))
        ended = sorted(ended, key=lambda each: -each[0])[:beams]
        if not going:
            break
        if len(ended) == beams and (config.early_stopping or ranked[going[0]] <= ended[-1][0]):
            break
        sums, parents, chosen = (each[going[:beams]] for each in (best, parents, chosen))
        tokens = torch.cat([tokens[parents], chosen[:, None]], 1)
        step = Step(context, chosen.tolist(), parents.tolist())
    return [written for _, written in ended[: config.num_return_sequences]]


def _highest(values: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """As `topk`, but faster: they all lie in the `count` blocks with the highest maxima."""
    whole = len(values) // _BLOCK * _BLOCK
    maxima = values[:whole].view(-1, _BLOCK).amax(1)
    blocks = maxima.topk(min(count, len(maxima))).indices
    inside = (blocks[:, None] * _BLOCK + torch.arange(_BLOCK)).flatten()
    places = torch.cat([inside, torch.arange(whole, len(values))])
    best, order = values[places].topk(count)
    return best, places[order]
