"""A literal and metaphoric pair, and the summary of a corpus of them (the paper's Table 1)."""

import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from generation.modelling.examples import Example, read_examples
from metaphorum.text import comparable, fingerprint

DOMAIN_FIELDS = ("target_domain", "source_domain")


@dataclass(frozen=True)
class Pair:
    """Two sentences that differ in one word, with the domain that each of the two words evokes."""

    literal: str
    metaphor: str
    target_domain: str
    source_domain: str
    literal_word: str
    metaphor_word: str
    pos: str
    split: str

    @property
    def sides(self) -> tuple[str, str]:
        return self.literal, self.metaphor

    def as_example(self) -> Example:
        fields = asdict(self)
        return Example(fields.pop("literal"), reference=fields.pop("metaphor"), fields=fields)


def domain_name(frame: str) -> str:
    """One spelling for `Self_motion`, `SELF_MOTION` and `self motion`: the authors' own."""
    return " ".join(frame.replace("_", " ").split()).capitalize()


def domains_of(fields: Mapping[str, Any]) -> tuple[str, str]:
    """An item's target and source domain, empty if missing. The poetry corpus calls them frames."""
    target, source = (
        domain_name(str(fields.get(f"{side}_domain") or fields.get(f"{side}_frame") or ""))
        for side in ("target", "source")
    )
    return target, source


def split_of(sentence: str, valid_share: float) -> str:
    """`train` or `valid`, from the sentence alone, so that all its pairs fall on one side."""
    return "valid" if zlib.crc32(comparable(sentence).encode()) < valid_share * 2**32 else "train"


class HeldOut:
    """Test sentences, recognised whatever their case, spacing and punctuation."""

    def __init__(self, files: Sequence[str]) -> None:
        self._sentences = {
            comparable(text)
            for example in read_examples(files)
            for text in (example.text, example.reference)
            if text
        }

    def __contains__(self, sentence: str) -> bool:
        return comparable(sentence) in self._sentences


def summarise(pairs: Iterable[Example]) -> dict[str, int | float]:
    """Table 1. The paper's sentences are `pairs` here, and words are counted between spaces."""
    count = words = 0
    sentences: set[str] = set()
    mappings: set[tuple[str, str]] = set()
    for pair in pairs:
        count += 1
        words += len(pair.text.split())
        sentences.add(fingerprint(pair.text))
        if all(mapping := domains_of(pair.fields)):
            mappings.add(mapping)
    return {
        "pairs": count,
        "distinct_sentences": len(sentences),
        "mappings": len(mappings),
        "domains": len({domain for mapping in mappings for domain in mapping}),
        "mean_words": round(words / max(count, 1), 1),
    }
