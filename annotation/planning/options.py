"""What a plan is made from. A label and its help serve the form, the API and the plan's table."""

from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from metaphorum.errors import InputError, describe_faults
from metaphorum.wording import gettext, setting
from metaphorum.wording import gettext_noop as _

MOST_ITEMS = 1_000_000
_LARGEST = 1e9

Spread = Annotated[float | None, Field(ge=0, le=_LARGEST)]


class PlanOptions(BaseModel):
    """None stands for a default that depends on the scale or on other options."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    difference: float | None = Field(
        None,
        gt=0,
        le=_LARGEST,
        title=_("Difference to find"),
        description=_("Between two systems’ means, in points of the scale."),
    )
    power: float = Field(
        0.8,
        ge=0.5,
        le=0.99,
        title=_("Power wanted"),
        description=_("The chance of finding that difference if it is there."),
    )
    items: int = Field(100, ge=2, le=MOST_ITEMS, title=_("Items"))
    annotators: int = Field(10, ge=2, le=100_000, title=_("Annotators in all"))
    ratings_per_unit: int = Field(3, ge=1, le=1000, title=_("Ratings per unit"))

    scale_min: float = Field(1, ge=-_LARGEST, le=_LARGEST, title=_("Lowest rating"))
    scale_max: float = Field(5, ge=-_LARGEST, le=_LARGEST, title=_("Highest rating"))
    systems: int = Field(2, ge=2, le=1000, title=_("Systems"))
    documents: int | None = Field(
        None,
        ge=2,
        le=MOST_ITEMS,
        title=_("Documents"),
        description=_("How many the items come from, if they are not independent."),
    )
    comparisons: int | None = Field(
        None,
        ge=1,
        le=500_000,
        title=_("Comparisons to correct for"),
        description=_("The primary ones, or else every pair of systems."),
    )
    lineup_size: int | None = Field(
        None,
        ge=2,
        le=10,
        title=_("Texts side by side"),
        description=_("2 for preferences, more for rankings. Empty for ratings."),
    )
    opponents: int | None = Field(
        None,
        ge=1,
        le=999,
        title=_("Systems that each one meets"),
        description=_("All others, or 1 where each meets only a baseline."),
    )
    meetings: float | None = Field(
        None,
        gt=0,
        le=10_000,
        title=_("Of those, met on one item"),
        description=_("Fewer where pairs are sampled."),
    )
    outputs_per_item: int = Field(1, ge=1, le=100, title=_("Outputs per item and system"))
    tasks_per_unit: int = Field(
        1,
        ge=1,
        le=200,
        title=_("Tasks per unit"),
        description=_("More than 1 where each question has a screen of its own."),
    )
    units_per_item: float | None = Field(
        None,
        gt=0,
        le=100_000,
        title=_("Units per item"),
        description=_("Distinct texts that are rated, on average."),
    )
    shared: float = Field(
        0,
        ge=0,
        le=0.99,
        title=_("Share of identical outputs"),
        description=_("Items for which two systems give the same text."),
    )
    unrated: float = Field(
        0,
        ge=0,
        le=0.99,
        title=_("Share of unrated outputs"),
        description=_("Missing ones, and copies of the input."),
    )

    item_sd: Spread = Field(None, title=_("SD between items"))
    output_sd: Spread = Field(None, title=_("SD between outputs for one item"))
    document_sd: Spread = Field(
        None,
        title=_("SD of a system’s quality between documents"),
        description=_("Only more documents make up for this."),
    )
    leniency_sd: Spread = Field(None, title=_("SD of annotators’ leniency"))
    taste_sd: Spread = Field(
        None,
        title=_("SD of annotators’ taste for a system"),
        description=_("Only more annotators make up for this."),
    )
    noise_sd: Spread = Field(None, title=_("SD of the noise in one rating"))
    evenness: float = Field(
        1,
        ge=0.01,
        le=1,
        title=_("Evenness of workloads"),
        description=_("1 if all do the same amount; 0.5 if half of them do nearly everything."),
    )

    judged_items: int | None = Field(
        None,
        ge=2,
        le=MOST_ITEMS,
        title=_("Items that a model judge scores"),
        description=_("People rate a random sample of them. Empty for no judge."),
    )
    judge_correlation: float | None = Field(
        None,
        ge=0,
        le=1,
        title=_("How closely the judge follows people"),
        description=_("Its correlation with an item’s true difference between two systems."),
    )

    seconds_per_task: float = Field(25, gt=0, le=_LARGEST, title=_("Seconds per task"))
    setup_minutes: float = Field(
        5,
        ge=0,
        le=10_000,
        title=_("Paid minutes before the first task"),
        description=_("For each annotator’s guidelines and screening."),
    )
    pay_per_hour: float = Field(10, gt=0, le=_LARGEST, title=_("Pay per hour"))
    fee: float = Field(0.2, ge=0, le=10, title=_("Marketplace’s fee, as a share of pay"))

    max_items: int = Field(10_000, ge=2, le=MOST_ITEMS, title=_("Most items available"))
    max_annotators: int = Field(200, ge=3, le=100_000, title=_("Most annotators available"))
    max_tasks_per_annotator: int | None = Field(
        None, ge=1, lt=2**31, title=_("Most tasks for one annotator")
    )
    min_ratings_per_unit: int = Field(
        2,
        ge=1,
        le=1000,
        title=_("Fewest ratings per unit"),
        description=_("With 1, agreement cannot be measured."),
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not self.span >= 1e-6:
            raise ValueError(
                gettext(
                    "{low} must be below {high}",
                    low=setting("scale_min"),
                    high=setting("scale_max"),
                )
            )
        if self.ratings_per_unit > self.annotators:
            raise ValueError(
                gettext(
                    "{count} ratings per unit need at least as many annotators",
                    count=self.ratings_per_unit,
                )
            )
        if self.lineup_size and self.lineup_size > self.systems * self.outputs_per_item:
            raise ValueError(
                gettext(
                    "a line-up of {lineup_size} needs as many systems", lineup_size=self.lineup_size
                )
            )
        if self.lineup_size and self.difference and self.difference > self.largest:
            raise ValueError(
                gettext("a difference is the chance to win a vote less a half, so at most 0.5")
            )
        if self.difference and self.difference > self.span:
            raise ValueError(
                gettext(
                    "no difference on a scale from {low:g} to {high:g} can be {difference:g}; set "
                    "{first} and {last}",
                    low=self.scale_min,
                    high=self.scale_max,
                    difference=self.difference,
                    first=setting("scale_min"),
                    last=setting("scale_max"),
                )
            )
        if self.judged_items and self.judge_correlation is None:
            raise ValueError(
                gettext(
                    "{items} needs a {correlation}, or a pilot that had a judge",
                    items=setting("judged_items"),
                    correlation=setting("judge_correlation"),
                )
            )
        if self.noise_sd is not None and self.noise_sd < self.span * 1e-6:
            raise ValueError(gettext("{setting} must be above 0", setting=setting("noise_sd")))
        return self

    @property
    def span(self) -> float:
        return 1 if self.lineup_size else self.scale_max - self.scale_min

    @property
    def largest(self) -> float:
        """The largest difference that there can be."""
        return 0.5 if self.lineup_size else self.span


def option_labels() -> dict[str, str]:
    return {name: gettext(field.title or name) for name, field in PlanOptions.model_fields.items()}


def plan_options(values: Mapping[str, Any]) -> PlanOptions:
    try:
        return PlanOptions.model_validate(values)
    except ValidationError as error:
        raise InputError(f"{describe_faults(error)}.") from error
