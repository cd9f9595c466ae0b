from decimal import Decimal

from django.utils.translation import gettext_noop as _
from pydantic import Field

from annotation.recruiting.campaign_settings import MOST_BUNDLED, MarketplaceSettings, Text
from annotation.recruiting.money import Amount


class MTurkSettings(MarketplaceSettings):
    rating_only = ("tasks_per_hit",)

    reward: Amount = Field(Decimal("0.08"), gt=0, title=_("Reward for one HIT"))
    tasks_per_hit: int = Field(
        1,
        ge=1,
        le=MOST_BUNDLED,
        title=_("Tasks per HIT"),
        description=_("A task is one unit, or one screen of it where questions are asked apart."),
    )
    minutes_allowed: int = Field(60, ge=1, le=7 * 24 * 60, title=_("Minutes allowed for one HIT"))
    keywords: Text = Field("rating, sentences, language", max_length=1000, title=_("Keywords"))
    adult: bool = Field(False, title=_("The texts may offend: adults only"))
