"""A user's text as HTML: as it is written, as code, as Markdown or as a conversation."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from html import escape
from itertools import groupby
from typing import Any, Literal

from django.utils.safestring import SafeString, mark_safe
from django.utils.translation import get_language, pgettext_lazy
from django.utils.translation import gettext as _

from metaphorum.conversations import Turn, turns_of
from metaphorum.ui.highlighting import code_block
from metaphorum.ui.inert_markdown import render_inert
from metaphorum.ui.writing_systems import Tag, has_right_to_left, tag_of

Format = Literal["text", "markdown", "code", "chat"]

# Parsing more would hold up the other annotators' pages.
LONGEST_RENDERED = 200_000
_LONGEST_KEPT = 30_000
_LONE_RETURN = re.compile(r"\r(?!\n)")
_SPEAKERS = {
    "user": pgettext_lazy("speaker in a conversation", "User"),
    "assistant": pgettext_lazy("speaker in a conversation", "Assistant"),
    "system": pgettext_lazy("speaker in a conversation", "Instructions"),
    "tool": pgettext_lazy("speaker in a conversation", "Tool"),
}


def as_written(text: str, tag: Tag) -> SafeString:
    """Escaped, with every character and line break."""
    has_code = "```" in text or "\n  " in text or "\n\t" in text
    body = "".join(_mixed_lines(text)) if has_code and tag.dir == "rtl" else _escaped(text)
    kind = "text with-code" if has_code and tag.dir == "ltr" else "text"
    return mark_safe(
        f'<span class="{kind}" lang="{escape(tag.lang)}" dir="{tag.dir}">{body}</span>'
    )


def rendered(
    text: str,
    format: Format,
    language: str | None = None,
    *,
    likely: tuple[str, ...] = (),
    code_language: str = "",
) -> SafeString | None:
    """None where the text is better shown as it is written. The languages are as for `tag_of`."""
    if format == "text" or len(text) > LONGEST_RENDERED:
        return None
    # Several annotators get the same text, one soon after the other.
    render = _render if len(text) <= _LONGEST_KEPT else _render.__wrapped__
    return render(text, format, language, likely, code_language, get_language())


def readable(text: str) -> str:
    """A conversation's speakers and words without its JSON, or else the text itself."""
    lines = (f"{turn['role']}: {words}" for turn in turns_of(text) for words in _parts(turn)[0])
    return "\n".join(lines) or text


@lru_cache(maxsize=256)
def _render(
    text: str,
    format: Format,
    language: str | None,
    likely: tuple[str, ...],
    code_language: str,
    _interface: str,
) -> SafeString | None:
    if format == "code":
        return mark_safe(f'<div class="rendered">{code_block(text, code_language)}</div>')
    if format == "chat" and (turns := turns_of(text)):
        drawn = "".join(_turn(turn, language, likely) for turn in turns)
        return mark_safe(f'<ol class="chat">{drawn}</ol>')
    return _markdown(text, tag_of(text, language, likely=likely))


def _markdown(text: str, tag: Tag) -> SafeString | None:
    if not (body := render_inert(text, tag.lang)):
        return None
    return mark_safe(
        f'<div class="rendered" lang="{escape(tag.lang)}" dir="{tag.dir}">{body}</div>'
    )


def _turn(turn: Turn, language: str | None, likely: Sequence[str]) -> str:
    (texts, others), role = _parts(turn), turn["role"]
    tags = [tag_of(text, language, likely=likely) for text in texts]
    drawn: list[str] = [
        _markdown(text, tag) or as_written(text, tag) for text, tag in zip(texts, tags, strict=True)
    ]
    for other in others:
        written = code_block(json.dumps(other, ensure_ascii=False, indent=2), "json")
        drawn.append(f'<div class="rendered">{written}</div>')
    if not drawn:
        empty = _("(This text is empty.)")
        drawn.append(f'<em class="muted">{escape(empty)}</em>')
    speaker = f'<p class="speaker">{escape(str(_SPEAKERS.get(role, role)))}</p>'
    return f'<li class="{role if role in _SPEAKERS else "other"}">{speaker}{"".join(drawn)}</li>'


def _parts(turn: Turn) -> tuple[list[str], list[Any]]:
    """A turn's texts, and all else that it holds, such as a picture or the call of a tool."""
    texts, others, content = [], [], turn.get("content")
    for part in content if isinstance(content, list) else [content]:
        if isinstance(part, dict) and part.keys() == {"type", "text"} and part["type"] == "text":
            part = part["text"]
        if isinstance(part, str):
            texts.append(part)
        elif part is not None:
            others.append(part)
    rest = {k: v for k, v in turn.items() if k not in ("role", "content") and v not in (None, [])}
    return [text for text in texts if text], [*others, rest] if rest else others


def _escaped(text: str) -> str:
    escaped = escape(text)
    if "\r" in escaped:
        # HTML reads a bare carriage return as a line feed, and breaks no line at an escaped one.
        escaped = _LONE_RETURN.sub("\r<br>", escaped).replace("\r", "&#13;")
    return escaped


def _mixed_lines(text: str) -> Iterator[str]:
    """Code in a right-to-left text keeps its order, and its indentation on the left."""
    for is_code, run in groupby(_code_lines(re.split(r"(?<=\n)", text)), key=lambda line: line[0]):
        lines = _escaped("".join(line for _is_code, line in run))
        yield f'<bdi class="lines" dir="ltr">{lines}</bdi>' if is_code and lines else lines


def _code_lines(lines: Iterable[str]) -> Iterator[tuple[bool, str]]:
    fenced = False
    for line in lines:
        is_fence = line.lstrip().startswith("```") and line.count("```") == 1
        fenced ^= is_fence
        yield fenced or is_fence or not has_right_to_left(line), line
