"""The choices that, with a study, decide every figure of its report."""

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from annotation.stats.vocabulary import Level, Method
from metaphorum.errors import InputError, describe_faults


class ReportOptions(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    level: Level | None = None
    """Alpha's level for numeric criteria, in place of their own."""
    seed: int = Field(0, ge=0)
    resamples: int = Field(1000, ge=100, le=10_000)
    by: tuple[str, ...] = Field((), max_length=10)
    """Item fields to break the results down by."""
    z_scores: bool = False
    aggregation: Method | None = None
    """How votes become labels, in place of the study's own method."""
    lower_is_better: tuple[str, ...] = Field((), max_length=200)
    """Criteria in which lower is better, besides those that the study says so of."""
    document: str | None = None
    """The item field that names documents, or "none", in place of the study's own."""
    epsilon: float = Field(0.1, ge=0, le=1)
    """A model judge's head start in the alternative annotator test."""


def report_options(**given: object) -> ReportOptions:
    """Options from a user's input; those given as None keep their defaults."""
    try:
        return ReportOptions.model_validate({k: v for k, v in given.items() if v is not None})
    except ValidationError as error:
        raise InputError(describe_faults(error)) from error
