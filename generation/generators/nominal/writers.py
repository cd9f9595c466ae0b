"""Writing metaphors from target words."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from transformers import AutoModelForSeq2SeqLM

from generation.generators.nominal.identifier import Identifier
from generation.generators.nominal.language import Layout
from generation.generators.nominal.options import TargetOptions
from generation.modelling.decoding import decode, tokens_to_text
from generation.modelling.examples import Example, made_from
from generation.modelling.loading import load_causal_model, load_model, load_tokenizer


class _TargetWriter(ABC):
    def __init__(self, options: TargetOptions, model: Any) -> None:
        self.options = options
        self.model = model
        self.tokenizer = load_tokenizer(options.model)

    @abstractmethod
    def _prompt(self, target: str) -> str | list[int]: ...

    @abstractmethod
    def _opening(self, target: str) -> list[int]: ...

    def generate(self, items: Sequence[Example]) -> list[list[str]]:
        targets = [item.text.strip() for item in items]
        openings = list(map(self._opening, targets)) if self.options.begin_with_target else None
        # The unknown token would vanish in decoding, and leave a hole in the sentence.
        unknown = self.tokenizer.unk_token_id
        found = decode(
            self.model,
            self.tokenizer,
            items,
            list(map(self._prompt, targets)),
            self.options,
            openings=openings,
            suppress_tokens=None if unknown in (None, self.tokenizer.eos_token_id) else [unknown],
        )
        if openings is None:
            return found
        # A tokenizer may drop a rare character or fold case, so the word is put back as given.
        written = (tokens_to_text(self.tokenizer, row, trim=self.options.trim) for row in openings)
        return [
            [made_from(target + text.removeprefix(opening), text) for text in texts]
            for target, opening, texts in zip(targets, written, found, strict=True)
        ]


class LanguageWriter(_TargetWriter):
    """For a left-to-right model: GPT-2, the LSTM or the method's."""

    def __init__(self, options: TargetOptions, model: Any = None) -> None:
        super().__init__(options, load_causal_model(options.model) if model is None else model)
        self.layout = Layout(self.tokenizer, options.max_new_tokens)

    def _prompt(self, target: str) -> list[int]:
        return self.layout.prompt(target)

    def _opening(self, target: str) -> list[int]:
        return self.layout.tokens(target)


class BartWriter(_TargetWriter):
    def __init__(self, options: TargetOptions) -> None:
        super().__init__(options, load_model(AutoModelForSeq2SeqLM, options.model))

    def _prompt(self, target: str) -> str:
        return target

    def _opening(self, target: str) -> list[int]:
        return list(self.tokenizer(text_target=target)["input_ids"][:-1])


class MethodWriter(Identifier, LanguageWriter):
    def __init__(self, options: TargetOptions) -> None:
        Identifier.__init__(self, options)
        LanguageWriter.__init__(self, options, self.network.language)
