"""Markdown that nobody has vetted. Nothing in it runs, loads or links out, and nothing is left out.

The parser only reports what it finds. Every tag is written here, and every text is escaped here.
"""

import re
from html import escape
from typing import Any

import pyromark
from django.utils.translation import gettext as _

from metaphorum.ui.highlighting import code_block
from metaphorum.ui.maths import FORMULA, formula
from metaphorum.ui.writing_systems import has_right_to_left, tag_of

_OPTIONS = pyromark.Options.ENABLE_TABLES | pyromark.Options.ENABLE_STRIKETHROUGH
# A browser would squeeze what lies deeper out of sight.
_DEEPEST = 40
# What the parser must not see is replaced by a number between two private characters: formulas,
# HTML, links' definitions, numeric entities, and those characters themselves. Inside code, it is
# put back as it was written.
_HELD = re.compile(
    rf"(?=[$\\<:&\ue000\ue001]) (?: {FORMULA} | (?P<escaped>\\[\\$])"
    r" | < | (?<=\]): | &\# | [\ue000\ue001] )",
    re.VERBOSE,
)
_PLACE = re.compile("\ue000(\\d+)\ue001")
_NUMBER = re.compile(rb"\s*(\d+)")
_WITHIN_A_LINE = {"Emphasis", "Strong", "Strikethrough", "Link"}
_SIMPLE = {
    "Emphasis": "em",
    "Strong": "strong",
    "Strikethrough": "s",
    "BlockQuote": "blockquote",
}


def render_inert(source: str, language: str) -> str | None:
    """None where the text is better shown as it is written."""
    return _Writer(source, language).write()


def without_markup(source: str) -> str:
    """The words alone, on one line. Code, formulas and HTML stay as they were written."""
    return _Writer(source, "").words()


class _Writer:
    def __init__(self, source: str, language: str) -> None:
        self._held: list[re.Match[str]] = []
        self._source = _HELD.sub(self._hold, source)
        self._bytes = self._source.encode()
        self._language = language if has_right_to_left(source) else None
        self._html: list[str] = []
        self._endings: list[str] = []
        self._headings: list[str] = []
        self._first_numbers: list[int | None] = []
        self._alignments: list[str] = []
        self._column = self._cell_end = 0
        self._cell = "td"
        self._code: list[str] | None = None

    def write(self) -> str | None:
        html = self._html
        events: Any = pyromark.events_with_range(self._source, options=_OPTIONS, merge_text=True)
        for event, place in events:
            name, value = _split(event)
            if name == "Text" and self._code is not None:
                self._code.append(value)
            elif name == "Start":
                opening, ending = self._start(*_split(value), place["start"], place["end"])
                html.append(opening)
                self._endings.append(ending)
                if len(self._endings) > _DEEPEST:
                    return None
            elif name == "End":
                self._end(_split(value)[0], place["end"])
            elif name == "Code":
                html.append(f"<code>{escape(self._as_written(value))}</code>")
            elif name in ("SoftBreak", "HardBreak"):
                html.append("<br>\n")
            elif name == "Rule":
                html.append("<hr>")
            else:
                html.append(self._drawn(value))
        return "".join(html)

    def words(self) -> str:
        words = []
        for event in pyromark.events(self._source, options=_OPTIONS):
            name, value = _split(event)
            if name in ("Text", "Code"):
                words.append(value)
            elif name not in ("Start", "End") or _split(value)[0] not in _WITHIN_A_LINE:
                words.append(" ")
        return " ".join(self._as_written("".join(words)).split())

    def _start(self, name: str, value: Any, start: int, end: int) -> tuple[str, str]:
        """The HTML before and after an element's content."""
        match name:
            case "Paragraph":
                return f"<p{self._direction(start, end)}>", "</p>\n"
            case "Heading":
                # A heading keeps its size, and takes a level under the page's with none left out.
                size = value["level"].lower()
                self._headings = [*(above for above in self._headings if above < size), size]
                tag = f"h{min(len(self._headings) + 1, 6)}"
                return f'<{tag} class="{size}"{self._direction(start, end)}>', f"</{tag}>\n"
            case "List":
                direction = "" if self._first_numbers else self._direction(start, end)
                self._first_numbers.append(value)
                if value is None:
                    return f"<ul{direction}>", "</ul>"
                return f'<ol start="{value:d}"{direction}>', "</ol>"
            case "Item":
                # A list that counts 1, 2, 4 is not corrected. One that repeats 1 counts on.
                number = _NUMBER.match(self._bytes, start)
                if number and int(number[1]) != self._first_numbers[-1]:
                    return f'<li value="{int(number[1])}">', "</li>\n"
                return "<li>", "</li>\n"
            case "CodeBlock":
                self._code = [_split(value)[1] or ""]
                return "", ""
            case "Link":
                return '<span class="link">', f"</span>{self._target(value)}"
            case "Image":
                label = escape(_("Image"))
                return f'<span class="image"><b>{label}</b> ', f"{self._target(value)}</span>"
            case "Table":
                self._alignments = [
                    "" if each in (None, "None") else f' class="{each.lower()}"' for each in value
                ]
                direction = self._direction(start, end)
                return f'<div class="scrolls" tabindex="0"{direction}><table>', "</table></div>"
            case "TableHead":
                self._cell, self._column = "th", 0
                return "<thead><tr>", "</tr></thead>"
            case "TableRow":
                self._cell, self._column = "td", 0
                return "<tr>", "</tr>\n"
            case "TableCell":
                self._column, self._cell_end = self._column + 1, end
                return f"<{self._cell}{self._alignments[self._column - 1]}>", f"</{self._cell}>"
        tag = _SIMPLE.get(name, "span")
        return f"<{tag}>", f"</{tag}>"

    def _end(self, name: str, end: int) -> None:
        if name == "List":
            self._first_numbers.pop()
        elif name == "CodeBlock" and self._code:
            info, *lines = map(self._as_written, self._code)
            self._html.append(code_block("".join(lines), info.partition(" ")[0], info))
            self._code = None
        elif name == "TableRow":
            # Markdown drops the cells beyond the header's. Here they join the row's last one.
            surplus = self._bytes[self._cell_end : end].decode().strip().removesuffix("|")
            if surplus.strip("| \t"):
                self._html.insert(-1, f" {self._drawn(surplus)}")
        self._html.append(self._endings.pop())

    def _direction(self, start: int, end: int) -> str:
        """A paragraph in English keeps its direction among others in Arabic, and the reverse."""
        if self._language is None:
            return ""
        return f' dir="{tag_of(self._bytes[start:end].decode(), self._language).dir}"'

    def _target(self, link: dict[str, str]) -> str:
        written = self._as_written(" ".join(filter(None, (link["dest_url"], link["title"]))))
        return f' <span class="target" dir="ltr">({escape(written)})</span>'

    def _hold(self, found: re.Match[str]) -> str:
        if found.lastgroup == "escaped":
            return found[0]
        self._held.append(found)
        return f"\ue000{len(self._held) - 1}\ue001"

    def _as_written(self, text: str) -> str:
        return _PLACE.sub(lambda place: self._held[int(place[1])][0], text)

    def _drawn(self, text: str) -> str:
        def draw(place: re.Match[str]) -> str:
            held = self._held[int(place[1])]
            return formula(held) if held.lastgroup else escape(held[0])

        return _PLACE.sub(draw, escape(text, quote=False))


def _split(event: Any) -> tuple[str, Any]:
    """The parser gives a name alone, or a name with its value."""
    return (event, None) if isinstance(event, str) else next(iter(event.items()))
