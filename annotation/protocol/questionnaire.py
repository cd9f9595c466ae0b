"""Questions about the annotators themselves, asked once before the work or once after it."""

from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any, Literal, Self

from django.utils.datastructures import MultiValueDict
from pydantic import ValidationError, model_serializer, model_validator

from annotation.protocol.presets import load_questionnaire
from annotation.protocol.questions.base import Points, Question, Sent, Word
from annotation.protocol.stimulus import Stimulus
from annotation.stats.criteria import Criterion
from metaphorum.errors import InputError, describe_faults
from metaphorum.wording import gettext, setting

When = Literal["before", "after"]

DECLINED = "[prefer not to say]"
"""What is sent and stored for that answer, whatever the question's type."""
NOTHING_SHOWN = Stimulus("")
_BANDS = 5


class Personal(Question):
    """A question that may be declined. A round file has its keys beside those of `asked`."""

    template = "protocol/questions/personal.html"

    asked: Question
    when: When = "before"
    # A condition of entry: only people who give one of these answers take part.
    admit: list[Word] = []

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not stands_alone(type(self.asked)) or self.asked.each:
            raise ValueError(gettext("a questionnaire shows no text, so it cannot ask about one"))
        if self.admit and (self.when != "before" or not self.required):
            raise ValueError(
                gettext(
                    "{admit} needs a required question with {when}",
                    admit=setting("admit"),
                    when=setting("when", "before"),
                )
            )
        if stray := set(self.admit) - dict(self.points()).keys():
            raise ValueError(
                gettext(
                    "{admit} names {answer!r}, which is no option or scale point",
                    admit=setting("admit"),
                    answer=min(stray),
                )
            )
        return self

    @model_serializer
    def _as_written(self) -> dict[str, Any]:
        return self.asked.model_dump(mode="json") | {"when": self.when, "admit": self.admit}

    def points(self) -> Points:
        return self.asked.points()

    def outline(self) -> str:
        return self.asked.outline()

    def widget(self, value: Sent | None) -> dict[str, Any]:
        declined = value == DECLINED
        return {
            "own": self.asked.widget(None if declined else value),
            "declined": declined,
            "sent": DECLINED,
            "is_one_of": bool(self.points()) and not self.criteria()[0].option_of,
        }

    def read_form(self, form: MultiValueDict[str, str], field: str) -> Sent | None:
        return DECLINED if DECLINED in form.getlist(field) else self.asked.read_form(form, field)

    def parse(self, sent: Sent, shown: Stimulus | None = None) -> str:
        return DECLINED if sent == DECLINED else self.asked.parse(sent, shown)

    def meets(self, value: str, answers: Collection[str]) -> bool:
        return value != DECLINED and self.asked.meets(value, answers)

    def admits(self, value: str | None) -> bool:
        """None is a question that `ask_if` did not put to them."""
        return not self.admit or value is None or self.meets(value, self.admit)

    def simulate(self, share: float, shown: Stimulus) -> Sent:
        """Simulated annotators meet the conditions of entry."""
        tries = (self.asked.simulate(each, shown) for each in (share, 1))
        return next((s for s in tries if self.admits(self.parse(s))), None) or self.admit[0]

    def criteria(self) -> list[Criterion]:
        """Free text puts nobody into a group."""
        return [each for each in self.asked.criteria() if each.is_measured]

    def observations(self, value: str) -> Iterable[tuple[str, str]]:
        """The person's group on each criterion. A slider's range is cut into equal bands."""
        criteria = self.criteria()
        if value == DECLINED or not criteria:
            return [(each.name, DECLINED) for each in criteria]
        low, high = criteria[0].minimum, criteria[0].maximum
        if self.points() or low is None or high is None:
            return self.asked.observations(value)
        band = min(int((float(value) - low) * _BANDS / (high - low)), _BANDS - 1)
        start, end = (low + (high - low) * edge / _BANDS for edge in (band, band + 1))
        return [(self.name, f"{start:g} to {'' if band == _BANDS - 1 else 'under '}{end:g}")]


def stands_alone(kind: type[Question]) -> bool:
    """Whether questions of this type make sense with no text on the screen."""
    return not (kind.needs_source or kind.design or kind.compares)


def personal_questions(written: list[Any], build: Callable[[Any], Question]) -> list[Personal]:
    """From a round file's tables, of which `preset = NAME` stands for several."""
    tables: list[Mapping[str, Any]] = []
    for table in written:
        if not isinstance(table, Mapping):
            raise ValueError(gettext("write each question as a table: [[questionnaire]]"))
        try:
            tables += load_questionnaire(table["preset"]) if set(table) == {"preset"} else [table]
        except InputError as error:
            raise ValueError(str(error).removesuffix(".")) from None
    return [_personal(dict(table), build) for table in tables]


def _personal(table: dict[str, Any], build: Callable[[Any], Question]) -> Personal:
    own = {key: table.pop(key) for key in ("when", "admit") if key in table}
    asked = build(table)
    shared = {key: getattr(asked, key) for key in Question.model_fields}
    try:
        return Personal(asked=asked, **shared, **own)
    except ValidationError as error:
        raise ValueError(f"{asked.name}: {describe_faults(error)}") from None
