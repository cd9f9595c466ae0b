"""The keys and values of the running searches, and attention over them."""

import warnings
from collections.abc import Sequence
from itertools import accumulate
from math import log
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import embedding_bag, scaled_dot_product_attention

Slots = NDArray[np.int64]

# A search takes this many slots ahead, so that its keys lie side by side and are read faster.
_SPARE_SLOTS = 32
# A mask for all of a long prompt would grow with the square of its length.
_MASKED_ROWS = 256
# Scores are in base 2, whose powers take half the time.
_LOG2_E = 1 / log(2)

# PyTorch says once, at the first sparse tensor, that they are in beta. Users cannot act on that.
with warnings.catch_warnings(action="ignore"):
    torch.zeros(1, 1).to_sparse_csr()


class Cache:
    """Every token that was read has one slot, whichever search or beam read it."""

    def __init__(self, layers: int, heads: int, width: int) -> None:
        # For each layer, (keys and values, heads, slots, width). NumPy's arrays get huge pages.
        self.layers: list[NDArray[np.float32]] = [
            np.empty((2, heads, 0, width), np.float32) for _ in range(layers)
        ]
        # Those whose search has not ended, oldest first.
        self.contexts: WeakKeyDictionary[Context, None] = WeakKeyDictionary()
        self._free: Slots = np.arange(0)

    def take(self, count: int) -> Slots:
        if count > len(self._free):
            self._make_room(count)
        taken, self._free = self._free[:count], self._free[count:]
        return taken

    def put(self, layer: int, slots: Slots, new: Tensor) -> None:
        """`new` is (tokens, the heads of the keys and then of the values, width)."""
        store = self.layers[layer]
        store.reshape(-1, *store.shape[2:])[:, slots] = new.numpy().swapaxes(0, 1)

    def _make_room(self, count: int) -> None:
        """Takes back the slots of ended searches and dead beams, and grows if they are few."""
        _, heads, size, width = self.layers[0].shape
        used = np.zeros(size, dtype=bool)
        for context in self.contexts:
            used[context.slots] = used[context.spare] = True
        needed = int(used.sum()) + count
        if needed * 8 > size * 7:
            used = np.pad(used, (0, needed * 3 // 2 - size))
            for index, layer in enumerate(self.layers):
                self.layers[index] = np.empty((2, heads, len(used), width), np.float32)
                self.layers[index][:, :, :size] = layer
        self._free = np.flatnonzero(~used)


class Context:
    """The slots that each beam of one search sees. Reordering the beams moves no keys."""

    def __init__(self, cache: Cache, source: "Context | None" = None) -> None:
        self.cache, self.source = cache, source
        self.slots: Slots = np.empty((1, 0), dtype=np.int64)  # (beams, positions)
        self.spare: Slots = np.arange(0)
        self._prompt: list[int] = []
        cache.contexts[self] = None

    def share(self, prompt: list[int]) -> int:
        """Adopt the longest opening that another search has read too, and return its length.

        The last token is always left to read, since its logits are needed.
        """
        length = 0
        for other in self.cache.contexts:
            most = min(len(prompt) - 1, len(other._prompt))
            # In a large batch, most of the others already differ where the best so far does.
            if length < most and prompt[length] == other._prompt[length]:
                alike = next((at for at in range(most) if prompt[at] != other._prompt[at]), most)
                if alike > length:
                    self.slots, length = other.slots[:1, :alike], alike
        self._prompt = prompt
        return length

    def extend(self, count: int, parents: list[int] | None = None) -> Slots:
        """Slots for `count` tokens in a row, or for one after each beam that `parents` names."""
        if count > len(self.spare):
            self.spare = np.concatenate([self.spare, self.cache.take(count + _SPARE_SLOTS)])
        new, self.spare = self.spare[:count], self.spare[count:]
        # Until they first part, all beams are the one row.
        before = self.slots if parents is None else self.slots.take(parents, 0, mode="clip")
        self.slots = np.concatenate([before, new.reshape(len(before), -1)], 1)
        return new


class Step(NamedTuple):
    """What one search gives the network to read: its prompt, or a token for each beam."""

    context: Context
    tokens: list[int]
    parents: list[int] | None = None
    """For each beam, the one of the last step that it follows."""


class _Lookup:
    """Attention for many tokens at once, each over its own slots, without padding or copying.

    Each table is (tokens, the slots that a token sees). A token that sees none gets zeros.
    """

    def __init__(
        self, cache: Cache, tables: Sequence[Slots], heads: int, bias: Tensor | None = None
    ) -> None:
        self._layers = cache.layers
        _, key_heads, size, _ = cache.layers[0].shape
        # The matrix of scores has a row for each token and head, and a column for each key.
        shifts = np.arange(heads)[:, None] // (heads // key_heads) * size
        columns = np.concatenate([table[:, None] + shifts for table in tables], None)
        sizes = np.repeat([t.shape[1] for t in tables], [len(t) * heads for t in tables])
        bounds = np.concatenate([[0], sizes.cumsum()])
        self._starts, self._sizes = bounds[:-1][sizes > 0], sizes[sizes > 0]
        self._bounds, self._columns = torch.from_numpy(bounds), torch.from_numpy(columns)
        self._biases: NDArray[Any] | float = 0.0
        if bias is not None:
            distances = np.arange(sizes.max())[::-1].clip(max=bias.shape[1] - 1)
            behind = bias.numpy()[:, distances] * _LOG2_E
            own = [behind[None, :, -t.shape[1] :].repeat(len(t), 0) for t in tables]
            self._biases = np.concatenate(own, None)
        self._matrix = torch.sparse_csr_tensor(
            self._bounds,
            self._columns,
            torch.empty(len(columns)),
            (len(sizes), key_heads * size),
            check_invariants=False,
        )
        self._scores = self._matrix.values()

    def __call__(self, layer: int, queries: Tensor, scale: float) -> Tensor:
        """`queries` and the result are (tokens, heads, width)."""
        keys, values = self._layers[layer].reshape(2, -1, queries.shape[2])
        scores = self._scores.numpy()
        scores[:] = self._biases
        pair = queries.flatten(0, 1), torch.from_numpy(keys.T)
        torch.sparse.sampled_addmm(self._matrix, *pair, alpha=scale * _LOG2_E, out=self._matrix)
        # A softmax over each row, in place. PyTorch has no quick one for rows of unequal length.
        scores -= np.maximum.reduceat(scores, self._starts).repeat(self._sizes)
        self._scores.exp2_()
        scores /= np.add.reduceat(scores, self._starts).repeat(self._sizes)
        return embedding_bag(
            self._columns,
            torch.from_numpy(values),
            self._bounds,
            mode="sum",
            per_sample_weights=self._scores,
            include_last_offset=True,
        ).view_as(queries)


class Batch:
    """The tokens that a decoder reads in one step. `bias` is (heads, distances behind)."""

    def __init__(self, steps: Sequence[Step], heads: int, bias: Tensor | None) -> None:
        self._cache = steps[0].context.cache
        self.tokens: list[int] = []
        self.positions: list[int] = []
        self.last: list[int] = []
        """The rows whose logits are wanted."""
        self._prompts: list[tuple[slice, Slots]] = []
        slots, tables = [], []
        for context, tokens, parents in steps:
            # A decoder's keys depend on what its encoder read, so only causal models share theirs.
            if not context.slots.size and context.source is None:
                tokens = tokens[context.share(tokens) :]
            slots.append(context.extend(len(tokens), parents))
            beams, length = context.slots.shape
            self.tokens += tokens
            self.positions += [*range(length - len(tokens) // beams, length)] * beams
            end = len(self.tokens)
            self.last += range(end - beams, end)
            if len(tokens) == beams:
                tables.append(context.slots)
            else:
                # Dense products are faster for a prompt, so the lookup passes over its tokens.
                tables.append(np.empty((len(tokens), 0), dtype=np.int64))
                self._prompts.append((slice(end - len(tokens), end), context.slots[0]))
        self._slots = np.concatenate(slots)
        self._own = _Lookup(self._cache, tables, heads, bias)
        if sources := [(s.context.source, len(s.tokens)) for s in steps if s.context.source]:
            seen = [source.slots.repeat(count, 0) for source, count in sources]
            self.consult = _Lookup(sources[0][0].cache, seen, heads)

    def attend(self, layer: int, queries: Tensor, new: Tensor, scale: float) -> Tensor:
        self._cache.put(layer, self._slots, new)
        attended = self._own(layer, queries, scale)
        for rows, slots in self._prompts:
            seen = torch.from_numpy(self._cache.layers[layer].take(slots, 2))
            attended[rows] = _causally(queries[rows], seen, scale)
        return attended


class WholeTexts:
    """In place of a `Batch` for an encoder, whose tokens see all of their text, once.

    `bias` is (heads, distances), from the farthest key ahead to the farthest behind.
    """

    def __init__(self, texts: Sequence[list[int]], bias: Tensor | None) -> None:
        self.tokens = [token for text in texts for token in text]
        self.positions = [position for text in texts for position in range(len(text))]
        self._texts: list[tuple[slice, Tensor | None]] = []
        for text, end in zip(texts, accumulate(map(len, texts)), strict=True):
            mask = None
            if bias is not None:
                farthest, positions = bias.shape[1] // 2, torch.arange(len(text))
                distances = (positions[:, None] - positions).clamp(-farthest, farthest)
                mask = bias[None, :, distances + farthest]
            self._texts.append((slice(end - len(text), end), mask))

    def attend(self, layer: int, queries: Tensor, new: Tensor, scale: float) -> Tensor:
        seen = new.unflatten(1, (2, -1)).permute(1, 2, 0, 3)
        return torch.cat(
            [_densely(queries[rows], seen[:, :, rows], mask, scale) for rows, mask in self._texts]
        )


def _causally(queries: Tensor, seen: Tensor, scale: float) -> Tensor:
    """Attention for the last tokens of a text, each of which sees those up to itself."""
    start = seen.shape[2] - len(queries)
    if not start:
        return _densely(queries, seen, None, scale, causal=True)
    attended = []
    for part in queries.split(_MASKED_ROWS):
        end = start + len(part)
        mask = torch.full((len(part), end), -torch.inf).triu_(start + 1)
        attended.append(_densely(part, seen[:, :, :end], mask, scale))
        start = end
    return torch.cat(attended)


def _densely(
    queries: Tensor, seen: Tensor, mask: Tensor | None, scale: float, *, causal: bool = False
) -> Tensor:
    """Attention within one text. `seen` is (keys and values, heads, tokens, width)."""
    asked = queries.transpose(0, 1)[None]
    return scaled_dot_product_attention(
        asked, seen[:1], seen[1:], mask, is_causal=causal, scale=scale, enable_gqa=True
    )[0].transpose(0, 1)
