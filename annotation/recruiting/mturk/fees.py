"""MTurk's commission."""

from decimal import Decimal

from annotation.recruiting.money import CENT, ZERO, round_to_cent

LARGE_HIT = 10
"""From this many assignments a HIT pays double commission, and a smaller one cannot grow to it."""

_COMMISSION = Decimal("0.20")


def assignment_fee(reward: Decimal, assignments: int) -> Decimal:
    """A bonus is charged like a HIT with one assignment."""
    surcharge = _COMMISSION if assignments >= LARGE_HIT else ZERO
    return max(CENT, round_to_cent(reward * (_COMMISSION + surcharge)))


def can_grow(assignments: int, to: int) -> bool:
    return assignments >= LARGE_HIT or to < LARGE_HIT
