"""Running and fine-tuning the `seq2seq` and `causal` generators."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from jinja2 import TemplateError
from transformers import AutoModelForSeq2SeqLM

from generation.generators.causal import CausalOptions, CausalTraining
from generation.generators.seq2seq import PairOptions, PromptOptions
from generation.modelling.decoding import decode, encode_conversation
from generation.modelling.examples import Example, made_from, read_examples
from generation.modelling.loading import (
    load_causal_model,
    load_model,
    load_tokenizer,
    lowest_layers,
)
from generation.modelling.prompts import fill_prompt
from generation.training.finetuning import Pair, fine_tune, joining_space
from generation.training.provenance import read_manifest
from generation.training.run import Trained, TrainingRun
from metaphorum.errors import InputError
from metaphorum.wording import gettext


class Seq2SeqWriter:
    def __init__(self, options: PromptOptions) -> None:
        self.options = options
        self.model = load_model(AutoModelForSeq2SeqLM, options.model)
        self.tokenizer = load_tokenizer(options.model)

    def generate(self, items: Sequence[Example]) -> list[list[str]]:
        prompts = [fill_prompt(self.options.prompt, item) for item in items]
        return decode(self.model, self.tokenizer, items, prompts, self.options, drop_reasoning=True)


class CausalWriter:
    def __init__(self, options: CausalOptions) -> None:
        self.options = options
        self.tokenizer = load_tokenizer(options.model)
        self._prompts = _CausalPrompts(options, self.tokenizer)
        self.model = load_causal_model(options.model)

    def generate(self, items: Sequence[Example]) -> list[list[str]]:
        prompts = list(map(self._prompts.of, items))
        keep_prompt = self.options.keep_prompt and not self._prompts.chat
        found = decode(
            self.model,
            self.tokenizer,
            items,
            prompts,
            self.options,
            keep_prompt=keep_prompt,
            first_line=self.options.first_line,
            drop_reasoning=True,
        )
        if keep_prompt or self._prompts.trained is None:
            return found
        # Training put this space before each target, so it is no part of the output.
        return [
            [made_from(text.removeprefix(joining_space(prompt)), text) for text in texts]
            for prompt, texts in zip(prompts, found, strict=True)
        ]


class _CausalPrompts:
    """What a causal model reads, the same in training as in generation."""

    def __init__(self, options: CausalOptions | CausalTraining, tokenizer: Any) -> None:
        self._options, self._tokenizer = options, tokenizer
        self.trained = read_manifest(options.model)
        self.chat = options.uses_chat(bool(tokenizer.chat_template), self.trained)
        if self.chat and not tokenizer.chat_template:
            raise InputError(
                gettext(
                    "The model has no chat template. Leave out chat, system_prompt and history, or "
                    "use a chat model."
                )
            )

    def of(self, item: Example) -> str | list[int]:
        if not self.chat:
            return fill_prompt(self._options.prompt, item)
        try:
            return encode_conversation(self._tokenizer, self._options.conversation(item))
        except (TemplateError, ValueError) as error:
            raise InputError(
                gettext(
                    "The model's chat template refuses the turns of item {key}: {error}",
                    key=item.key,
                    error=error,
                )
            ) from error


def train_seq2seq(options: PairOptions, run: TrainingRun) -> Trained:
    pairs = _pairs(options, partial(fill_prompt, options.prompt))
    model = load_model(AutoModelForSeq2SeqLM, options.model)
    cut = fine_tune(model, load_tokenizer(options.model), pairs, options, run)
    return Trained(results={"examples": len(pairs), **cut}, defaults={"prompt": options.prompt})


def train_causal(options: CausalTraining, run: TrainingRun) -> Trained:
    tokenizer = load_tokenizer(options.model)
    prompts = _CausalPrompts(options, tokenizer)
    pairs = _pairs(options, prompts.of)
    model = load_causal_model(options.model, **lowest_layers(options.model, options.kept_layers))
    cut = fine_tune(model, tokenizer, pairs, options, run)
    defaults: dict[str, Any] = {"prompt": options.prompt}
    if prompts.chat:
        defaults |= options.model_dump(include={"system_prompt", "history"}) | {"chat": True}
    return Trained(results={"examples": len(pairs), **cut}, defaults=defaults)


def _pairs(options: PairOptions, prompt_of: Callable[[Example], str | list[int]]) -> list[Pair]:
    pairs = [
        (prompt_of(example), fill_prompt(options.target, example))
        for example in read_examples(options.data)
        if options.label in (None, example.label)
    ]
    if not pairs and options.label is not None:
        raise InputError(gettext("No training item has the label {label}.", label=options.label))
    return pairs
