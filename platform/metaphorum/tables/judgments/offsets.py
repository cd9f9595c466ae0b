"""Other tools' offsets as code points. A browser counts an emoji twice, as UTF-16 does."""

from collections.abc import Iterable, Sequence

from metaphorum.tables.findings import Findings
from metaphorum.tables.marks import Span
from metaphorum.wording import gettext


def from_utf16(span: Span, text: str) -> Span:
    """Half of an emoji stands for the whole. What lies beyond the text stays beyond it."""
    if span.is_omission or text.isascii():
        return span
    units = text.encode("utf-16-le", "surrogatepass")

    def code_points(offset: int, half: str) -> int:
        return len(units[: 2 * offset].decode("utf-16-le", half)) + max(offset - len(units) // 2, 0)

    start, end = span.extent.start, span.extent.stop
    return span._replace(start=code_points(start, "ignore"), end=code_points(end, "replace"))


def counts_utf16(marked: Iterable[tuple[str, Sequence[Span]]]) -> bool:
    """Of a tool that does, unless more spans fit their words as code points.

    Programs write files in the shape of a tool's, and most of those count code points.
    """
    lead = sum(
        _fit(from_utf16(span, text), text) - _fit(span, text)
        for text, spans in marked
        for span in spans
    )
    return lead >= 0


def _fit(span: Span, text: str) -> int:
    start, end = span.extent.start, span.extent.stop
    if end > len(text):
        return -2
    words = span.words_in(text)
    in_a_word = sum(0 < at < len(text) and text[at - 1 : at + 1].isalnum() for at in (start, end))
    return -in_a_word - (words != words.strip())


def converted(spans: Sequence[Span], text: str, number: int, findings: Findings) -> list[Span]:
    moved = [from_utf16(span, text) for span in spans]
    if moved != list(spans):
        findings.remark(
            number, gettext("Answers whose offsets were turned from UTF-16 to code points")
        )
    return moved


def beyond(end: int, text: str) -> str:
    """The fault of a span that ends there, if there is one and the text is known."""
    if not text or end <= len(text):
        return ""
    return gettext(
        "a span ends at {end}, but its text has {length} characters. Offsets count code points "
        "from 0, and the end is exclusive.",
        end=end,
        length=len(text),
    )
