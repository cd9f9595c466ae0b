from decimal import Decimal
from typing import Any, Literal, Self

from django.utils.translation import gettext_noop as _
from pydantic import Field, field_validator, model_validator

from annotation.protocol.display import Language
from annotation.recruiting.campaign_settings import MOST_BUNDLED, MarketplaceSettings, Text
from annotation.recruiting.money import Amount
from metaphorum.wording import gettext, setting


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
    languages: list[Language] = Field(
        [],
        max_length=5,
        title=_("Languages that people must be fluent in"),
        description=_("Codes such as zh or en, with commas between them. People need all of them."),
    )
    filters: Text = Field(
        "",
        max_length=20_000,
        title=_("Further filters"),
        description=_("By Prolific's IDs, as in: age=18..40; first-language=Polish|Czech"),
    )
    content_warning: Literal["none", "sensitive", "explicit"] = Field(
        "none", title=_("Content warning")
    )
    content_warning_details: Text = Field("", max_length=1000, title=_("What the warning is about"))

    @field_validator("languages", mode="before")
    @classmethod
    def _split_tags(cls, languages: Any) -> Any:
        if isinstance(languages, str):
            return languages.lower().replace(",", " ").split()
        return languages

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not all(name and wanted for name, wanted in self.further_filters()):
            raise ValueError(
                gettext("write filters as ID=CHOICE|CHOICE or ID=LOW..HIGH, with ; between")
            )
        if self.content_warning_details and self.content_warning == "none":
            raise ValueError(
                gettext(
                    "{details} needs a {warning}",
                    details=setting("content_warning_details"),
                    warning=setting("content_warning"),
                )
            )
        return self

    def further_filters(self) -> list[tuple[str, str]]:
        parts = (each.partition("=") for each in self.filters.split(";") if each.strip())
        return [(name.strip(), wanted.strip()) for name, _equals, wanted in parts]
