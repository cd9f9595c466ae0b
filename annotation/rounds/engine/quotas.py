"""Raising the quota of a task in an adaptive round."""

from collections import defaultdict
from collections.abc import Hashable
from typing import Any

from django.db.models import Q
from django.utils import timezone

from annotation.protocol.adaptive import Vote, Weights
from annotation.rounds.models import Round, VoteWeights
from metaphorum import sql


def ask_more_if_unsettled(round: Round, task_id: int) -> bool:
    """Call it whenever a counted answer arrives or changes. Returns whether places were added."""
    protocol = round.protocol
    if protocol.adaptive is None:
        return False
    full_count = protocol.annotators_per_unit
    quota, done = sql.first(
        "SELECT quota, done FROM rounds_task t WHERE id = %s" + sql.locking("t"), task_id
    )
    if not 0 < done == quota < full_count:
        return False
    answers = sql.rows(
        "SELECT j.question, a.annotator_id, j.value FROM rounds_assignment a"
        " JOIN rounds_judgment j ON j.assignment_id = a.id"
        " WHERE a.task_id = %s AND a.state = 'counted' AND j.current",
        task_id,
    )
    stored = _stored_weights(round, {annotator for _, annotator, _ in answers})
    votes: defaultdict[str, list[Vote]] = defaultdict(list)
    for question, who, answer in answers:
        for name, value in protocol.observations(question, answer):
            if labels := protocol.choice_labels.get(name):
                votes[name].append((who, labels.index(value)))
    needs = []
    for name, cast in votes.items():
        known = {who: figures[name] for who, figures in stored.items() if name in figures}
        weights = Weights(known.pop(None, [1.0] * len(protocol.choice_labels[name])), known)
        needs.append(protocol.adaptive.votes_needed(cast, weights, full_count))
    # A screen of free text alone has no label that could settle.
    needed = max(needs, default=full_count)
    if needed > quota:
        sql.change(
            "UPDATE rounds_task SET quota = %s, reopened_at = %s WHERE id = %s",
            needed,
            sql.stamp(timezone.now()),
            task_id,
        )
    return bool(needed > quota)


def _stored_weights(round: Round, annotator_ids: set[int]) -> dict[Hashable, Any]:
    rows = VoteWeights.objects.filter(Q(annotator=None) | Q(annotator__in=annotator_ids))
    return dict(rows.filter(round=round).values_list("annotator", "by_question"))
