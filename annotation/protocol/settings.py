"""A round's questions and rules, which launch freezes."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import Annotated, Any, Literal, Self

from pydantic import (
    Field,
    SerializeAsAny,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from annotation.protocol.adaptive import MOST_WEIGHTED_OPTIONS, Adaptive
from annotation.protocol.display import Display, Language
from annotation.protocol.lineup import Lineup
from annotation.protocol.questionnaire import Personal, personal_questions
from annotation.protocol.questions.base import QUESTION_TYPES, Question, Settings, Word
from annotation.protocol.questions.each import Each
from annotation.stats.criteria import Criterion
from annotation.stats.vocabulary import Method
from metaphorum.conversations import conversation_text, turns_of
from metaphorum.errors import InputError, describe_faults
from metaphorum.text import CopyRule, detokenise
from metaphorum.ui.displays import Format
from metaphorum.wording import gettext, setting

MOST_CRITERIA = 200
_LONGEST_NAME = 200


class Protocol(Settings):
    title: str = Field("", max_length=200)
    preset: str | None = None
    questions: list[SerializeAsAny[Question]] = Field(min_length=1, max_length=200)
    questionnaire: list[Personal] = Field([], max_length=100, exclude_if=lambda own: not own)
    lineup: Lineup | None = Field(None, validate_default=True, exclude_if=lambda own: own is None)
    layout: Literal["together", "separate"] = "together"
    # Empty in a labelling round, whose units are the items themselves.
    systems: list[str] = []
    # The name under which the items' references are rated like one more system.
    reference_system: Word | None = None
    annotators_per_unit: int = Field(3, ge=1, le=1000)
    adaptive: Adaptive | None = None
    seed: int = Field(1, ge=0, lt=2**63)
    sample_items: int | None = Field(None, ge=1, lt=2**31)
    outputs_per_item: int = Field(1, ge=1, le=100)
    pick_outputs: Literal["best", "random"] = "best"
    copy_rule: CopyRule = "normalised"
    rate_copies: bool = True
    detokenise: bool = False
    show_fields: list[Word] = []
    display: Display = Display()
    # Of the judged texts; of the inputs, and of the guidelines and questions, where they differ.
    language: Language | None = None
    input_language: Language | None = None
    guidelines_language: Language | None = None
    # Only items whose fields have these values, or one of them.
    where: dict[Word, Annotated[list[str], Field(min_length=1)]] = {}
    max_tasks_per_annotator: int | None = Field(None, ge=1, lt=2**31)
    lease_minutes: float = Field(30, gt=0, le=7 * 24 * 60)
    planned_pairs: list[tuple[str, str]] = []
    # The item field that names documents, or "none". Without it, a field named `document` does.
    document: Word | None = None
    # New drafts set it. Rounds and bundles that lack the key drew and showed each item alone.
    whole_documents: bool = False
    # Settings that other apps define; see `annotation.rounds.sections`.
    sections: dict[str, dict[str, Any]] = {}

    @field_validator("questions", mode="before")
    @classmethod
    def _build_questions(cls, questions: Any) -> Any:
        return _linked(map(_question, questions)) if isinstance(questions, list) else questions

    @field_validator("questionnaire", mode="before")
    @classmethod
    def _build_questionnaire(cls, written: Any) -> Any:
        if not isinstance(written, list):
            return written
        questions = personal_questions(written, _question)
        names = Counter(question.name for question in questions)
        names.update(c.name for question in questions for c in question.criteria() if c.option_of)
        for place, question in enumerate(questions):
            earlier = {each.name: each for each in questions[:place] if each.when == question.when}
            _check_condition(question, earlier)
        if twice := [name for name, times in names.items() if times > 1]:
            raise ValueError(gettext("two questions are named {name!r}", name=twice[0]))
        return questions

    @field_validator("where", mode="before")
    @classmethod
    def _list_values(cls, where: Any) -> Any:
        if not isinstance(where, dict):
            return where
        return {
            name: list(map(field_text, values if isinstance(values, list) else [values]))
            for name, values in where.items()
        }

    @model_validator(mode="after")
    def _check_display(self) -> Self:
        display = self.display
        if stray := display.fields.keys() - set(self.show_fields):
            raise ValueError(
                gettext(
                    "display.fields names {name!r}, which is not in {shown}",
                    name=min(stray),
                    shown=setting("show_fields"),
                )
            )
        if self.detokenise and not self.is_labelling and "code" in (display.input, display.output):
            raise ValueError(
                gettext(
                    "{tidying} would change code, which needs {off}",
                    tidying=setting("detokenise"),
                    off=setting("detokenise", False),
                )
            )
        return self

    @field_validator("lineup")
    @classmethod
    def _lineup_by_questions(cls, lineup: Lineup | None, info: ValidationInfo) -> Lineup | None:
        """Without `[lineup]`, a question that needs one gets its usual design."""
        needed = {question.design for question in info.data.get("questions", ())}
        usual = [design for design in ("pairs", "all", "blocks") if design in needed]
        return lineup or (Lineup.model_validate({"design": usual[0]}) if usual else None)

    @model_validator(mode="after")
    def _check_lineup(self) -> Self:
        if self.lineup:
            self.lineup.check(self)
        return self

    @model_validator(mode="after")
    def _check_references(self) -> Self:
        earlier: dict[str, Question] = {}
        for question in self.questions:
            if question.name in earlier:
                raise ValueError(gettext("two questions are named {name!r}", name=question.name))
            _check_condition(question, earlier)
            earlier[question.name] = question
        if len(set(self.rated_systems)) < len(self.rated_systems):
            raise ValueError(
                gettext(
                    "a system is named twice among {systems} and {reference}",
                    systems=setting("systems"),
                    reference=setting("reference_system"),
                )
            )
        for pair in self.planned_pairs:
            if pair[0] == pair[1] or not set(pair) <= set(self.rated_systems):
                raise ValueError(
                    gettext("the planned pair {pair} must name two rated systems", pair=list(pair))
                )
        return self

    @model_validator(mode="after")
    def _check_criteria(self) -> Self:
        names = Counter(each.name for question in self.questions for each in question.criteria())
        if names.total() > MOST_CRITERIA:
            raise ValueError(
                gettext(
                    "a round has at most {most} criteria, and each option of a multi-select "
                    "question is one",
                    most=MOST_CRITERIA,
                )
            )
        for name, times in names.items():
            if times > 1:
                raise ValueError(gettext("two criteria would be named {name!r}", name=name))
            if len(name) > _LONGEST_NAME:
                raise ValueError(
                    gettext(
                        "the name {name!r} is longer than {most} characters",
                        name=name,
                        most=_LONGEST_NAME,
                    )
                )
        return self

    @model_validator(mode="after")
    def _check_adaptive(self) -> Self:
        if self.adaptive is None:
            return self
        has_means = any(criterion.is_numeric for criterion in self.criteria.values())
        if self.rated_systems or has_means or not self.choice_labels:
            raise ValueError(
                gettext(
                    "adaptive labelling needs a round with no systems, a choice question, and no "
                    "scale or slider, because stopping early would bias their means"
                )
            )
        if self.adaptive.min_annotators >= self.annotators_per_unit:
            raise ValueError(
                gettext(
                    "adaptive.min_annotators must be less than {most}",
                    most=setting("annotators_per_unit"),
                )
            )
        most = max(len(criterion.points) for criterion in self.criteria.values())
        if self.adaptive.rule == "weighted" and most > MOST_WEIGHTED_OPTIONS:
            raise ValueError(
                gettext(
                    "the weighted rule takes at most {most} options; use {rule}",
                    most=MOST_WEIGHTED_OPTIONS,
                    rule=setting("rule", "majority"),
                )
            )
        return self

    @property
    def label_method(self) -> Method:
        """How votes become labels, unless somebody asks for another way."""
        return self.adaptive.label_method if self.adaptive else "majority"

    @property
    def fewest_annotators(self) -> int:
        full_count = self.annotators_per_unit
        return self.adaptive.fewest_votes(full_count) if self.adaptive else full_count

    @cached_property
    def criteria(self) -> dict[str, Criterion]:
        return {
            each.name: replace(each, lower_is_better=True) if question.lower_is_better else each
            for question in self.questions
            for each in question.criteria()
        }

    @cached_property
    def askers(self) -> dict[str, Question]:
        """The question behind each criterion."""
        return {each.name: question for question in self.questions for each in question.criteria()}

    @cached_property
    def choice_labels(self) -> dict[str, list[str | None]]:
        """What each categorical criterion can be answered with. None stands for no answer."""
        labels: dict[str, list[str | None]] = {}
        for name, criterion in self.criteria.items():
            if criterion.is_categorical:
                labels[name] = list(criterion.options)
                if self.askers[name].ask_if or not self.askers[name].required:
                    labels[name].append(None)
        return labels

    @property
    def rated_systems(self) -> list[str]:
        return [*self.systems, *filter(None, [self.reference_system])]

    @property
    def is_labelling(self) -> bool:
        return not self.rated_systems

    @property
    def lineup_outline(self) -> str:
        return self.lineup.outline(self) if self.lineup else ""

    @cached_property
    def screens(self) -> list[list[Question]]:
        """The questions of each of a unit's tasks. A conditional one joins its condition."""
        if self.layout == "together":
            return [list(self.questions)]
        screens: list[list[Question]] = []
        screen_of: dict[str, list[Question]] = {}
        for question in self.questions:
            if question.ask_if is None:
                screens.append([])
            screen = screen_of[question.ask_if.question] if question.ask_if else screens[-1]
            screen.append(question)
            screen_of[question.name] = screen
        return screens

    @cached_property
    def screen_numbers(self) -> dict[str, int]:
        """By the name of a question."""
        return {q.name: number for number, screen in enumerate(self.screens) for q in screen}

    @property
    def conditions(self) -> list[tuple[str, list[str]]]:
        """`where` for a template, in which a field called "items" would hide the method."""
        return list(self.where.items())

    def selects(self, fields: Mapping[str, object]) -> bool:
        """Whether an item with these fields meets `where`."""
        return all(
            name in fields and field_text(fields[name]) in values
            for name, values in self.where.items()
        )

    def as_shown(self, text: str) -> str:
        if not self.detokenise or self.is_labelling:
            return text
        if not (turns := turns_of(text)):
            return detokenise(text)
        for turn in turns:
            if isinstance(turn.get("content"), str):
                turn["content"] = detokenise(turn["content"])
        return conversation_text(turns)

    @property
    def judged_format(self) -> Format:
        """A labelling round judges its inputs, and takes a display under either name."""
        display = self.display
        return display.input if self.is_labelling and display.input != "text" else display.output

    @property
    def judged_language(self) -> str | None:
        return self.language or (self.input_language if self.is_labelling else None)

    @cached_property
    def languages(self) -> tuple[str, ...]:
        """Those that an input or a shown field may be in."""
        return tuple(filter(None, (self.input_language, self.language)))

    @cached_property
    def wording_languages(self) -> tuple[str, ...]:
        """Those that guidelines and questions may be in.

        Latin letters count as English, as studies of German or Czech texts are often worded in it.
        """
        return tuple(filter(None, (self.guidelines_language, "en", self.language, *self.languages)))

    def question(self, name: str) -> Question:
        for question in self.questions:
            if question.name == name:
                return question
        names = ", ".join(question.name for question in self.questions)
        raise InputError(
            gettext(
                "The round has no question {name!r}. Its questions: {names}.",
                name=name,
                names=names,
            )
        )

    def criteria_called(self, name: str) -> list[Criterion]:
        """The criterion of that name, or else all those of the question."""
        return [self.criteria[name]] if name in self.criteria else self.question(name).criteria()

    def observations(self, question: str, value: str | None) -> list[tuple[str, str | None]]:
        """What an answer says on each criterion. No answer is none on any of them."""
        asked = self.question(question).single
        if value is None:
            return [(criterion.name, None) for criterion in asked.criteria()]
        return list(asked.observations(value))


def field_text(value: object) -> str:
    """An item's field as it is shown, and as `where` compares it."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def _question(settings: Any) -> Any:
    if not isinstance(settings, dict):
        return settings
    name = settings.get("name", "a question")
    if "type" not in settings:
        raise ValueError(
            gettext(
                "{name} needs a type: {known}", name=name, known=", ".join(QUESTION_TYPES.all())
            )
        )
    try:
        asked = QUESTION_TYPES.get(str(settings["type"])).variant(settings).model_validate(settings)
    except ValidationError as error:
        raise ValueError(f"{name}: {describe_faults(error)}") from None
    return Each.of(asked) if asked.each else asked


def _linked(questions: Iterable[Question]) -> list[Question]:
    """Tells a question about each text which other such question it follows."""
    linked: list[Question] = []
    for question in questions:
        named = question.ask_if.question if question.each and question.ask_if else None
        earlier = next((each for each in linked if each.each and each.name == named), None)
        linked.append(question.model_copy(update={"follows": earlier}) if earlier else question)
    return linked


def _check_condition(question: Question, earlier: Mapping[str, Question]) -> None:
    if (condition := question.ask_if) is None:
        return
    if condition.question not in earlier:
        raise ValueError(
            gettext(
                "{name}: {condition} must name a question that comes before it",
                name=question.name,
                condition=setting("ask_if"),
            )
        )
    if stray := set(condition.answers) - dict(earlier[condition.question].single.points()).keys():
        raise ValueError(
            gettext(
                "{name}: {answer!r} is no option or scale point of {earlier}",
                name=question.name,
                answer=min(stray),
                earlier=condition.question,
            )
        )


def parse_protocol(settings: Mapping[str, Any]) -> Protocol:
    try:
        return Protocol.model_validate(settings)
    except ValidationError as error:
        raise InputError(
            gettext("The round's settings are not valid. {faults}.", faults=describe_faults(error))
        ) from None


@lru_cache(maxsize=256)
def parsed_settings(as_json: str) -> tuple[Any, Protocol]:
    """Every answer needs its round's protocol, so each is validated once per process."""
    return json.loads(as_json), Protocol.model_validate(json.loads(as_json))
