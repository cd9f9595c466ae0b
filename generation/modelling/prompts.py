"""Prompt templates: `{text}` and any other column of the item, with `{{` for a brace.

`str.format` is not used, because it would let a template read attributes of Python objects.
"""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, TypeAdapter, ValidationError

from generation.modelling.examples import Example
from metaphorum.errors import InputError
from metaphorum.wording import gettext

_PLACEHOLDER = re.compile(r"\{\{|\}\}|\{([^{}]+)\}|(?P<lone>[{}])")


def prompt_fields(template: str) -> list[str]:
    return list(dict.fromkeys(name for name, _ in _PLACEHOLDER.findall(template) if name))


def double_lone_braces(template: str) -> str:
    """Checkpoints of 0.1.0 were trained with a lone brace read as a brace."""
    return _PLACEHOLDER.sub(lambda match: match[0] + (match["lone"] or ""), template)


def _well_formed(template: str) -> str:
    for match in _PLACEHOLDER.finditer(template):
        if match["lone"]:
            around = template[max(match.start() - 12, 0) : match.end() + 12]
            raise ValueError(
                gettext(
                    "the {brace} in “{around}” belongs to no column. Write a column as {{text}}, "
                    "and a plain brace as {brace}{brace}",
                    brace=match[0],
                    around=around,
                )
            )
    return template


def names_a_column(template: str) -> str:
    if not prompt_fields(template):
        raise ValueError(
            gettext(
                "the template names no column, so it is the same for every item. Put {text} where "
                "the item's text belongs"
            )
        )
    return template


Template = Annotated[str, AfterValidator(_well_formed)]
ItemTemplate = Annotated[Template, AfterValidator(names_a_column)]
"""A template that differs from item to item."""
ItemTemplateOrEmpty = Annotated[
    Template, AfterValidator(lambda template: template and names_a_column(template))
]


def fill_prompt(template: str, example: Example) -> str:
    columns = {name: value for name, value in example.columns().items() if value not in ("", None)}

    def fill(match: re.Match[str]) -> str:
        name = match[1]
        if name is None:
            return match[0][0]
        if name not in columns:
            raise InputError(
                gettext(
                    "The template needs {{{name}}}, but item {key} has only: {known}. Add that "
                    "column to the items, or change the template.",
                    name=name,
                    key=example.key,
                    known=", ".join(columns),
                )
            )
        return str(columns[name])

    return _PLACEHOLDER.sub(fill, template)


class _Turn(BaseModel):
    role: Literal["system", "user", "assistant"]
    content: str


_TURNS = TypeAdapter(list[_Turn])


def conversation(
    item: Example, *, prompt: str, system_prompt: str, history: str | None
) -> list[dict[str, str]]:
    """The system prompt, the earlier turns in the column `history`, then the user's prompt."""
    turns = _earlier_turns(item, history) if history else []
    if system_prompt:
        if turns and turns[0].role == "system":
            raise InputError(
                gettext(
                    "Item {key} has a system turn of its own. Leave system_prompt out.",
                    key=item.key,
                )
            )
        turns.insert(0, _Turn(role="system", content=fill_prompt(system_prompt, item)))
    if prompt:
        turns.append(_Turn(role="user", content=fill_prompt(prompt, item)))
    elif history and not (turns and turns[-1].role == "user"):
        raise InputError(
            gettext(
                "With an empty prompt, the turns of item {key} must end with the user's.",
                key=item.key,
            )
        )
    return [turn.model_dump() for turn in turns]


def _earlier_turns(item: Example, column: str) -> list[_Turn]:
    cell = item.columns().get(column)
    try:
        return _TURNS.validate_json(cell) if isinstance(cell, str) else _TURNS.validate_python(cell)
    except ValidationError as error:
        raise InputError(
            gettext(
                "Item {key} has no turns in a column “{column}”. Give it a JSON "
                'list such as [{{"role": "user", "content": "Hi"}}, {{"role": '
                '"assistant", "content": "Hello"}}], or [] for none.',
                key=item.key,
                column=column,
            )
        ) from error
