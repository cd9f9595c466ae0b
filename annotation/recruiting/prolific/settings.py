from decimal import Decimal

from django.utils.translation import gettext_noop as _
from pydantic import Field

from annotation.recruiting.campaign_settings import MOST_BUNDLED, MarketplaceSettings
from annotation.recruiting.money import Amount


class ProlificSettings(MarketplaceSettings):
    rating_only = ("tasks_per_person", "submissions_per_person")

    reward: Amount = Field(Decimal("2.00"), gt=0, title=_("Reward for one person's work"))
    tasks_per_person: int = Field(
        0,
        ge=0,
        le=MOST_BUNDLED,
        title=_("Tasks per person"),
        description=_("0 means as many as the reward pays for at the round's hourly target."),
    )
    submissions_per_person: int = Field(
        1,
        ge=1,
        le=1000,
        title=_("Times that one person may take part"),
        description=_("With other tasks each time. Raise it if the pool is small."),
    )
