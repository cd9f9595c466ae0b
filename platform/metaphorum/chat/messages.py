"""What a chat model is sent, and what comes back. No Django."""

from dataclasses import dataclass
from enum import StrEnum
from math import ceil

TOKEN_CAP = 5_000_000
"""What one job may use, unless it is told otherwise."""
# A chat template's own tokens, and the system prompt that some templates add.
_TOKENS_AROUND_A_TURN, _TOKENS_AROUND_A_REQUEST = 8, 64


@dataclass(frozen=True)
class Request:
    turns: list[dict[str, str]]
    max_new_tokens: int
    temperature: float = 0
    top_p: float = 1
    seed: int | None = None
    reasoning_effort: str | None = None
    sample: int = 0
    draw: str = ""
    """With `sample`, tells random draws for the same turns apart. Neither is sent."""

    @property
    def _bytes(self) -> int:
        return sum(len(turn["content"].encode(errors="replace")) for turn in self.turns)

    @property
    def likely_input_tokens(self) -> int:
        """The model's tokenizer is not known. Four bytes a token is usual for English."""
        return ceil(self._bytes / 4) + _TOKENS_AROUND_A_TURN * len(self.turns)

    @property
    def most_tokens(self) -> int:
        """In and out. No tokenizer makes more than one token of a byte."""
        around = _TOKENS_AROUND_A_TURN * len(self.turns) + _TOKENS_AROUND_A_REQUEST
        return self._bytes + around + self.max_new_tokens


class Ending(StrEnum):
    WHOLE = "whole"
    CUT = "cut"
    REFUSED = "refused"
    REJECTED = "rejected"
    """The model wrote nothing, and the text says why. A later job asks again."""


@dataclass(frozen=True, slots=True)
class Reply:
    text: str
    ending: Ending = Ending.WHOLE
    input_tokens: int = 0
    output_tokens: int = 0
    served_by: str = ""
