"""A round's annotators with their figures."""

from dataclasses import dataclass
from datetime import datetime

from django.db.models import Max, Sum

from annotation.rounds.models import Round
from annotation.rounds.progress import live_figures


@dataclass(frozen=True)
class RosterEntry:
    pseudonym: str
    simulated: bool
    answered: int
    last_active_at: datetime | None
    median_seconds: float | None
    agreement: float | None
    """The share of others' answers on the same tasks that equal theirs."""
    exclusion_reason: str | None
    member: str | None
    """Their user name, if they have an account."""
    note: str
    unblinded: bool


def roster(round: Round) -> list[RosterEntry]:
    figures, _taken_at = live_figures(round) if not round.is_draft else (None, None)
    people = figures["people"] if figures else {}
    reasons = dict(round.exclusions.values_list("annotator_id", "reason"))
    unblinded = set(round.participants.filter(unblinded=True).values_list("annotator", flat=True))
    about = ("pseudonym", "simulated", "user__username", "note")
    seats = round.participants.values_list("annotator", *(f"annotator__{name}" for name in about))
    totals = seats.annotate(Sum("answered"), Max("last_active_at")).order_by("annotator")
    return [
        RosterEntry(
            pseudonym=pseudonym,
            simulated=simulated,
            answered=answered,
            last_active_at=last_active_at,
            median_seconds=people.get(str(id), {}).get("pace"),
            agreement=people.get(str(id), {}).get("agreement"),
            exclusion_reason=reasons.get(id),
            member=member,
            note=note,
            unblinded=id in unblinded,
        )
        for id, pseudonym, simulated, member, note, answered, last_active_at in totals
    ]
