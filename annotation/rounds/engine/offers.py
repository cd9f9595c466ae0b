"""A task as an annotator gets it. Nothing here can name a system."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from enum import StrEnum
from typing import Any

from annotation.protocol.stimulus import Stimulus, Surroundings
from annotation.rounds.models import Assignment, Participant
from metaphorum import sql

# Of an assignment `a`, its task `t` and their unit `u`.
OFFER_COLUMNS = (
    "a.id, a.revision, a.state, a.leased_at, a.draft, t.id, t.screen, t.retired,"
    " u.id, u.gold IS NOT NULL, u.input, u.output, u.context, u.outputs, a.turn, u.segment,"
    " (SELECT v.segments FROM rounds_documentversion v WHERE v.id = u.version_id)"
)


class Idle(StrEnum):
    """Why an annotator gets no task."""

    FINISHED = "finished"
    NOTHING_FREE = "nothing-free"
    LIMIT_REACHED = "limit-reached"
    EXCLUDED = "excluded"
    PAUSED = "paused"
    CLOSED = "closed"
    NOT_LAUNCHED = "not-launched"


@dataclass(frozen=True, slots=True)
class Offer:
    assignment_id: int
    revision: int
    state: Assignment.State
    leased_at: datetime
    draft: str | None
    task_id: int
    screen: int
    retired: bool
    unit_id: int
    is_gold: bool
    stimulus: Stimulus

    @property
    def submission_key(self) -> str:
        """Names one answer: a retry repeats the key, and a correction has the next one."""
        return f"{self.assignment_id}.{self.revision}"


def find_offer(participant: Participant, assignment_id: int) -> Offer | None:
    source, values = offer_source(participant, assignment_id)
    row = sql.first(f"SELECT {OFFER_COLUMNS} {source}", *values)
    return offer_from(row) if row else None


def offer_source(participant: Participant, assignment_id: int) -> sql.Statement:
    """The rest of a SELECT for `OFFER_COLUMNS`."""
    # With "+ 0", statistics from a round's first answers cannot argue for walking along the tasks.
    return (
        "FROM rounds_assignment a JOIN rounds_task t ON t.id = a.task_id + 0"
        " JOIN rounds_unit u ON u.id = t.unit_id + 0 WHERE a.id = %s AND a.participant_id = %s",
        (min(assignment_id, 2**62), participant.pk),
    )


def offer_from(row: Sequence[Any]) -> Offer:
    assignment_id, revision, state, leased_at, draft, task_id, screen, retired = row[:8]
    unit_id, gold, input, output, context, outputs, turn, segment, document = row[8:]
    stimulus = Stimulus.of(input, output, json.loads(context), outputs and json.loads(outputs))
    if document:
        stimulus = replace(stimulus, surroundings=Surroundings.of(json.loads(document), segment))
    return Offer(
        assignment_id=assignment_id,
        revision=revision,
        state=Assignment.State(state),
        leased_at=sql.aware(leased_at),
        draft=draft,
        task_id=task_id,
        screen=screen,
        retired=bool(retired),
        unit_id=unit_id,
        is_gold=bool(gold),
        stimulus=stimulus.in_turn(turn),
    )
