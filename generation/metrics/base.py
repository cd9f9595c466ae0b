"""What a metric is.

A module of this package that has a list named `METRICS` adds those metrics. It must import
without the `generation` extra, so it imports torch and its like inside its scorer.
"""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

from pydantic import Field, field_validator

from generation.languages import checked_code
from generation.modelling.options import Options
from metaphorum.errors import InputError
from metaphorum.wording import gettext_noop

Direction = Literal["higher", "lower", "neither"]
Against = Literal["input", "reference"]


@dataclass(frozen=True)
class Undefined:
    """Stands for a score that cannot be computed."""

    reason: str


Value = float | Undefined
EMPTY_OUTPUT = Undefined(gettext_noop("the output is empty"))
# The reasons that hold values. They are stored in English, and recognised again to be translated.
NO_COUNTERPART = gettext_noop("the item has no {side}")
NO_MODEL = gettext_noop("no default model knows {language}; name one that does as the option model")
TOO_FEW = gettext_noop("the system has fewer than {count} outputs")
TOO_LONG = gettext_noop("a text has more than {count} tokens")


@dataclass(frozen=True)
class Sample:
    """An output and the text that it is compared with, which is empty if there is none."""

    output: str
    other: str = ""


class MetricOptions(Options):
    """Type an option that names a model or a file as `ModelName`, `FileName` and so on."""


class LanguageOptions(MetricOptions):
    """For a metric whose model or word list knows only some languages."""

    languages: list[str] = Field(
        [], description="Codes of the languages to score, such as de. By default, those it knows."
    )

    @field_validator("languages")
    @classmethod
    def _are_codes(cls, given: list[str]) -> list[str]:
        tags = " ".join(given).replace(",", " ").split()
        try:
            return sorted({checked_code(tag) for tag in tags})
        except InputError as error:
            raise ValueError(str(error).rstrip(".")) from error


class Scorer(ABC):
    """Holds what a family of metrics needs. Its constructor loads models and checks resources."""

    Options: ClassVar[type[MetricOptions]] = MetricOptions
    # Raise it whenever the same settings would give other scores, so that none is reused.
    version: ClassVar[int] = 1

    def __init__(self, options: Any, language: str) -> None:
        """`language` is the code of the language of most outputs."""
        self.options = options
        self.language = language

    @classmethod
    def options_for(cls, options: Any, languages: Iterable[frozenset[str]]) -> Any:
        """The options with the defaults that depend on each sample's `languages` filled in.

        `Undefined` if no default fits; the scorer is then not made, and all scores are blank.
        """
        return options

    @abstractmethod
    def settings(self) -> Mapping[str, object]:
        """Everything that decides the scores; it becomes the signature."""


class OutputScorer(Scorer):
    if_empty: ClassVar[Value] = EMPTY_OUTPUT
    # Where set, a text in another language is left blank, as its score would mean nothing.
    languages: Collection[str] = ()

    @abstractmethod
    def score(self, samples: Sequence[Sample]) -> Sequence[Value]:
        """One value for each sample. Samples are distinct and no output is blank."""


class SystemScorer(Scorer):
    @abstractmethod
    def score_systems(self, systems: Mapping[str, Sequence[Sample]]) -> Mapping[str, Value]:
        """One value for each system from all its outputs. `settings` is asked afterwards."""


@dataclass(frozen=True)
class Metric:
    name: str
    description: str
    direction: Direction
    scorer: type[Scorer]
    against: Against | None = None
    # Metrics of one family share their options, which are set as `family.option=value`.
    family: str = ""

    def __post_init__(self) -> None:
        object.__setattr__(self, "family", self.family or self.name)

    @property
    def higher_is_better(self) -> bool | None:
        return None if self.direction == "neither" else self.direction == "higher"

    @property
    def level(self) -> Literal["output", "system"]:
        return "system" if issubclass(self.scorer, SystemScorer) else "output"


def against_both(
    name: str, description: str, direction: Direction, scorer: type[Scorer], family: str = ""
) -> list[Metric]:
    """`name` compares with the reference, and `name_input` with the input."""
    sides: dict[str, Against] = {name: "reference", f"{name}_input": "input"}
    return [
        Metric(key, f"{description}, against the {side}", direction, scorer, side, family or name)
        for key, side in sides.items()
    ]
