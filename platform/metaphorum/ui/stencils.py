"""Drawing a template once with holes, and filling those for each request.

Drawing an annotator's page takes longer than storing their answer.
"""

import secrets
from collections.abc import Hashable, Mapping
from functools import lru_cache
from typing import Any

from django.template.loader import render_to_string
from django.utils.html import conditional_escape
from django.utils.translation import get_language

# Unguessable, so that no user's text can pass for a hole.
_MARK = secrets.token_hex(16)


def fill(template: str, *, fixed: Mapping[str, Hashable], holes: Mapping[str, str]) -> str:
    """The template may print a hole or test whether it is empty, but not filter it.

    It sees nothing but these names, which may be dotted, with numbers for the places in a list.
    A stencil is kept for each set of `fixed`.
    """
    filled = tuple(name for name, value in holes.items() if value)
    parts = list(_stencil(template, get_language(), tuple(fixed.items()), filled))
    escaped = {name: conditional_escape(holes[name]) for name in filled}
    parts[1::2] = [escaped[name] for name in parts[1::2]]
    return "".join(parts)


@lru_cache(maxsize=512)
def _stencil(
    template: str, _language: str, fixed: tuple[tuple[str, Hashable], ...], holes: tuple[str, ...]
) -> tuple[str, ...]:
    """Constant text and the names of holes, in turn."""
    context: dict[str, Any] = {}
    for name, value in (*fixed, *((hole, f"{_MARK}{hole}{_MARK}") for hole in holes)):
        *parents, last = name.split(".")
        level = context
        for parent in parents:
            level = level.setdefault(parent, {})
        level[last] = value
    return tuple(render_to_string(template, _with_lists(context)).split(_MARK))


def _with_lists(level: Any) -> Any:
    if not isinstance(level, dict):
        return level
    if level and all(name.isdecimal() for name in level):
        return [_with_lists(level[name]) for name in sorted(level, key=int)]
    return {name: _with_lists(value) for name, value in level.items()}
