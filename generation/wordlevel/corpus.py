"""Sentences with a value for each word, from JSON Lines, marked spans or VUA as it is published."""

import gzip
import json
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, FiniteFloat, StringConstraints, ValidationError, model_validator

from generation.wordlevel.spans import tagged_words
from generation.wordlevel.vua import read_vua
from metaphorum.errors import InputError, describe_faults
from metaphorum.tables.marks import parse_spans
from metaphorum.wording import gettext

Task = Literal["metaphor", "novelty"]


class TaggedSentence(BaseModel):
    """A null marks a word without a value, which is neither trained nor tested on."""

    tokens: list[str]
    metaphor: list[Literal[0, 1] | None] | None = None
    novelty: list[FiniteFloat | None] | None = None
    split: Annotated[str, StringConstraints(to_lower=True, strip_whitespace=True)] = "train"

    @model_validator(mode="before")
    @classmethod
    def _from_spans(cls, row: Any) -> Any:
        """An item of a dataset that a round's spans gave."""
        if not isinstance(row, dict) or not {"text", "spans"} <= row.keys():
            return row
        written = row["spans"] if isinstance(row["spans"], str) else json.dumps(row["spans"])
        if (spans := parse_spans(written)) is None:
            return row
        tokens, values = tagged_words(str(row["text"]), spans)
        return {"tokens": tokens, "metaphor": values, "split": row.get("split", "train")}

    def targets(self, task: Task) -> list[float]:
        return [float("nan" if value is None else value) for value in getattr(self, task)]


def read_tagged(path: Path, task: Task) -> Iterator[TaggedSentence]:
    """The sentences in which some word has a value for the task."""
    for file in _files_in(path) if path.is_dir() else [path]:
        sentences = (
            map(TaggedSentence.model_validate, read_vua(file, novelty=task == "novelty"))
            if file.name.lower().endswith((".xml", ".xml.gz"))
            else _read_lines(file, task)
        )
        for sentence in sentences:
            if any(value is not None for value in getattr(sentence, task)):
                yield sentence


def _files_in(folder: Path) -> list[Path]:
    files = sorted(folder.rglob("VUAMC.xml*"))[:1] or sorted(folder.rglob("[!.]*.jsonl*"))
    if not files:
        raise InputError(
            gettext(
                "The folder {folder} holds neither VUAMC.xml nor JSON Lines.", folder=folder.name
            )
        )
    return files


def _read_lines(path: Path, task: Task) -> Iterator[TaggedSentence]:
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig") as lines:
            for number, line in enumerate(lines, 1):
                if line.strip():
                    yield _parse(line, task, f"Line {number} of {path.name}")
    except (OSError, EOFError, UnicodeDecodeError, zlib.error) as error:
        raise InputError(
            gettext("Cannot read {path} as UTF-8 JSON Lines: {error}.", path=path.name, error=error)
        ) from error


def _parse(line: str, task: Task, place: str) -> TaggedSentence:
    remedy = gettext(
        'Each line is a JSON object with "tokens", and "{task}" with a value for each token.',
        task=task,
    )
    try:
        sentence = TaggedSentence.model_validate_json(line)
    except ValidationError as error:
        raise InputError(f"{place}: {describe_faults(error)}. {remedy}") from error
    values = getattr(sentence, task)
    if values is None or len(values) != len(sentence.tokens):
        tokens, given = len(sentence.tokens), len(values or ())
        raise InputError(
            gettext(
                "{place} has {tokens} tokens and {given} values. {remedy}",
                place=place,
                tokens=tokens,
                given=given,
                remedy=remedy,
            )
        )
    if sentence.split not in ("train", "dev", "test"):
        raise InputError(
            gettext(
                "{place} has the split {split}. Use train, dev or test.",
                place=place,
                split=repr(sentence.split),
            )
        )
    return sentence
