"""What all types of question share."""

from typing import Annotated, Any, ClassVar

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from annotation.stats.vocabulary import Level
from metaphorum.registry import Registry

Word = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]


class Settings(BaseModel):
    """Part of a round file. A misspelt key is an error, not a setting that is ignored."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False
    )


class Condition(Settings):
    question: Word
    answers: list[Word] = Field(min_length=1)


class Question(Settings):
    template: ClassVar[str]
    """Renders the inputs from `question`, `field` (their name), `value` and `required`."""

    name: Word
    type: str
    prompt: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=2000)]
    help: str = Field("", max_length=5000)
    show_input: bool = True
    required: bool = True
    ask_if: Condition | None = None

    def parse(self, answer: str) -> str:
        """The answer as it is stored. Raises InputError if it is none of this question's."""
        raise NotImplementedError

    def points(self) -> list[tuple[str, str]]:
        """Each possible answer with its description; empty where answers cannot be listed."""
        return []

    def measurement(self) -> Level | None:
        """The level at which agreement is measured; None if it is not."""
        return None

    def measure(self, answer: str) -> float:
        """The answer as a number at that level."""
        return float(answer)

    def describe(self, answer: str) -> str:
        return answer

    def as_criterion(self) -> dict[str, Any]:
        """The arguments of `annotation.stats.study.Criterion`."""
        return {
            "name": self.name,
            "type": self.type,
            "level": self.measurement() or "nominal",
            "labels": {value: label for value, label in self.points() if label},
        }


QUESTION_TYPES: Registry[type[Question]] = Registry(
    "question type", "annotation.protocol.questions"
)
