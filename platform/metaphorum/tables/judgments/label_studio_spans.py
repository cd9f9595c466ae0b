"""Spans from Label Studio.

Older versions count UTF-16 and newer ones code points. The words that it quotes tell which.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

from metaphorum.tables.findings import Findings, quote
from metaphorum.tables.judgments.offsets import from_utf16
from metaphorum.tables.judgments.unfolding import (
    as_cell,
)
from metaphorum.tables.marks import Span, format_spans, span_from
from metaphorum.tables.options import ReadOptions
from metaphorum.wording import gettext


class Region(NamedTuple):
    span: Span
    quoted: str | None
    """None where the project does not save the words."""


def regions_of(value: Any, severity: str = "", note: str = "") -> list[Region]:
    """One for each label of a result's value. None if that is no stretch of plain text."""
    if not isinstance(value, dict) or "labels" not in value:
        return []
    place, quoted = [value.get("start"), value.get("end")], value.get("text")
    labels = value["labels"] or [""]
    spans = (span_from([*place, as_cell(label), severity, note]) for label in labels)
    return [Region(span, quoted) for span in spans if span and not span.is_omission]


def _placed(region: Region, text: str) -> Span | None:
    if region.quoted is None:
        return region.span if region.span.extent.stop <= len(text) else None
    # It writes a line break in the words as a backslash and an n.
    meant = {region.quoted.strip(), region.quoted.replace("\\n", "\n").strip()}
    fitting = (
        s for s in (region.span, from_utf16(region.span, text)) if s.extent.stop <= len(text)
    )
    return next((span for span in fitting if span.words_in(text).strip() in meant), None)


def field_of(region: Region, data: Mapping[str, str], named: str = "") -> str:
    """The task's field that was marked. A result names its tag, which may be called otherwise."""
    fitting = [name for name, text in data.items() if _placed(region, text)]
    if named in data and (named in fitting or not fitting):
        return named
    return max(fitting, key=lambda name: len(data[name]), default="")


def with_marked_field(roles: dict[str, str], marked: list[str], options: ReadOptions) -> str:
    """Gives the commonest marked field its role, unless the user has, and returns that field."""
    if "output" in options.mapping:
        return roles.get("output") or roles.get("input", "")
    field = max(dict.fromkeys(filter(None, marked)), key=marked.count, default="")
    if field and (roles.get("input") != field or roles.keys() & {"system", "output"}):
        for role in [role for role, name in roles.items() if name == field]:
            del roles[role]
        roles["output"] = field
    return field


def as_answer(regions: list[Region], text: str, number: int, findings: Findings) -> str:
    spans = []
    for region in regions:
        if span := _placed(region, text):
            spans.append(span)
        else:
            findings.fault(
                number,
                gettext(
                    "the text does not have {words} from {start} to {end}. Name the field that "
                    "was marked with --map output=FIELD, or correct the span.",
                    words=quote(region.quoted or ""),
                    start=region.span.start,
                    end=region.span.end,
                ),
            )
    return format_spans(spans)
