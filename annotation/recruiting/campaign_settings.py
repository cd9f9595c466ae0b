"""The settings that channels share. Forms and the list of channels are made from these fields."""

from decimal import Decimal
from typing import Annotated, Any, ClassVar, Literal

from django.utils.translation import gettext_noop as _
from pydantic import Field, StringConstraints, field_validator

from annotation.protocol.questions.base import Settings
from annotation.recruiting.money import Amount
from metaphorum.wording import gettext

Text = Annotated[str, StringConstraints(strip_whitespace=True, pattern=r"^[^\x00]*$")]
MOST_PLACES = 100_000
MOST_DAYS = 365
MOST_BUNDLED = 1000
SECONDS_PER_TASK = 25
MOST_SECONDS_PER_TASK = 3600


class CampaignSettings(Settings):
    rating_only: ClassVar[tuple[str, ...]] = ()

    reward: Amount = Field(Decimal(0), title=_("Reward for one person's work"))
    places: int = Field(100, ge=1, le=MOST_PLACES, title=_("Number of people"))
    days: int = Field(14, ge=1, le=MOST_DAYS, title=_("Days that it stays open"))
    seconds_per_task: int = Field(
        SECONDS_PER_TASK,
        ge=1,
        le=MOST_SECONDS_PER_TASK,
        title=_("Expected seconds per task"),
        description=_("Estimated from the texts and questions, or measured once people answer."),
    )


class MarketplaceSettings(CampaignSettings):
    title: Text = Field("Rate short sentences", min_length=1, max_length=128, title=_("Title"))
    description: Text = Field(
        "Read short sentences and answer questions about them, for a research study.",
        min_length=1,
        max_length=2000,
        title=_("Description"),
    )
    countries: list[Annotated[str, StringConstraints(pattern="^[A-Z]{2}$")]] = Field(
        ["US", "CA", "GB", "NZ", "AU", "IE"],
        max_length=30,
        title=_("Countries"),
        description=_("Two-letter codes with commas between them. Empty means any country."),
    )
    min_approval_rate: int = Field(90, ge=0, le=100, title=_("Lowest approval rate, in percent"))
    min_approved: int = Field(
        0,
        ge=0,
        le=1_000_000,
        title=_("Fewest approved submissions"),
        description=_(
            "A newcomer's rate says little: MTurk calls it perfect until 100 submissions."
        ),
    )
    review: Literal["automatic", "approve-only", "manual"] = Field(
        "automatic",
        title=_("Review"),
        description=_("Automatic approves what matches our receipt, and rejects only forgeries."),
    )

    @field_validator("countries", mode="before")
    @classmethod
    def _split_codes(cls, countries: Any) -> Any:
        if isinstance(countries, str):
            countries = countries.upper().replace(",", " ").split()
        if isinstance(countries, list) and "UK" in countries:
            raise ValueError(gettext("the United Kingdom's code is GB"))
        return countries
