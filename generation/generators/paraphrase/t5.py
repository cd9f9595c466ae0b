"""Sections 4.3 and 4.4: T5 with a control code. Free and controlled differ only in the prompt."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from transformers import AutoModelForSeq2SeqLM

from generation.generators.paraphrase.likelihood import log_probabilities
from generation.generators.paraphrase.mapping_menu import metanet_menu, pairs_menu, write_menu
from generation.generators.paraphrase.options import (
    ControlledTrainOptions,
    FreeOptions,
    FreeTrainOptions,
)
from generation.generators.paraphrase.prompts import paraphrase_prompt
from generation.modelling.decoding import decode
from generation.modelling.examples import Example, read_examples
from generation.modelling.loading import load_config, load_model, load_tokenizer
from generation.pairs.records import HeldOut
from generation.training.finetuning import fine_tune
from generation.training.freezing import freeze_lowest
from generation.training.lengths import token_limit
from generation.training.run import Trained, TrainingRun
from metaphorum.errors import InputError
from metaphorum.text import detokenise
from metaphorum.wording import gettext

_MOST_VALIDATED = 100
# T5's name for it, and BART's. A model refuses a setting that is not its own.
_DROPOUT_SETTINGS = ("dropout_rate", "dropout")


class Paraphraser:
    def __init__(self, options: FreeOptions) -> None:
        self._options = options
        self._model = load_model(AutoModelForSeq2SeqLM, options.model)
        self._tokenizer = load_tokenizer(options.model)

    def generate(self, items: Sequence[Example]) -> list[list[str]]:
        prompts = [paraphrase_prompt(self._options.prompt, item) for item in items]
        return decode(self._model, self._tokenizer, items, prompts, self._options)


def train_free(options: FreeTrainOptions, run: TrainingRun) -> Trained:
    return _train(read_examples(options.data), options, run)


def train_controlled(options: ControlledTrainOptions, run: TrainingRun) -> Trained:
    examples = read_examples(options.data)
    menu = metanet_menu(Path(options.metanet)) if options.metanet else pairs_menu(examples)
    write_menu(run.output, menu)
    return _train(examples, options, run)


def _train(examples: Sequence[Example], options: FreeTrainOptions, run: TrainingRun) -> Trained:
    held_out = HeldOut(options.exclude)
    training: list[tuple[str, str]] = []
    validation: list[tuple[str, str]] = []
    for example in examples:
        if not example.reference:
            raise InputError(
                gettext(
                    "“{text}” has no reference. Train on pairs, with the literal sentence as the "
                    "text and the metaphor as the reference.",
                    text=example.text[:60],
                )
            )
        split = example.fields.get("split")
        if split != "test" and example.text not in held_out and example.reference not in held_out:
            pair = paraphrase_prompt(options.prompt, example), detokenise(example.reference)
            (validation if split == "valid" else training).append(pair)
    results: dict[str, Any] = {
        "training_pairs": len(training),
        "test_pairs_left_out": len(examples) - len(training) - len(validation),
    }
    config = load_config(options.model)
    dropout = {name: options.dropout for name in _DROPOUT_SETTINGS if hasattr(config, name)}
    model = load_model(AutoModelForSeq2SeqLM, options.model, **dropout)
    model.get_input_embeddings().requires_grad_(not options.freeze_embeddings)
    freeze_lowest(model, options.frozen_layers)
    tokenizer = load_tokenizer(options.model)
    results |= fine_tune(model, tokenizer, training, options, run, options.change_weight)
    if validation:
        sample = validation[:: -(-len(validation) // _MOST_VALIDATED)]
        scores = log_probabilities(
            model,
            tokenizer,
            sample,
            options.batch_size,
            options.precision,
            token_limit(model, options),
        )
        results["validation_loss"] = round(-sum(scores) / len(scores), 4)
    return Trained(results=results, defaults={"prompt": options.prompt})
