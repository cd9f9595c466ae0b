"""Keeping the weights of open rounds up to date. The scheduler does this."""

from collections import defaultdict
from typing import Any

from django.db import transaction

from annotation.rounds.adaptive.fitting import fit_weights, is_refit_due
from annotation.rounds.models import Assignment, Judgment, Round, VoteWeights
from annotation.rounds.progress import answer_count


def refit_open_rounds() -> None:
    for round in Round.objects.filter(status=Round.Status.OPEN):
        if round.protocol.label_method == "dawid-skene":
            last = VoteWeights.objects.filter(round=round, annotator=None).first()
            if is_refit_due(answer_count(round), last.answers if last else 0):
                refit(round)


def refit(round: Round) -> None:
    answers = answer_count(round)
    counted = Judgment.objects.filter(
        assignment__participant__round=round,
        assignment__state=Assignment.State.COUNTED,
        current=True,
    )
    by_annotator: dict[Any, dict[str, Any]] = defaultdict(dict, {None: {}})
    for name, labels in round.protocol.choice_labels.items():
        cast = counted.filter(question=name).order_by("id")
        rows = cast.values_list("assignment__task", "assignment__annotator", "value")
        if votes := [(task, annotator, labels.index(value)) for task, annotator, value in rows]:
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
