"""A stimulus, drawn as its round's display asks. Each text becomes one pane."""

from dataclasses import dataclass

from django.utils.safestring import SafeString
from django.utils.translation import gettext as _

from annotation.protocol.settings import Protocol
from annotation.protocol.stimulus import Stimulus
from metaphorum.ui.displays import Format, as_written, rendered
from metaphorum.ui.writing_systems import tag_of

# Lengths count a line break as the rest of a line.
_LINE = 40
_LONGEST_SENTENCE = 300
_LONGEST_ABOVE_QUESTIONS = 700
_NEAR_BEFORE, _NEAR_AFTER = 2, 1


@dataclass(frozen=True, slots=True)
class Pane:
    """What `protocol/pane.html` draws."""

    heading: str
    body: SafeString | None
    """None for an empty text."""
    is_rendered: bool = False
    source: SafeString | None = None
    """The text as it is written, where the body differs from that."""
    is_judged: bool = False
    slot: int = 0
    """A judged text's slot in a line-up, or 0."""


@dataclass(frozen=True, slots=True)
class Row:
    """A neighbouring segment of the document."""

    number: int
    panes: list[Pane]


@dataclass(frozen=True, slots=True)
class Panes:
    """What `protocol/stimulus.html` draws."""

    given: list[Pane]
    """The original and the shown fields."""
    judged: list[Pane]
    lineup: list[tuple[str, Pane, list[Pane]]]
    """In place of `judged`: each text's letter, pane and own fields, in the order shown."""
    is_sentence: bool
    is_long: bool
    """Too long to stand above the questions."""
    earlier: list[Row]
    before: list[Row]
    after: list[Row]
    later: list[Row]


def panes_of(
    protocol: Protocol, stimulus: Stimulus, *, headings: bool = False, plain: bool = False
) -> Panes:
    """`plain` shows the judged texts as they are written, whatever their display."""
    display, given = protocol.display, []
    if stimulus.original:
        heading = (display.input_heading or _("Original")) if headings else ""
        given.append(_original(protocol, stimulus.original, heading))
    given += [_field(protocol, name, value) for name, value in stimulus.context]
    heading = display.output_heading or (_("Text to judge") if given else "") if headings else ""
    texts = stimulus.outputs or (stimulus.input,)
    judged = [
        _judged(protocol, text, plain, heading=heading, is_judged=True)
        for text in texts
        if not stimulus.order
    ]
    lineup = [
        (
            letter,
            _judged(protocol, text, plain, is_judged=True, slot=slot),
            [_field(protocol, name, value) for name, value in fields],
        )
        for letter, slot, text, fields in stimulus.lineup
    ]
    shown = [stimulus.original, *(value for _name, value in stimulus.context), *texts]
    lengths = [len(text) + _LINE * text.count("\n") for text in shown]
    before, after = _rows(protocol, stimulus, plain)
    return Panes(
        given=given,
        judged=judged,
        lineup=lineup,
        is_sentence=max(lengths) <= _LONGEST_SENTENCE and not (before or after),
        is_long=sum(lengths) > _LONGEST_ABOVE_QUESTIONS or bool((before or after) and not lineup),
        earlier=before[:-_NEAR_BEFORE],
        before=before[-_NEAR_BEFORE:],
        after=after[:_NEAR_AFTER],
        later=after[_NEAR_AFTER:],
    )


def _rows(protocol: Protocol, stimulus: Stimulus, plain: bool) -> tuple[list[Row], list[Row]]:
    if (around := stimulus.surroundings) is None:
        return [], []

    def row(number: int, input: str, output: str | None) -> Row:
        panes = [_original(protocol, input, "")] if stimulus.outputs and around.with_inputs else []
        if not stimulus.order:
            panes.append(_judged(protocol, (output or "") if stimulus.outputs else input, plain))
        return Row(number, panes)

    first = around.number - len(around.before)
    return (
        [row(number, *segment) for number, segment in enumerate(around.before, first)],
        [row(number, *segment) for number, segment in enumerate(around.after, around.number + 1)],
    )


def _field(protocol: Protocol, name: str, value: str) -> Pane:
    language = protocol.language if name == "reference" else None
    return _pane(protocol, value, protocol.display.of_field(name), language, heading=name)


def _original(protocol: Protocol, text: str, heading: str) -> Pane:
    return _pane(protocol, text, protocol.display.input, protocol.input_language, heading=heading)


def _judged(
    protocol: Protocol,
    text: str,
    plain: bool,
    *,
    heading: str = "",
    is_judged: bool = False,
    slot: int = 0,
) -> Pane:
    format = "text" if plain else protocol.judged_format
    language = protocol.judged_language
    return _pane(protocol, text, format, language, heading=heading, is_judged=is_judged, slot=slot)


def _pane(
    protocol: Protocol,
    text: str,
    format: Format,
    language: str | None,
    *,
    heading: str,
    is_judged: bool = False,
    slot: int = 0,
) -> Pane:
    if not text:
        return Pane(heading, None, is_judged=is_judged, slot=slot)
    likely, code_language = protocol.languages, protocol.display.code_language
    written = as_written(text, tag_of(text, language, likely=likely))
    drawn = rendered(text, format, language, likely=likely, code_language=code_language)
    source = written if drawn and format != "code" else None
    return Pane(heading, drawn or written, drawn is not None, source, is_judged, slot)
