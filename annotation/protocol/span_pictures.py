"""Spans drawn on their text, for pages that only show them."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from math import ceil
from typing import Any

from django.template.loader import render_to_string
from django.templatetags.static import static
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from annotation.protocol.questions.base import Question
from annotation.protocol.questions.spans import COLOURS, Spans, span_questions
from annotation.protocol.settings import Protocol
from annotation.protocol.stimulus import Stimulus
from metaphorum.tables.marks import Span, read_spans
from metaphorum.ui.writing_systems import tag_of

_MOST_LANES = 6
_SHADES = 3


def pictures(protocol: Protocol, question: Question, value: str, shown: Stimulus) -> str:
    """An answer's spans on each of its texts, with their styles. Empty for other questions."""
    if (asked := span_questions([question]).get(question.name)) is None:
        return ""
    by_slot = dict(question.by_slot(value))
    answers = [(shown.member(slot), by_slot[slot]) for slot in shown.order if by_slot]
    drawn = (
        (picture(asked, each.text, read_spans(answer), protocol.judged_language),)
        for each, answer in answers or [(shown, value)]
        if answer
    )
    styles, drawings = static("protocol/spans.css"), format_html_join("", "{}", drawn)
    return format_html('<link rel="stylesheet" href="{}">{}', styles, drawings)


def picture(question: Spans, text: str, spans: Sequence[Span], language: str | None) -> SafeString:
    """One person's spans, with their labels beneath."""
    runs = []
    for words, covering in _runs(text, {"": spans}):
        if own := covering.get(""):
            kind = f"c{question.colour(own[-1])}{' several' if len(own) > 1 else ''}"
            words = format_html('<mark class="{}">{}</mark>', kind, words)
        runs.append(words)
    return _draw(text, runs, language, [{"chips": _chips(question, text, spans)}])


def overlay(
    question: Spans, text: str, votes: Mapping[str, Sequence[Span]], language: str | None
) -> SafeString:
    """Everybody's: darker where more people agree, and with a line for each while they are few."""
    lanes = {name: n for n, name in enumerate(votes)} if len(votes) <= _MOST_LANES else {}
    runs = []
    for words, covering in _runs(text, votes):
        for lane in (lanes[name] for name in covering if lanes):
            words = format_html('<span class="lane{} c{}">{}</span>', lane, _own(lane), words)
        if covering:
            shade, names = ceil(_SHADES * len(covering) / len(votes)), ", ".join(covering)
            words = format_html('<mark class="share{}" title="{}">{}</mark>', shade, names, words)
        runs.append(words)
    markers = [
        {
            "name": name,
            "colour": f"c{_own(lanes[name])}" if lanes else "",
            "chips": _chips(question, text, spans),
        }
        for name, spans in votes.items()
    ]
    return _draw(text, runs, language, markers, is_overlay=True)


def _own(lane: int) -> int:
    """An annotator's colour. Red and amber, the first two, would look like severities."""
    return (lane + 2) % COLOURS


def _runs(
    text: str, votes: Mapping[str, Sequence[Span]]
) -> list[tuple[str, dict[str, list[Span]]]]:
    """The text, cut wherever a span begins or ends, with whose spans cover each part."""
    extents = [span.extent for spans in votes.values() for span in spans]
    cuts = sorted({0, len(text), *(end for each in extents for end in (each.start, each.stop))})
    return [
        (
            text[start:end],
            {
                name: own
                for name, spans in votes.items()
                if (own := [span for span in spans if start in span.extent])
            },
        )
        for start, end in pairwise(cuts)
    ]


def _chips(question: Spans, text: str, spans: Sequence[Span]) -> list[dict[str, Any]]:
    return [
        {
            "words": span.words_in(text),
            "label": question.label_of(span),
            "note": span.note,
            "colour": question.colour(span),
        }
        for span in spans
    ]


def _draw(
    text: str,
    runs: Sequence[str],
    language: str | None,
    markers: Sequence[Mapping[str, Any]],
    *,
    is_overlay: bool = False,
) -> SafeString:
    body = format_html_join("", "{}", ((run,) for run in runs))
    shown = {"body": body, "tag": tag_of(text, language), "markers": markers}
    return render_to_string("protocol/span_picture.html", shown | {"is_overlay": is_overlay})
