"""Exact money: decimals at the edges, whole cents in the database, and never a float."""

from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_HALF_UP, Decimal
from typing import Annotated

from django.utils.translation import gettext as _
from pydantic import Field, TypeAdapter, ValidationError

from metaphorum.errors import InputError

CENT = Decimal("0.01")
ZERO = Decimal("0.00")
SECONDS_PER_HOUR = 3600

Amount = Annotated[Decimal, Field(ge=0, le=10_000_000, decimal_places=2)]
_AMOUNT: TypeAdapter[Decimal] = TypeAdapter(Amount)


def parse_amount(written: str | Decimal) -> Decimal:
    try:
        return _AMOUNT.validate_python(written).quantize(CENT)
    except ValidationError:
        raise InputError(
            _(
                "“%(written)s” is not an amount of money. Write a number from 0 to 10000000 "
                "with at most two decimals and no currency sign, such as 12.50."
            )
            % {"written": str(written)[:40]}
        ) from None


def to_cents(amount: Decimal) -> int:
    return int(round_to_cent(amount) / CENT)


def from_cents(cents: int) -> Decimal:
    return cents * CENT


def round_to_cent(amount: Decimal) -> Decimal:
    return amount.quantize(CENT, ROUND_HALF_UP)


def round_up_to_cent(amount: Decimal) -> Decimal:
    return amount.quantize(CENT, ROUND_CEILING)


def hourly_pay(pay: Decimal, seconds: float) -> Decimal:
    return round_to_cent(pay * SECONDS_PER_HOUR / Decimal(str(seconds)))


def pay_for(seconds: float, hourly: Decimal) -> Decimal:
    """The least pay in whole cents that reaches the hourly rate."""
    return round_up_to_cent(hourly * Decimal(str(seconds)) / SECONDS_PER_HOUR)


@dataclass(frozen=True)
class QuoteLine:
    """Paid places that cost the same; the reward and the fee are per place."""

    places: int
    reward: Decimal
    fee: Decimal


@dataclass(frozen=True)
class Quote:
    currency: str
    lines: tuple[QuoteLine, ...]
    seconds_per_place: float
    """How long the work of one place is expected to take."""
    balance: Decimal | None = None
    """What the marketplace account holds, where there is one."""

    @property
    def places(self) -> int:
        return sum(line.places for line in self.lines)

    @property
    def rewards(self) -> Decimal:
        return sum((line.places * line.reward for line in self.lines), ZERO)

    @property
    def fees(self) -> Decimal:
        return sum((line.places * line.fee for line in self.lines), ZERO)

    @property
    def total(self) -> Decimal:
        return self.rewards + self.fees

    @property
    def expected_hourly_pay(self) -> Decimal | None:
        if not self.rewards:
            return None
        return hourly_pay(self.rewards, self.places * self.seconds_per_place)
