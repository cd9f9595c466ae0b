"""From the text of books to clean, distinct sentences. Free of Django."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from metaphorum.text import detokenise, fingerprint

_HAN = "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0002ebef"
_CLOSERS = "”’」』）)》\"'"
_STOP = f'(?:[。！？!?]|…(?=[{_CLOSERS}]|$)|\\.(?=[{_CLOSERS}]*(?:$| +["“‘]?[A-Z])))'
_NO_ABBREVIATION = r"(?!(?:(?<=\bM[rs])|(?<=\bMrs)|(?<=\b[DS][rt])|(?<=\b[A-Z]))\.)"
_SENTENCE_END = re.compile(f"{_NO_ABBREVIATION}{_STOP}[。！？!?…]*[{_CLOSERS}]*")
_ENDS_PARAGRAPH = re.compile(f"{_NO_ABBREVIATION}[。！？!?….：:][{_CLOSERS}]*$")
_HEADING = re.compile(
    r"第[\d零〇一二三四五六七八九十百千]+[章回节卷部篇集](?:\s|$)"
    r"|(?=[A-Z])(?i:(?:chapter|book|part) [\divxlc]+)\b(?!,? [a-z])"
)
_NOTE_MARK = re.compile(r"[\u2460-\u249b\u3220-\u3229\u200b\ufeff]|[\[〔【]\d+[\]〕】]")
_DEBRIS = re.compile(r"https?:|www\.|[\ufffd\ue000-\uf8ff□\x00-\x08]|</?\w+>|[A-Za-z]{30}")
_TOKEN = re.compile(rf"[{_HAN}]|(?:[^\W{_HAN}]|[\u0300-\u036f])+|\S")
_PAIRS = (("“", "”"), ("‘", "’"), ("「", "」"), ("『", "』"), ("（", "）"))
_APOSTROPHE = re.compile("(?<=[A-Za-z])’(?=[A-Za-z])|(?<=s)’(?= )")
# A line shorter than this that has no stop was not wrapped: it is a title, a date or a signature.
_SHORTEST_WRAPPED_LINE = 20


def count_tokens(text: str) -> int:
    """Each Chinese character, other word and punctuation mark is a token."""
    return len(_TOKEN.findall(text))


def _paragraphs(lines: Iterable[str]) -> Iterator[str]:
    """Join hard-wrapped lines, and drop headings."""
    held: list[str] = []
    for line in lines:
        text = _NOTE_MARK.sub("", line).strip()
        if held and (not text or line[:1].isspace() or _HEADING.match(text)):
            yield " ".join(held)
            held = []
        if text and not _HEADING.match(text):
            held.append(text)
            if _ENDS_PARAGRAPH.search(text) or len(text) < _SHORTEST_WRAPPED_LINE:
                yield " ".join(held)
                held = []
    yield " ".join(held)


def _balanced(sentence: str) -> str:
    """Without the quotation marks whose partners are in another sentence."""
    sentence = _APOSTROPHE.sub("'", sentence)
    for opening, closing in _PAIRS:
        if sentence.count(opening) > sentence.count(closing):
            sentence = "".join(sentence.rsplit(opening, 1))
        elif sentence.count(opening) < sentence.count(closing):
            sentence = sentence.replace(closing, "", 1)
    return sentence.replace('"', "") if sentence.count('"') % 2 else sentence


def split_sentences(lines: Iterable[str]) -> Iterator[str]:
    """The sentences of a book. Text that no full stop ends is not a sentence."""
    for paragraph in _paragraphs(lines):
        start = 0
        for end in _SENTENCE_END.finditer(paragraph):
            yield detokenise(_balanced(paragraph[start : end.end()].strip()))
            start = end.end()


@dataclass
class Sieve:
    """Lets each clean sentence through once, and counts what it holds back."""

    min_tokens: int = 5
    max_tokens: int = 128
    dropped: Counter[str] = field(default_factory=Counter)
    _seen: set[int] = field(default_factory=set)

    def sentences(self, lines: Iterable[str]) -> Iterator[tuple[str, int]]:
        """Each new sentence, with its number of tokens."""
        for sentence in split_sentences(lines):
            tokens = count_tokens(sentence)
            if fault := self._fault(sentence, tokens):
                self.dropped[fault] += 1
            else:
                yield sentence, tokens

    def _fault(self, sentence: str, tokens: int) -> str:
        if tokens < self.min_tokens:
            return "short"
        if tokens > self.max_tokens:
            return "long"
        if _DEBRIS.search(sentence) or 2 * sum(map(str.isalpha, sentence)) < tokens:
            return "garbled"
        # As numbers, seven million fingerprints fit in about half a gigabyte.
        mark = int(fingerprint(sentence), 16)
        if mark in self._seen:
            return "repeated"
        self._seen.add(mark)
        return ""
