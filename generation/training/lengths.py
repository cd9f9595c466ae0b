"""How many tokens of each text training keeps, and saying how many texts that cuts."""

from collections.abc import Iterable
from itertools import islice
from typing import Any

from generation.modelling.loading import positions_of
from generation.modelling.options import LoopOptions
from generation.training.run import CUT_RESULT, TrainingRun

_DEFAULT_TOKENS = 2048
_TEXTS_AT_ONCE = 1000


def token_limit(model: Any, options: LoopOptions, *, reserved: int = 0) -> int:
    """`max_length`, or by default what the model holds beside `reserved` tokens of a prompt."""
    if options.max_length:
        return options.max_length
    positions = positions_of(model)
    if positions is None:
        return _DEFAULT_TOKENS
    return min(_DEFAULT_TOKENS, max(positions - reserved, positions // 2))


def count_longer(tokenizer: Any, texts: Iterable[str], tokens: int) -> int:
    """How many texts have more tokens than this, special tokens aside."""
    # A token holds at least a byte, so most of a large corpus need not be tokenised.
    long = (text for text in texts if len(text.encode()) >= tokens)
    count = 0
    while batch := list(islice(long, _TEXTS_AT_ONCE)):
        rows = tokenizer(batch, add_special_tokens=False, verbose=False)["input_ids"]
        count += sum(len(row) > tokens for row in rows)
    return count


def report_cut(run: TrainingRun, count: int, limit: int) -> dict[str, int]:
    """Log the count before training begins, and return it as part of the checkpoint's results."""
    if not count:
        return {}
    run.log(
        f"Warning: training examples that are too long, and are cut: {count}. "
        f"At most {limit} tokens of a text are kept; max_length sets that."
    )
    return {CUT_RESULT: count}
