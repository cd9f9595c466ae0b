"""A trained word-level model: saving, loading and predicting."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any, Literal, Self

import torch
import transformers
from pydantic import BaseModel, ValidationError
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file

from generation.modelling.batching import map_by_length
from generation.modelling.devices import mixed_precision
from generation.modelling.loading import load_model, load_tokenizer
from generation.modelling.options import Precision
from generation.wordlevel.corpus import Task
from generation.wordlevel.network import EncodedWords, WordNetwork, encode_words
from metaphorum.errors import InputError
from metaphorum.wording import gettext

_SETTINGS_FILE = "word_model.json"
_HEAD_FILE = "head.safetensors"


class WordSettings(BaseModel):
    version: Literal[1] = 1
    task: Task
    max_length: int
    threshold: float = 0.5
    languages: list[str] = ["en"]
    """Those of the sentences that it was trained on."""


@dataclass
class WordModel:
    network: WordNetwork
    tokenizer: Any
    settings: WordSettings

    @property
    def threshold(self) -> float:
        """The probability from which a word counts as metaphoric."""
        return self.settings.threshold

    @classmethod
    def start(cls, encoder: str | Path, settings: WordSettings) -> Self:
        """A pretrained encoder under a new head."""
        network = WordNetwork(load_model(transformers.AutoModel, encoder)).eval()
        return cls(network, load_tokenizer(encoder, add_prefix_space=True), settings)

    @classmethod
    def load(cls, folder: str | Path) -> Self:
        try:
            settings = WordSettings.model_validate_json(Path(folder, _SETTINGS_FILE).read_bytes())
            head = load_file(Path(folder, _HEAD_FILE))
        except (OSError, ValidationError, SafetensorError) as error:
            raise InputError(
                gettext(
                    "{folder} is not a word-level model. Give a checkpoint that was trained as "
                    "metaphor-words or word-novelty.",
                    folder=folder,
                )
            ) from error
        model = cls.start(folder, settings)
        model.network.head.load_state_dict(head)
        return model

    def save(self, folder: Path) -> None:
        self.network.encoder.save_pretrained(folder)
        self.tokenizer.save_pretrained(folder)
        save_file(self.network.head.state_dict(), folder / _HEAD_FILE)
        (folder / _SETTINGS_FILE).write_text(self.settings.model_dump_json(), encoding="utf-8")

    def encode(self, words: Sequence[str]) -> list[EncodedWords]:
        return encode_words(self.tokenizer, words, self.settings.max_length)

    def predict(
        self,
        sentences: Sequence[Sequence[str]],
        batch_size: int = 32,
        precision: Precision = "auto",
    ) -> list[list[float]]:
        """For each word, its probability of being metaphoric, or else its novelty."""
        parts = [part for words in sentences for part in self.encode(words)]
        with torch.no_grad(), mixed_precision(self.network.encoder.device, precision):
            rows = map_by_length(self._predict, parts, [len(p.pieces) for p in parts], batch_size)
        values = chain.from_iterable(rows)
        return [list(islice(values, len(words))) for words in sentences]

    def _predict(self, batch: list[EncodedWords]) -> list[list[float]]:
        values = self.network(batch)
        if self.settings.task == "metaphor":
            values = values.sigmoid()
        rows = zip(values.tolist(), batch, strict=True)
        return [row[: len(part.clause_of_word)] for row, part in rows]
