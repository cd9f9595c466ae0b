"""Training the metaphor classifier and the novelty regressor, which differ only in their loss."""

import math
import random
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from torch import Tensor, nn
from torch.nn import functional

from generation.languages import languages_among
from generation.modelling.batching import Batches
from generation.training.freezing import freeze_lowest
from generation.training.loop import Phase, train
from generation.training.run import Trained, TrainingRun
from generation.wordlevel import evaluation
from generation.wordlevel.corpus import TaggedSentence, Task, read_tagged
from generation.wordlevel.model import WordModel, WordSettings
from generation.wordlevel.network import EncodedWords, padded
from generation.wordlevel.options import WordTraining
from metaphorum.errors import InputError
from metaphorum.wording import gettext

Part = tuple[EncodedWords, list[float]]


def train_classifier(options: WordTraining, run: TrainingRun) -> Trained:
    model, splits = _fit("metaphor", options, run)
    found = _predict_held_out(model, splits, options)
    model.settings.threshold = evaluation.best_threshold(found["dev"])
    model.save(run.output)
    figures = {name: evaluation.detection_figures(f, model.threshold) for name, f in found.items()}
    return Trained({"threshold": model.threshold, **_results(splits, figures)})


def train_regressor(options: WordTraining, run: TrainingRun) -> Trained:
    model, splits = _fit("novelty", options, run)
    model.save(run.output)
    seen = {
        word.lower()
        for sentence in splits["train"]
        for word, value in zip(sentence.tokens, sentence.targets("novelty"), strict=True)
        if not math.isnan(value)
    }
    found = _predict_held_out(model, splits, options)
    figures = {name: evaluation.novelty_figures(f, seen) for name, f in found.items()}
    return Trained(_results(splits, figures))


def split_sentences(task: Task, options: WordTraining) -> dict[str, list[TaggedSentence]]:
    splits: dict[str, list[TaggedSentence]] = {"train": [], "dev": [], "test": []}
    for path in options.data:
        for sentence in read_tagged(Path(path), task):
            splits[sentence.split].append(sentence)
    if len(splits["train"]) < 2:
        raise InputError(
            gettext(
                "The data has fewer than 2 training sentences with a value for {task}.", task=task
            )
        )
    if not splits["dev"]:
        random.Random(options.seed).shuffle(splits["train"])
        count = math.ceil(options.held_out * len(splits["train"]))
        splits["dev"], splits["train"] = splits["train"][:count], splits["train"][count:]
    return splits


def _fit(
    task: Task, options: WordTraining, run: TrainingRun
) -> tuple[WordModel, dict[str, list[TaggedSentence]]]:
    splits = split_sentences(task, options)
    languages = languages_among([" ".join(sentence.tokens) for sentence in splits["train"]])
    settings = WordSettings(task=task, max_length=options.max_length, languages=languages)
    model = WordModel.start(options.model, settings)
    freeze_lowest(model.network.encoder, options.frozen_layers)
    for module in model.network.modules():
        if isinstance(module, nn.Dropout):
            module.p = options.dropout

    parts = [part for sentence in splits["train"] for part in _parts(model, sentence)]
    batches = Batches(
        parts, options.batch_size, seed=options.seed, length=lambda p: len(p[0].pieces)
    )
    # Batches are sorted by length, so a batch's own mean would favour the words of short sentences.
    known = sum(not math.isnan(value) for _, targets in parts for value in targets)
    words_per_batch = known / batches.per_epoch

    def loss(step: int) -> Tensor:
        return summed_loss(model, batches[step]) / words_per_batch

    train(model.network, [Phase(task, options.epochs * batches.per_epoch, loss)], options, run)
    return model, splits


def _parts(model: WordModel, sentence: TaggedSentence) -> list[Part]:
    targets = iter(sentence.targets(model.settings.task))
    return [
        (p, list(islice(targets, len(p.clause_of_word)))) for p in model.encode(sentence.tokens)
    ]


def summed_loss(model: WordModel, batch: Sequence[Part]) -> Tensor:
    predicted = model.network([encoded for encoded, _ in batch])
    true = padded([targets for _, targets in batch], math.nan, predicted.device)
    known = ~true.isnan()
    if model.settings.task == "novelty":
        return functional.mse_loss(predicted[known], true[known], reduction="sum")
    return functional.binary_cross_entropy_with_logits(
        predicted[known], true[known], reduction="sum"
    )


def _predict_held_out(
    model: WordModel, splits: dict[str, list[TaggedSentence]], options: WordTraining
) -> dict[str, evaluation.Predictions]:
    return {
        name: evaluation.predict_tagged(model, splits[name], options.precision)
        for name in ("dev", "test")
        if splits[name]
    }


def _results(
    splits: dict[str, list[TaggedSentence]], figures: dict[str, dict[str, Any]]
) -> dict[str, Any]:
    flat = {f"{split}_{name}": value for split in figures for name, value in figures[split].items()}
    return {"training_sentences": len(splits["train"]), **flat}
