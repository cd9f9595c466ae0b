"""Sentences with a value for each word, as JSON Lines."""

import gzip
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, FiniteFloat, StringConstraints, ValidationError

from metaphorum.errors import InputError, describe_faults

Task = Literal["metaphor", "novelty"]


class TaggedSentence(BaseModel):
    """A null marks a word without a value, which is neither trained nor tested on."""

    tokens: list[str]
    metaphor: list[Literal[0, 1] | None] | None = None
    novelty: list[FiniteFloat | None] | None = None
    split: Annotated[str, StringConstraints(to_lower=True, strip_whitespace=True)] = "train"

    def targets(self, task: Task) -> list[float]:
        return [float("nan" if value is None else value) for value in getattr(self, task)]


def read_tagged(path: Path, task: Task) -> Iterator[TaggedSentence]:
    """The sentences in which some word has a value for the task."""
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig") as lines:
            for number, line in enumerate(lines, 1):
                if line.strip():
                    sentence = _parse(line, task, f"Line {number} of {path.name}")
                    if any(value is not None for value in getattr(sentence, task)):
                        yield sentence
    except (OSError, EOFError, UnicodeDecodeError, zlib.error) as error:
        raise InputError(f"Cannot read {path.name} as UTF-8 JSON Lines: {error}.") from error


def _parse(line: str, task: Task, place: str) -> TaggedSentence:
    remedy = f'Each line is a JSON object with "tokens", and "{task}" with a value for each token.'
    try:
        sentence = TaggedSentence.model_validate_json(line)
    except ValidationError as error:
        raise InputError(f"{place}: {describe_faults(error)}. {remedy}") from error
    values = getattr(sentence, task)
    if values is None or len(values) != len(sentence.tokens):
        count = f"{len(sentence.tokens)} tokens and {len(values or ())} values"
        raise InputError(f"{place} has {count}. {remedy}")
    if sentence.split not in ("train", "dev", "test"):
        raise InputError(f"{place} has the split {sentence.split!r}. Use train, dev or test.")
    return sentence
