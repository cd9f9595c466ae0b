"""What each job of this app takes."""

from typing import Self

from pydantic import Field, field_validator, model_validator

from generation.generators.nominal.options import METAPHOR_LABELS, MetaphorLabels
from generation.modelling.options import CheckpointName, DatasetName, FileName, Options
from metaphorum.wording import gettext, setting


class BuildOptions(Options):
    books: list[FileName] = Field(
        min_length=1, description="Text files, or folders or zips of them, a folder per category."
    )
    encoding: str = Field("utf-8", description="Of every book; older Chinese ones use gb18030.")
    min_tokens: int = Field(5, ge=1, description="Shorter sentences are dropped.")
    max_tokens: int = Field(128, ge=1, description="Longer sentences are dropped.")

    @field_validator("encoding")
    @classmethod
    def _is_known(cls, encoding: str) -> str:
        try:
            " ".encode(encoding)
        except (LookupError, ValueError):
            raise ValueError(gettext("give one such as utf-8, utf-16, gb18030 or big5")) from None
        return encoding

    @model_validator(mode="after")
    def _leaves_room(self) -> Self:
        if self.min_tokens > self.max_tokens:
            raise ValueError(
                gettext(
                    "{low} must not be above {high}",
                    low=setting("min_tokens"),
                    high=setting("max_tokens"),
                )
            )
        return self


class MineOptions(Options):
    model: CheckpointName = Field(
        min_length=1, description="A nominal or cmc-classifier checkpoint."
    )
    exclude: list[DatasetName] = Field(
        [], description="Sentences to pass over, such as those that are labelled already."
    )
    count: int = Field(1000, ge=1, le=100_000, description="The most sentences to keep.")
    threshold: float = Field(0.5, ge=0, le=1, description="The lowest probability to keep.")
    batch_size: int = Field(64, ge=1, le=1024, description="Sentences run at once.")


class DrawOptions(Options):
    count: int = Field(200, ge=1, le=100_000, description="Distinct target words to draw.")
    seed: int = Field(0, ge=0, lt=2**32, description="The same seed draws the same words.")
    metaphor_labels: MetaphorLabels = METAPHOR_LABELS
