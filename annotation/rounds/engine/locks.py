"""Taking locks, and reading afresh what they guard."""

from django.utils.translation import gettext as _

from annotation.rounds.engine.offers import OFFER_COLUMNS, Offer, offer_from, offer_source
from annotation.rounds.models import Participant, Round
from metaphorum import sql
from metaphorum.errors import InputError


def lock_participant(participant: Participant) -> None:
    """Also brings the participant's counters and its round's status up to date."""
    _lock(participant)
    round = participant.round
    round.status, round.wave = sql.first(
        "SELECT status, wave FROM rounds_round WHERE id = %s", round.pk
    )


def lock_with_offer(participant: Participant, assignment_id: int) -> Offer | None:
    """`lock_participant` and `find_offer`, in one statement less. Without an offer, give up."""
    _lock(participant)
    source, values = offer_source(participant, assignment_id)
    row = sql.first(
        f"SELECT r.status, r.wave, offer.* FROM rounds_round r, (SELECT {OFFER_COLUMNS} {source})"
        " offer WHERE r.id = %s",
        *values,
        participant.round_id,
    )
    if row is None:
        return None
    participant.round.status, participant.round.wave = row[:2]
    return offer_from(row[2:])


def _lock(participant: Participant) -> None:
    """Other tables need a later statement, which sees what the lock's last holder committed."""
    answered, cursor, reopened_cursor, excluded, finished = sql.first(
        "SELECT answered, cursor, reopened_cursor, excluded, finished FROM rounds_participant p"
        " WHERE id = %s" + sql.locking("p"),
        participant.pk,
    )
    participant.reopened_cursor = sql.aware(reopened_cursor)
    participant.answered, participant.cursor = answered, cursor
    participant.excluded, participant.finished = bool(excluded), bool(finished)


def lock_round(round: Round) -> None:
    sql.lock_and_refresh(round)
    if round.deleted_at:
        raise InputError(_("This round has been deleted."))


def lock_everyone(round: Round) -> None:
    """Wait for the answers that are being stored, and hold back further ones."""
    lock_round(round)
    list(round.participants.select_for_update(no_key=True).order_by("id").values_list("id"))
