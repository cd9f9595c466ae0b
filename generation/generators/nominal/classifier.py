"""The sentence classifier behind the Meta metric (Appendix C)."""

import random
from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import torch
from transformers import AutoModelForSequenceClassification

from generation.generators.base import Explanation
from generation.generators.nominal.language import token_texts
from generation.generators.nominal.options import ClassifierOptions, ClassifierTraining
from generation.generators.nominal.sentences import (
    Sentence,
    describe_labels,
    label_sentences,
    read_labelled,
)
from generation.languages import languages_among
from generation.modelling.batching import Batches, map_batches
from generation.modelling.devices import mixed_precision
from generation.modelling.examples import read_examples
from generation.modelling.loading import load_model, load_tokenizer, lowest_layers, refuse_overlong
from generation.training.freezing import freeze_lowest
from generation.training.lengths import count_longer, report_cut, token_limit
from generation.training.loop import Phase, train
from generation.training.run import Trained, TrainingRun
from metaphorum.errors import InputError
from metaphorum.text import comparable
from metaphorum.wording import gettext

_LABELS = {0: "literal", 1: "metaphor"}
_LONGEST_EXPLAINED = 200


def _logits(model: Any, tokenizer: Any, texts: Sequence[str], max_length: int) -> torch.Tensor:
    batch = tokenizer(
        list(texts), padding=True, truncation=True, max_length=max_length, return_tensors="pt"
    )
    refuse_overlong(model, batch["input_ids"].shape[1])
    logits: torch.Tensor = model(**batch.to(model.device)).logits.float()
    return logits


def _count_cut(tokenizer: Any, texts: Sequence[str]) -> int:
    room = tokenizer.model_max_length - tokenizer.num_special_tokens_to_add()
    return count_longer(tokenizer, texts, room)


class Classifier:
    def __init__(self, options: ClassifierOptions) -> None:
        self.options = options
        self.model = load_model(AutoModelForSequenceClassification, options.model)
        self.tokenizer = load_tokenizer(options.model)
        if self.model.config.id2label != _LABELS:
            raise InputError(
                gettext("The model is not a metaphor classifier. Train a cmc-classifier.")
            )

    def probabilities(self, texts: Sequence[str]) -> list[float]:
        """How likely each text is to be a metaphor."""

        def run(batch: list[str]) -> list[float]:
            logits = _logits(self.model, self.tokenizer, batch, self.tokenizer.model_max_length)
            return logits.softmax(-1)[:, 1].tolist()

        with torch.no_grad(), mixed_precision(self.model.device, self.options.precision):
            return map_batches(run, texts, self.options.batch_size)

    def count_cut(self, texts: Sequence[str]) -> int:
        """How many texts are longer than those it was trained on, and are judged by their start."""
        return _count_cut(self.tokenizer, texts)

    def verdicts(self, texts: Sequence[str]) -> list[bool]:
        return [probability >= 0.5 for probability in self.probabilities(texts)]

    def explain(self, text: str) -> Explanation:
        """A token weighs what it adds to the probability of the text up to it, as in Equation 4."""
        tokens = token_texts(self.tokenizer, text)[:_LONGEST_EXPLAINED]
        *prefixes, whole = self.probabilities([*accumulate(tokens, initial=""), text])
        return Explanation(
            tokens=tokens,
            weights=torch.tensor(prefixes).diff().clamp(min=0).tolist(),
            summary=f"P(metaphor) = {whole:.3f}",
            read_in_part=bool(self.count_cut([text])),
        )


def train_classifier(options: ClassifierTraining, run: TrainingRun) -> Trained:
    rows, test, seen = _split(options, run)
    depth = lowest_layers(options.model, options.kept_layers)
    model = load_model(AutoModelForSequenceClassification, options.model, id2label=_LABELS, **depth)
    tokenizer = load_tokenizer(options.model)
    freeze_lowest(model, options.frozen_layers)
    model.config.pad_token_id = tokenizer.pad_token_id
    model.config.languages = languages_among([row.text for row in rows])
    limit = tokenizer.model_max_length = token_limit(model, options)
    cut = report_cut(run, _count_cut(tokenizer, [row.text for row in rows]), limit)
    batches = Batches(rows, options.batch_size, seed=options.seed, length=len)

    def loss(step: int) -> torch.Tensor:
        logits = _logits(model, tokenizer, [row.text for row in batches[step]], limit)
        labels = torch.tensor([bool(row.metaphor) for row in batches[step]], device=model.device)
        return torch.nn.functional.cross_entropy(logits, labels.long())

    train(model, [Phase("classification", options.epochs * batches.per_epoch, loss)], options, run)
    model.save_pretrained(run.output)
    tokenizer.save_pretrained(run.output)
    results: dict[str, float] = {"labelled": len(rows), "test_sentences": len(test), **cut}
    if seen:
        results["test_sentences_left_out"] = seen
        run.log(f"{seen} test sentences are also in the training data, and were not counted.")
    if test:
        saved = Classifier(ClassifierOptions(model=str(run.output), precision=options.precision))
        found = saved.verdicts([row.text for row in test])
        correct = sum(verdict == row.metaphor for verdict, row in zip(found, test, strict=True))
        results |= {"correct": correct, "accuracy": correct / len(test)}
        run.log(f"Accuracy: {correct / len(test):.2%} of {len(test)} unseen sentences.")
    return Trained(results)


def _split(
    options: ClassifierTraining, run: TrainingRun
) -> tuple[list[Sentence], list[Sentence], int]:
    """Sentences to train on, unseen ones to test on, and how many test sentences were seen."""
    rows = read_labelled(options, run.log, needs_literal=True)
    if not options.test:
        random.Random(options.seed).shuffle(rows)
        held = int(len(rows) * options.held_out)
        return rows[held:], rows[:held], 0
    examples = read_examples(options.test)
    if not any(example.label for example in examples):
        raise InputError(
            gettext("The test sentences have no labels. Label them, or leave test empty.")
        )
    trained = {comparable(row.text) for row in rows}
    test = label_sentences(examples, options.metaphor_labels)
    if not any(row.metaphor for row in test):
        raise InputError(
            gettext(
                "The test sentences hold no metaphor. {labels}",
                labels=describe_labels(examples, options),
            )
        )
    unseen = [row for row in test if comparable(row.text) not in trained]
    return rows, unseen, len(test) - len(unseen)
