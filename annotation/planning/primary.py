"""Primary comparisons: the protocol's `planned_pairs`, which launch freezes."""

from django.db import transaction
from django.utils.translation import gettext as _

from annotation.rounds.drafting import edit_draft
from annotation.rounds.engine.locks import lock_round
from annotation.rounds.models import Round
from metaphorum.errors import InputError
from metaphorum.projects.models import User


@transaction.atomic
def set_primary(*, round: Round, pair: tuple[str, str], primary: bool, user: User | None) -> None:
    """Add the pair or remove it, in either order of its systems."""
    if pair[0] == pair[1]:
        raise InputError(_("Choose two different systems."))
    lock_round(round)
    others = [each for each in round.protocol.planned_pairs if set(each) != set(pair)]
    pairs = [*others, pair] if primary else others
    edit_draft(round=round, changes={"planned_pairs": pairs}, user=user)
