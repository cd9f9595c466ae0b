"""Running and fine-tuning the `seq2seq` and `causal` generators."""

from collections.abc import Sequence
from typing import Any

from transformers import AutoModelForSeq2SeqLM

from generation.generators.causal import CausalOptions, CausalTraining
from generation.generators.seq2seq import PairOptions, PromptOptions
from generation.modelling.decoding import decode
from generation.modelling.examples import Example, read_examples
from generation.modelling.loading import (
    load_causal_model,
    load_model,
    load_tokenizer,
    lowest_layers,
)
from generation.modelling.prompts import fill_prompt
from generation.training.finetuning import fine_tune
from generation.training.run import Trained, TrainingRun
from metaphorum.errors import InputError


class Seq2SeqWriter:
    def __init__(self, options: PromptOptions) -> None:
        self.options = options
        self.model = load_model(AutoModelForSeq2SeqLM, options.model)
        self.tokenizer = load_tokenizer(options.model)

    def generate(self, items: Sequence[Example]) -> list[list[str]]:
        prompts = [fill_prompt(self.options.prompt, item) for item in items]
        return decode(self.model, self.tokenizer, items, prompts, self.options)


class CausalWriter:
    def __init__(self, options: CausalOptions) -> None:
        self.options = options
        self.model = load_causal_model(options.model)
        self.tokenizer = load_tokenizer(options.model)
        if options.chat and not self.tokenizer.chat_template:
            raise InputError("The model has no chat template. Set chat to false.")

    def generate(self, items: Sequence[Example]) -> list[list[str]]:
        return decode(
            self.model,
            self.tokenizer,
            items,
            [self._prompt(item) for item in items],
            self.options,
            keep_prompt=self.options.keep_prompt and not self.options.chat,
            first_line=self.options.first_line,
        )

    def _prompt(self, item: Example) -> str | list[int]:
        text = fill_prompt(self.options.prompt, item)
        if not self.options.chat:
            return text
        turn = [{"role": "user", "content": text}]
        return list(
            self.tokenizer.apply_chat_template(turn, add_generation_prompt=True)["input_ids"]
        )


def train_seq2seq(options: PairOptions, run: TrainingRun) -> Trained:
    return _train(load_model(AutoModelForSeq2SeqLM, options.model), options, run)


def train_causal(options: CausalTraining, run: TrainingRun) -> Trained:
    layers = lowest_layers(options.model, options.kept_layers)
    return _train(load_causal_model(options.model, **layers), options, run)


def _train(model: Any, options: PairOptions, run: TrainingRun) -> Trained:
    pairs = [
        (fill_prompt(options.prompt, example), fill_prompt(options.target, example))
        for example in read_examples(options.data)
        if options.label in (None, example.label)
    ]
    if not pairs and options.label is not None:
        raise InputError(f"No training item has the label {options.label}.")
    fine_tune(model, load_tokenizer(options.model), pairs, options, run)
    return Trained(results={"examples": len(pairs)}, defaults={"prompt": options.prompt})
