"""Training the method: identification first, then identification and metaphor modelling jointly."""

from collections.abc import Sequence
from itertools import chain

import torch
from torch import Tensor

from generation.generators.nominal import equations
from generation.generators.nominal.language import Layout, surprisals
from generation.generators.nominal.network import MetaphorModel
from generation.generators.nominal.options import MethodTraining
from generation.generators.nominal.sentences import Sentence, read_targeted
from generation.modelling.batching import Batches
from generation.modelling.examples import ExampleFile
from generation.training.loop import Phase, train
from generation.training.run import Trained, TrainingRun


def train_method(options: MethodTraining, run: TrainingRun) -> Trained:
    labelled = read_targeted(options, run.log, needs_literal=True)
    corpus = ExampleFile(options.unlabelled) if options.self_training and options.unlabelled else ()
    if options.self_training and options.epochs and not corpus:
        run.log("There is no unlabelled corpus, so self-training sees only the labelled sentences.")
    model = MetaphorModel(options.model, layers=options.kept_layers)
    model.layout = Layout.for_training(model.layout.tokenizer, model.language, options)
    cut = model.layout.report_cut(chain(labelled, corpus), run)
    repeated = len(labelled) * options.labelled_repeats

    def row(place: int) -> Sentence:
        if place < repeated:
            return labelled[place % len(labelled)]
        return Sentence(corpus[place - repeated].text)

    alone = Batches(labelled, options.batch_size, seed=options.seed, length=len)
    # Batches of places, not of sentences, so that the corpus stays on disk.
    places = range(repeated + len(corpus))
    joint = Batches(
        places, options.batch_size, seed=options.seed + 1, length=lambda at: len(row(at))
    )
    phases = [
        Phase(
            "identification",
            options.identification_epochs * alone.per_epoch,
            lambda step: {"identification": _identify(model, alone[step])[0].mean()},
        ),
        Phase(
            "joint",
            options.epochs * joint.per_epoch,
            lambda step: joint_loss(model, [row(at) for at in joint[step]], options),
        ),
    ]
    train(model, phases, options, run)
    model.save(run.output)
    metaphors = sum(bool(sentence.metaphor) for sentence in labelled)
    sizes = {"labelled": len(labelled), "metaphors": metaphors, "unlabelled": len(corpus)}
    return Trained(sizes | cut)


def _identify(model: MetaphorModel, rows: Sequence[Sentence]) -> tuple[Tensor, Tensor, Tensor]:
    logits, mask = model.identify([row.text for row in rows])
    labels = torch.tensor([bool(row.metaphor) for row in rows], device=mask.device).long()
    return equations.identification_loss(logits, mask, labels), logits, mask


def joint_loss(
    model: MetaphorModel, rows: Sequence[Sentence], options: MethodTraining
) -> dict[str, Tensor]:
    """Equation 6 over the labelled rows and Equation 7 over all, each divided by the batch size."""
    labelled = [row for row in rows if row.metaphor is not None]
    unlabelled = [row for row in rows if row.metaphor is None]
    # A batch with nothing to learn from must still give a loss that can be differentiated.
    identification = model.head.bias.sum() * 0
    probabilities: list[Tensor] = []
    importances: list[Tensor] = []
    if labelled:
        losses, logits, mask = _identify(model, labelled)
        identification = losses.sum()
        prefixes = equations.prefix_probabilities(logits)
        probabilities += equations.at_last_token(prefixes, mask)
        importances += equations.importances(prefixes)
    if unlabelled:
        probability, importance, _ = model.weigh([row.text for row in unlabelled])
        probabilities += probability
        importances += importance
    ordered = labelled + unlabelled
    weights = torch.stack(probabilities)
    if not options.self_training:
        weights = weights.new_tensor([bool(row.metaphor) for row in ordered])
    kept = (weights > options.min_probability).nonzero().flatten().tolist()
    modelling = weights.new_zeros(())
    if kept:
        losses, mask = surprisals(model.language, model.layout, [ordered[at] for at in kept])
        importance = torch.nn.utils.rnn.pad_sequence(importances, batch_first=True)
        importance = importance[kept, : mask.shape[1]] * options.weighting
        tokens = equations.token_weights(importance, mask, options.weight_temperature)
        modelling = equations.modelling_loss(losses, weights[kept], tokens).sum()
    return {"identification": identification / len(rows), "modelling": modelling / len(rows)}
