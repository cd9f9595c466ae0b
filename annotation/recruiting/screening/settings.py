"""The `[screening]` table of a round file, apart from the gold items that it names."""

from math import ceil
from typing import Annotated

from pydantic import Field, StringConstraints

from annotation.protocol.questions.base import Settings
from annotation.recruiting.campaign_settings import Text
from annotation.recruiting.screening.rule import Rule
from annotation.rounds.models import Round

SECTION = "screening"
MOST_GOLD_ITEMS = 1000


class Screening(Settings):
    # Markdown. Empty means the built-in text, in the annotator's language.
    consent: Annotated[Text, StringConstraints(max_length=20_000)] = ""
    # Empty means the round's name, if it has a test.
    pool: str = ""
    # None means four fifths of the gold items.
    min_completed: int | None = Field(None, ge=1, le=MOST_GOLD_ITEMS)
    mean_error_below: float = Field(Rule.mean_error_below, gt=0)
    max_error: float = Field(Rule.max_error, ge=0)
    min_accuracy: float = Field(Rule.min_accuracy, ge=0, le=1)
    hidden_gold_every: int = Field(20, ge=2, le=10_000)
    # A median time below this is flagged. None means a third of the typical annotator's.
    min_seconds: float | None = Field(None, ge=0)

    def rule(self, gold_items: int) -> Rule:
        return Rule(
            min_completed=self.min_completed or ceil(gold_items * 4 / 5),
            mean_error_below=self.mean_error_below,
            max_error=self.max_error,
            min_accuracy=self.min_accuracy,
        )


def screening_of(round: Round) -> Screening | None:
    stored = round.settings.get("sections", {}).get(SECTION)
    return None if stored is None else Screening.model_validate(stored)
