"""Prompt templates: `{text}` and any other column of the item, with `{{` for a brace.

`str.format` is not used, because it would let a template read attributes of Python objects.
"""

import re

from generation.modelling.examples import Example
from metaphorum.errors import InputError

_PLACEHOLDER = re.compile(r"\{\{|\}\}|\{([^{}]+)\}")


def prompt_fields(template: str) -> list[str]:
    return list(dict.fromkeys(name for name in _PLACEHOLDER.findall(template) if name))


def fill_prompt(template: str, example: Example) -> str:
    columns = {name: value for name, value in example.columns().items() if value not in ("", None)}

    def fill(match: re.Match[str]) -> str:
        name = match[1]
        if name is None:
            return match[0][0]
        if name not in columns:
            raise InputError(
                f"The template needs {{{name}}}, but item {example.key} has only: "
                f"{', '.join(columns)}. Add that column to the items, or change the template."
            )
        return str(columns[name])

    return _PLACEHOLDER.sub(fill, template)
