"""The keys and values of one search, and attention over them."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

_SPARE_COLUMNS = 32


class Context:
    """Every token that was read is one column, whichever beam wrote it.

    Beams share the columns of their common past, and a mask says which columns each beam sees.
    Reordering the beams then moves rows of the mask, and no keys.
    """

    def __init__(self, layers: int, heads: int, width: int, source: Sequence[Tensor] = ()) -> None:
        # What the encoder read: for each layer, (keys and values, 1, heads, tokens, width).
        self.source = [tuple(layer) for layer in source]
        self._store = torch.empty(layers, 2, 1, heads, 0, width)
        self._positions = torch.empty(0, dtype=torch.long)
        self._length = 0
        self._sees: Tensor | None = None  # (beams, columns)

    def extend(self, count: int, parents: Tensor | None, bias: Tensor | None) -> list[int]:
        """Make room for `count` tokens, and return their positions.

        They are the prompt, the one next token, or a token for each beam, which follows the row
        of the last step that `parents` gives. `bias` is (heads, distances), for attention.
        """
        self._is_prompt = parents is None and count > 1
        if parents is None:
            positions = list(range(self._length, self._length + count))
        else:
            positions = [self._length] * count
            if self._sees is None:
                self._sees = torch.ones(count, len(self._positions), dtype=torch.bool)
            self._sees = self._sees[parents]
        self._length = positions[-1] + 1
        if len(self._positions) + count > self._store.shape[4]:
            self._grow(count)
        self._positions = torch.cat([self._positions, torch.tensor(positions)])
        used = self._store[..., : len(self._positions), :]
        self._keys, self._values = used[:, 0].unbind(), used[:, 1].unbind()
        self._newest = used[:, :, 0, :, -count:].unbind()
        self._mask: Tensor | None = None
        if bias is not None:
            # Only a decoder that starts from one token has a bias, so one row serves every beam.
            distances = (positions[0] - self._positions).clamp(max=bias.shape[1] - 1)
            self._mask = bias[None, :, None, distances]
        if self._sees is not None:
            self._sees = torch.cat([self._sees, torch.eye(count, dtype=torch.bool)], 1)
            seen = 0.0 if self._mask is None else self._mask
            self._mask = torch.where(self._sees, seen, -torch.inf)
        return positions

    def attend(self, layer: int, queries: Tensor, new: Tensor, scale: float) -> Tensor:
        """`queries` and the result are (1, heads, tokens, width). `new` has keys and values."""
        self._newest[layer].copy_(new)
        keys, values, shape = self._keys[layer], self._values[layer], queries.shape
        if shape[2] == 1 and self._mask is None:
            # Heads that share their keys become rows of one product, which reads the keys once.
            queries = queries.view(1, keys.shape[1], -1, shape[3])
        return scaled_dot_product_attention(
            queries,
            keys,
            values,
            self._mask,
            is_causal=self._is_prompt,
            scale=scale,
            enable_gqa=queries.shape[1] != keys.shape[1],
        ).reshape(shape)

    def _grow(self, count: int) -> None:
        """Also drops the columns of beams that have died out."""
        kept = self._store[..., : len(self._positions), :]
        if self._sees is not None:
            alive = self._sees.any(0).nonzero()[:, 0]
            kept = kept.index_select(4, alive)
            self._sees, self._positions = self._sees[:, alive], self._positions[alive]
        *outer, columns, width = kept.shape
        self._store = torch.empty(*outer, (columns + count) * 3 // 2 + _SPARE_COLUMNS, width)
        self._store[..., :columns, :] = kept


class WholeText:
    """In place of a `Context` for an encoder, whose tokens all see each other, once."""

    source: Sequence[tuple[Tensor, ...]] = ()

    def extend(self, count: int, parents: Tensor | None, bias: Tensor | None) -> list[int]:
        """`bias` is (heads, distances), from the farthest key ahead to the farthest behind."""
        self._mask = None
        if bias is not None:
            farthest, positions = bias.shape[1] // 2, torch.arange(count)
            distances = (positions[:, None] - positions).clamp(-farthest, farthest)
            self._mask = bias[None, :, distances + farthest]
        return list(range(count))

    def attend(self, layer: int, queries: Tensor, new: Tensor, scale: float) -> Tensor:
        return scaled_dot_product_attention(queries, new[:1], new[1:], self._mask, scale=scale)
