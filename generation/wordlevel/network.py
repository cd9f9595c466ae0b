"""An encoder that gives each word of a sentence one number.

In the manner of DeepMet (Su et al. 2020), a word is read against its whole sentence and against
its own clause by two branches that share their weights, and the branches are averaged. Unlike
DeepMet, the encoder runs once for a sentence, not once for each word, and gets no word classes.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import torch
from torch import Tensor, nn

_CLAUSE_ENDS = frozenset(",;:.!?—，；：。！？")
_HEAD_WIDTH = 256


@dataclass(frozen=True)
class EncodedWords:
    """A sentence's word pieces, with the word (-1 for none) that each belongs to."""

    pieces: list[int]
    word_of_piece: list[int]
    clause_of_word: list[int]


def encode_words(tokenizer: Any, words: Sequence[str], max_length: int) -> list[EncodedWords]:
    """One part for a sentence, or several in order if it is too long: no word is dropped."""
    if not words:
        return []
    encoded = tokenizer(
        list(words), is_split_into_words=True, truncation=True, max_length=max_length
    )
    if len(encoded["input_ids"]) >= max_length and len(words) > 1:
        halves = words[: len(words) // 2], words[len(words) // 2 :]
        return [part for half in halves for part in encode_words(tokenizer, half, max_length)]
    owners = [-1 if word is None else word for word in encoded.word_ids()]
    clauses = list(accumulate((word in _CLAUSE_ENDS for word in words[:-1]), initial=0))
    return [EncodedWords(encoded["input_ids"], owners, clauses)]


def padded(rows: Sequence[Sequence[float]], fill: float, device: torch.device) -> Tensor:
    width = max(map(len, rows))
    return torch.tensor([[*row, *[fill] * (width - len(row))] for row in rows], device=device)


def _mean_where(members: Tensor, vectors: Tensor) -> Tensor:
    weights = members.float()
    return (weights / weights.sum(-1, keepdim=True).clamp(min=1)) @ vectors


class WordNetwork(nn.Module):
    def __init__(self, encoder: Any) -> None:
        super().__init__()
        self.encoder = encoder
        width = encoder.config.hidden_size
        self.head = nn.Sequential(
            nn.Linear(3 * width, _HEAD_WIDTH), nn.GELU(), nn.Linear(_HEAD_WIDTH, 1)
        ).to(encoder.device)

    def forward(self, batch: Sequence[EncodedWords]) -> Tensor:
        """One value for each word: [sentence, word], padded with values that mean nothing."""
        device = self.encoder.device
        pieces = padded([s.pieces for s in batch], self.encoder.config.pad_token_id or 0, device)
        attended = padded([[1] * len(s.pieces) for s in batch], 0, device)
        owners = padded([s.word_of_piece for s in batch], -1, device)  # [sentence, piece]
        clauses = padded([s.clause_of_word for s in batch], -1, device)  # [sentence, word]
        states = self.encoder(input_ids=pieces, attention_mask=attended).last_hidden_state

        positions = torch.arange(clauses.shape[1], device=device)
        words = _mean_where(owners[:, None, :] == positions[None, :, None], states)
        clause = _mean_where(clauses[:, None, :] == clauses[:, :, None], words)
        sentence = _mean_where(clauses[:, None, :] >= 0, words).expand_as(words)
        branches = [self.head(torch.cat([words, c, words * c], -1)) for c in (sentence, clause)]
        return torch.stack(branches).float().mean(0).squeeze(-1)
