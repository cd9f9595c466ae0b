"""Batches of similar length, which waste little work on padding."""

import hashlib
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Generic, TypeVar

import numpy as np

from metaphorum.errors import InputError
from metaphorum.wording import gettext

T = TypeVar("T")
R = TypeVar("R")

_BATCHES_PER_POOL = 50
_TOKENS_PER_BATCH = 4096
# On a processor, starting another batch costs about as much as this many tokens.
_PADDING_PER_BATCH = 32


def derive_seed(*parts: object) -> int:
    """A seed that depends only on `parts`, so that resumed work draws the same numbers."""
    return int.from_bytes(hashlib.sha256(repr(parts).encode()).digest()[:7])


def sorted_batches(lengths: Sequence[int], batch_size: int) -> Iterator[list[int]]:
    """Batches of positions, longest first, so that running out of memory happens at once."""
    order = sorted(range(len(lengths)), key=lambda position: -lengths[position])
    for start in range(0, len(order), batch_size):
        yield order[start : start + batch_size]


def map_batches(
    function: Callable[[list[T]], Sequence[R]],
    inputs: Sequence[T],
    batch_size: int,
    length: Callable[[Any], int] = len,
) -> list[R]:
    """Apply `function` to length-sorted batches, and return its results in the inputs' order."""
    results: dict[int, R] = {}
    for positions in sorted_batches([length(value) for value in inputs], batch_size):
        batch = function([inputs[position] for position in positions])
        results.update(zip(positions, batch, strict=True))
    return [results[position] for position in range(len(inputs))]


def map_by_length(
    function: Callable[[list[T]], Sequence[R]],
    texts: Sequence[T],
    lengths: Sequence[int],
    batch_size: int,
) -> list[R]:
    """Apply `function` to batches of like length, and return its results in the texts' order.

    A batch ends early where memory or padding would grow: one output that repeats itself for
    hundreds of tokens must not stretch the short ones beside it.
    """
    results: dict[int, R] = {}
    waiting = sorted(range(len(texts)), key=lengths.__getitem__)
    while waiting:
        batch = [waiting.pop()]
        width, padding = lengths[batch[0]], 0
        while waiting and len(batch) < min(batch_size, _TOKENS_PER_BATCH // max(width, 1)):
            padding += width - lengths[waiting[-1]]
            if padding > _PADDING_PER_BATCH:
                break
            batch.append(waiting.pop())
        results.update(zip(batch, function([texts[at] for at in batch]), strict=True))
    return [results[at] for at in range(len(texts))]


class Batches(Generic[T]):
    """Endless shuffled training batches: `batches[step]` is the same in every run.

    Each epoch is a seeded permutation, cut into pools that are sorted by length. Only one pool is
    in memory at a time, so `examples` can be an `ExampleFile` of any size.
    """

    def __init__(
        self, examples: Sequence[T], batch_size: int, *, seed: int, length: Callable[[T], int]
    ) -> None:
        if not len(examples):
            raise InputError(gettext("There is nothing to train on. Choose data with usable rows."))
        self.per_epoch = math.ceil(len(examples) / batch_size)
        self._examples = examples
        self._batch_size = batch_size
        self._seed = seed
        self._length = length
        self._order = np.arange(0)
        self._pool: list[list[T]] = []
        self._loaded = (-1, -1)

    def __getitem__(self, step: int) -> list[T]:
        epoch, batch = divmod(step, self.per_epoch)
        pool, place = divmod(batch, _BATCHES_PER_POOL)
        if (epoch, pool) != self._loaded:
            self._load(epoch, pool)
        return self._pool[place]

    def _load(self, epoch: int, pool: int) -> None:
        if epoch != self._loaded[0]:
            self._order = self._shuffle(len(self._examples), epoch)
        size = self._batch_size * _BATCHES_PER_POOL
        rows = [self._examples[int(row)] for row in self._order[pool * size : (pool + 1) * size]]
        batches = list(sorted_batches([self._length(row) for row in rows], self._batch_size))
        self._pool = [
            [rows[position] for position in batches[place]]
            for place in self._shuffle(len(batches), epoch, pool)
        ]
        self._loaded = (epoch, pool)

    def _shuffle(self, count: int, *salt: int) -> np.ndarray[Any, Any]:
        return np.random.default_rng(derive_seed(self._seed, *salt)).permutation(count)
