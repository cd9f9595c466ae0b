"""Writing metaphors from target words."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModelForSeq2SeqLM

from generation.generators.base import Explanation
from generation.generators.nominal.language import Layout, token_texts
from generation.generators.nominal.network import HEAD_FILE, MetaphorModel
from generation.generators.nominal.options import TargetOptions
from generation.modelling.batching import map_batches
from generation.modelling.decoding import decode
from generation.modelling.devices import mixed_precision
from generation.modelling.examples import Example
from generation.modelling.loading import load_causal_model, load_model, load_tokenizer
from generation.modelling.options import ModelOptions
from metaphorum.errors import InputError


def _unwritable(tokenizer: Any) -> list[int] | None:
    """The unknown token would vanish in decoding, and leave a hole in the sentence."""
    unknown = tokenizer.unk_token_id
    return None if unknown in (None, tokenizer.eos_token_id) else [unknown]


class CausalWriter:
    def __init__(self, options: TargetOptions, language: Any = None) -> None:
        self.options = options
        self.language = load_causal_model(options.model) if language is None else language
        self.layout = Layout(load_tokenizer(options.model), options.max_new_tokens)

    def generate(self, items: Sequence[Example]) -> list[list[str]]:
        targets = [item.text.strip() for item in items]
        openings = [target if self.options.begin_with_target else "" for target in targets]
        prompts = [
            self.layout.prompt(target) + self.layout.tokens(opening)
            for target, opening in zip(targets, openings, strict=True)
        ]
        tokenizer = self.layout.tokenizer
        banned = _unwritable(tokenizer)
        found = decode(
            self.language, tokenizer, items, prompts, self.options, suppress_tokens=banned
        )
        return [
            [_join(opening, text) for text in texts]
            for opening, texts in zip(openings, found, strict=True)
        ]


def _join(opening: str, rest: str) -> str:
    edges = opening[-1:] + rest[:1]
    spaced = len(edges) == 2 and edges.isascii() and edges.isalnum()
    return f"{opening} {rest}" if spaced else opening + rest


class BartWriter:
    def __init__(self, options: TargetOptions) -> None:
        self.options = options
        self.model = load_model(AutoModelForSeq2SeqLM, options.model)
        self.tokenizer = load_tokenizer(options.model)

    def generate(self, items: Sequence[Example]) -> list[list[str]]:
        targets = [item.text.strip() for item in items]
        openings = [self.tokenizer(text_target=target)["input_ids"][:-1] for target in targets]
        return decode(
            self.model,
            self.tokenizer,
            items,
            targets,
            self.options,
            openings=openings if self.options.begin_with_target else None,
            suppress_tokens=_unwritable(self.tokenizer),
        )


class Identifier:
    """The method's identification head, put to work on its own."""

    def __init__(self, options: ModelOptions) -> None:
        if not (Path(options.model) / HEAD_FILE).is_file():
            raise InputError(
                "The model has no identification head. Train the nominal generator, and use "
                "its checkpoint."
            )
        self._settings = options
        self._model = MetaphorModel(options.model).eval()

    def _weigh(self, texts: Sequence[str]) -> tuple[torch.Tensor, ...]:
        with mixed_precision(self._model.language.device, self._settings.precision):
            return self._model.weigh(texts)

    def probabilities(self, texts: Sequence[str]) -> list[float]:
        """Equation 3 for each text."""
        size = self._settings.batch_size
        return map_batches(lambda batch: self._weigh(batch)[0].tolist(), texts, size)

    def explain(self, text: str) -> Explanation:
        """Table 8. Each weight is max(0, I_i), which Equation 5 then flattens."""
        probability, importance, _ = self._weigh([text])
        layout = self._model.layout
        return Explanation(
            tokens=token_texts(layout.tokenizer, text)[: layout.max_length - 1],
            weights=importance[0, :-1].clamp(min=0).tolist(),
            summary=f"P(metaphor) = {probability.item():.3f}",
        )


class MethodWriter(Identifier, CausalWriter):
    def __init__(self, options: TargetOptions) -> None:
        Identifier.__init__(self, options)
        CausalWriter.__init__(self, options, self._model.language)
