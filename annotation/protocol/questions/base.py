"""What all types of question share."""

import json
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Annotated, Any, ClassVar, Literal, Self

from django.utils.datastructures import MultiValueDict
from django.utils.translation import gettext as _
from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from annotation.protocol.stimulus import LETTERS, Stimulus
from annotation.stats.criteria import Criterion
from metaphorum.errors import InputError
from metaphorum.registry import Registry
from metaphorum.tables.findings import quote

Sent = str | list[Any] | dict[str, Any]
"""An answer as a form or the API gives it. Its stored text is a valid one too."""
Points = list[tuple[str, str]]
"""Answers, each with its description."""
Design = Literal["pairs", "baseline", "all", "blocks"]

ERASED = "[erased]"

Word = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]


class Settings(BaseModel):
    """Part of a round file. A misspelt key is an error, not a setting that is ignored."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False
    )


class Condition(Settings):
    question: Word
    answers: list[Word] = Field(min_length=1)


@dataclass(frozen=True)
class Instrument:
    """How a question is answered, in English for a paper, and in the terms of its datasheet."""

    summary: str
    elicitation: str = ""
    control: str = ""
    size: int | None = None
    """How many answers are possible."""
    mode: str = "Absolute"
    unknown: str = ""
    """What imported answers cannot show, so that their authors have to say it."""


@dataclass(frozen=True)
class Part:
    """One row of a question that takes several answers, such as a rank for each text."""

    key: str
    question: "Question"
    widget: dict[str, Any]
    letter: str = ""
    """That of the text which it is about."""
    label: str = ""


class Question(Settings):
    """Owns what its answers mean. An answer is stored as one text, which only its question reads.

    A new type needs `template`, `parse`, `criteria`, and `points` or `simulate`. The other
    methods suit an answer that is one category.
    """

    title: ClassVar[str] = ""
    """The type's name in the draft's form."""
    template: ClassVar[str]
    """Renders the inputs from `question`, `field` (their name), `required` and `widget`."""
    distance_in_points: ClassVar[bool] = False
    """Whether `distance` counts a scale's points. Otherwise it runs from 0 to 1."""
    needs_source: ClassVar[bool] = False
    """Whether its screen shows the judged texts as they are written, whatever their display.
    Only then may `widget_for` read them."""
    design: ClassVar[Design | None] = None
    """For a question that needs a line-up: the one that it gets if the round names none."""
    compares: ClassVar[bool] = False
    most_texts: ClassVar[int] = len(LETTERS)
    scores_items: ClassVar[bool] = False
    """Whether it can compare items themselves, and not only the outputs for one."""

    name: Word
    type: str
    prompt: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=2000)]
    help: str = Field("", max_length=5000)
    show_input: bool = True
    required: bool = True
    ask_if: Condition | None = None
    lower_is_better: bool = False
    each: bool = Field(False, exclude_if=lambda each: not each)

    @classmethod
    def variant(cls, settings: Mapping[str, Any]) -> "QuestionType":
        """The class for these settings, where one `type` has several."""
        return cls

    @classmethod
    def inferred(cls, values: Iterable[str]) -> dict[str, Any]:
        """The settings that imported answers show, for a type with answers of its own kind."""
        return {}

    @property
    def single(self) -> "Question":
        """What is asked about one text, where this asks it about each of a line-up's."""
        return self

    # Asking

    def applies_to(self, shown: Stimulus) -> bool:
        """Where all systems wrote one text, there is nothing to compare or to give reasons for."""
        return len(shown.order) != 1

    def points(self) -> Points:
        """The answers that the page lists and that `ask_if` can name, if they can be listed."""
        return []

    def widget(self, value: Sent | None) -> dict[str, Any]:
        """What the template needs to show an answer, which may be a faulty one."""
        return {"value": value or ""}

    def widget_for(self, value: Sent | None, shown: Stimulus) -> dict[str, Any]:
        """Without `needs_source`, blank screens are drawn once for each `shown.order`."""
        return self.widget(value)

    def parts(self, value: Sent | None, shown: Stimulus) -> list[Part]:
        """Rows that take the place of the question's own inputs."""
        return []

    def hint(self) -> str:
        """How the rows are answered."""
        return ""

    def read_form(self, form: MultiValueDict[str, str], field: str) -> Sent | None:
        return form.get(field)

    def parse(self, sent: Sent, shown: Stimulus | None = None) -> str:
        """The text to store, which is equal for equal answers. Raises InputError.

        `shown` is None where the texts are not known, as for imported judgments.
        """
        raise NotImplementedError

    def meets(self, value: str, answers: Collection[str]) -> bool:
        """Whether a question that is asked after these `answers` follows this one."""
        return value in answers

    def after(self, earlier: "Question", value: str | None) -> Self | None:
        """As it is asked, if at all, once the question that `ask_if` names has this answer."""
        answers = self.ask_if.answers if self.ask_if else ()
        return self if value is not None and earlier.meets(value, answers) else None

    def places(self, answers: Collection[str]) -> list[int]:
        """Which of the question's boxes, in the page's order, meet a condition."""
        return [place for place, point in enumerate(self.points()) if point[0] in answers]

    def simulate_from(self, share_of: Callable[[Stimulus], float], shown: Stimulus) -> Sent:
        """Like `simulate`, for somebody with an opinion of any text."""
        return self.simulate(share_of(shown), shown)

    def simulate(self, share: float, shown: Stimulus) -> Sent:
        """A made-up answer. `share` runs from 0, for the first answer, to 1."""
        points = self.points()
        return points[round(share * (len(points) - 1))][0]

    # Asking a model, which knows a line-up's slots 1, 2, … as A, B, …

    def for_model(self, shown: Stimulus) -> str:
        """In English, what JSON to answer with. It may not read the texts."""
        if points := self.points():
            return f"Answer with one of:\n{listed_for_model(points)}"
        example = json.dumps(self.simulate(0.5, Stimulus("", ("A text.",))), ensure_ascii=False)
        return f"Answer in the form of this example: {example}. {self.outline()}".strip()

    def read_model(self, given: Sent, shown: Stimulus) -> str:
        """Like `parse`, for what `for_model` asked for. Its numbers come as text."""
        return self.parse(given, shown)

    # Reading stored answers

    def criteria(self) -> list[Criterion]:
        raise NotImplementedError

    def observations(self, value: str) -> Iterable[tuple[str, str]]:
        """What an answer says on each criterion, by the criterion's name."""
        return [(self.name, value)]

    def by_slot(self, value: str) -> list[tuple[int, str | None]]:
        """With `each`: what `single` was answered for each text."""
        return []

    def describe(self, value: str) -> str:
        return value

    def moved(self, value: str, to: Mapping[int, int]) -> str:
        """The same answer after each slot's text has gone `to` another slot.

        Raises LookupError if the answer is about another number of texts.
        """
        return value

    def refitted(self, value: str, was: Stimulus, now: Stimulus) -> str:
        """The same answer after its texts were spelt otherwise, as by detokenising."""
        return value

    def describe_as_seen(self, value: str, shown: Stimulus) -> str:
        """With the letters that the texts had in this order."""
        return self.describe(self.moved(value, shown.places))

    def erased(self, value: str) -> str:
        """The answer without anything that the annotator wrote in their own words."""
        return value

    # Gold

    @property
    def can_be_gold(self) -> bool:
        return any(criterion.is_measured for criterion in self.criteria())

    def gold(self, written: str) -> str:
        """The expected answer, from a cell of a table. Raises InputError."""
        return self.parse(written)

    def gold_for(self, written: str, shown: Stimulus) -> str:
        """Like `gold`, where the cell may quote the text."""
        return self.gold(written)

    def _no_gold(self, written: str, allowed: str) -> InputError:
        return InputError(
            _("%(value)s is no answer to %(question)s, which takes %(allowed)s.")
            % {"value": quote(written), "question": self.name, "allowed": allowed}
        )

    def distance(self, gold: str, given: str) -> Fraction:
        return Fraction(gold != given)

    def distances(self, gold: str, given: str) -> list[Fraction]:
        """One for each judgment that the answer holds."""
        return [self.distance(gold, given)]

    def consensus(self, votes: Sequence[str]) -> tuple[str, float]:
        """The answer that is nearest to all votes, and their dissent from it, from 0 to 1."""
        dissents = {
            answer: float(sum(self.distance(answer, vote) for vote in votes) / len(votes))
            for answer in dict.fromkeys(votes)
        }
        return min(dissents.items(), key=lambda found: found[1])

    # The write-up

    def instrument(self, imported: Iterable[str] | None = None) -> Instrument:
        """`imported` holds the distinct answers, where the question was worked out from them."""
        return Instrument(f"a question of the type {self.type}")

    # The managers' pages

    def outline(self) -> str:
        """The possible answers, in one line."""
        return "; ".join(f"{value} = {label}" if label else value for value, label in self.points())

    def listed(self) -> Points:
        """The lines under "Answers" in the draft's form."""
        return self.points()

    @classmethod
    def from_listed(cls, lines: Mapping[str, str], kept: Mapping[str, Any]) -> dict[str, Any]:
        """The settings that those lines give, where `kept` are the others. Raises InputError."""
        return {}


# Inside the class, `type` is the field.
QuestionType = type[Question]


def as_text(sent: Sent) -> str:
    if not isinstance(sent, str):
        raise InputError(_("This question takes one answer."))
    return sent


def listed_for_model(points: Points) -> str:
    named = ((json.dumps(value, ensure_ascii=False), label) for value, label in points)
    return "\n".join(f"- {value}: {label}" if label else f"- {value}" for value, label in named)


def slot_lettered(letter: object, shown: Stimulus) -> int:
    """That of the text which a model calls "A" or "Text A"."""
    slots = dict(zip(LETTERS, shown.order, strict=False))
    if (slot := slots.get(str(letter).upper().strip().removeprefix("TEXT "))) is None:
        raise InputError(_("Choose one of: %(options)s.") % {"options": ", ".join(slots)})
    return slot


def is_blank(sent: Sent | None) -> bool:
    return sent is None or (isinstance(sent, str) and not sent.strip())


def decoded(sent: Sent | None) -> Any:
    """A list or an object, also from its stored text. None for anything else."""
    try:
        found = json.loads(sent) if isinstance(sent, str) else sent
    except (ValueError, RecursionError):
        return None
    return found if isinstance(found, list | dict) else None


def part_field(field: str, key: object) -> str:
    return f"{field}@{key}"


def with_keys(points: Points, *, numbered: bool) -> list[tuple[str, str, str]]:
    """Each point's key, value and description. An answer that is a digit has that digit as key."""
    if all(len(value) == 1 and value in "0123456789" for value, _label in points):
        return [(value, value, label) for value, label in points]
    keys = "1234567890" if numbered else ""
    return [(keys[place : place + 1], *point) for place, point in enumerate(points)]


QUESTION_TYPES: Registry[QuestionType] = Registry("question type", "annotation.protocol.questions")
