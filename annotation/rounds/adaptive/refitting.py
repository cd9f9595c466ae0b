"""Keeping the weights of open rounds up to date. The scheduler does this."""

from collections import defaultdict
from typing import Any

from django.db import transaction

from annotation.rounds.adaptive.fitting import fit_weights, is_refit_due
from annotation.rounds.models import Round, VoteWeights
from annotation.rounds.observations import judgments_of, observations_by_criterion
from annotation.rounds.progress import answer_count


def refit_open_rounds() -> None:
    for round in Round.objects.filter(status=Round.Status.OPEN):
        if round.protocol.label_method == "dawid-skene":
            last = VoteWeights.objects.filter(round=round, annotator=None).first()
            if is_refit_due(answer_count(round), last.answers if last else 0):
                refit(round)


def refit(round: Round) -> None:
    answers = answer_count(round)
    choices = round.protocol.choice_labels
    counted = judgments_of(round, unanswered=True).order_by("id")
    by_annotator: dict[Any, dict[str, Any]] = defaultdict(dict, {None: {}})
    for name, rows in observations_by_criterion(
        round, "task", "annotator", criteria=choices, judgments=counted
    ):
        labels = choices[name]
        if votes := [(task, annotator, labels.index(value)) for value, task, annotator in rows]:
            weights = fit_weights(votes, len(labels))
            by_annotator[None][name] = weights.prevalence
            for annotator, confusion in weights.confusions.items():
                by_annotator[annotator][name] = confusion
    with transaction.atomic():
        VoteWeights.objects.filter(round=round).delete()
        VoteWeights.objects.bulk_create(
            VoteWeights(round=round, annotator_id=annotator, by_question=figures, answers=answers)
            for annotator, figures in by_annotator.items()
        )
