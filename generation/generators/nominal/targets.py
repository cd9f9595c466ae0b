"""Target words: the thing that a nominal metaphor is about."""

import random
import re
from collections import Counter
from collections.abc import Iterable
from functools import cache
from importlib import import_module
from typing import Any

from generation.modelling.examples import Example
from metaphorum.errors import InputError
from metaphorum.text import language_of
from metaphorum.wording import gettext

_LONGEST_TARGET = 32
_SENTENCE_MARK = re.compile(r"[，。！？；!?;]|\w\w\w\.$")
_COLUMNS = ("target", "tenor")
_UNKNOWN = ("", "_")
_LIKE = re.compile(
    "好[像象似比]|仿佛|[犹宛有恰正]如|如同|宛若|恰似|(?<![想形景现印对气抽大雕画头])[像象](?!征)"
    "|(?<![比例假譬不])如(?![果何此今])|似(?![的乎地])"
)
_IS = re.compile("(?<![但可于总还只不要或倒真])是|[变化]成|成了")
_CLAUSE_END = re.compile(r"[，。！？；：,.!?;:]")
_ADVERB = re.compile("(?:[就也都却还又更正真多则便才]|简直|多么|看起来|看上去)+$")
_NOUNS = ("n", "t", "vn", "an")
_PRONOUNS = {
    *"我你他她它您这那",
    *("我们", "你们", "他们", "她们", "它们", "咱们", "自己"),
    *("i", "you", "he", "she", "it", "we", "they", "this", "that"),
}
_ENGLISH = re.compile(r"\b(\w+) (?:(?:is|are|was|were|like)\b)")


def annotated_target(example: Example) -> str:
    """The word in the item's own column, if it has one that occurs in its sentence."""
    words = (str(example.fields.get(column) or "").strip() for column in _COLUMNS)
    return next((word for word in words if word not in _UNKNOWN and word in example.text), "")


def extract_target(sentence: str) -> str:
    """The noun that leads up to the comparator, or else the first noun; empty if there is none."""
    if language_of(sentence) != "zh-Hans":
        subject = _ENGLISH.search(sentence)
        return subject[1] if subject else ""
    for comparator in (_LIKE.search(sentence), _IS.search(sentence)):
        before = sentence[: comparator.start()] if comparator else ""
        for clause in reversed(_CLAUSE_END.split(before)):
            if nouns := _nouns(_ADVERB.sub("", clause)):
                return nouns[-1]
    return next(iter(_nouns(sentence)), "")


def _nouns(text: str) -> list[str]:
    words = _segmenter().tag(text)
    return [
        word
        for place, (word, tag) in enumerate(words)
        # Abstract nouns are often tagged as verbs or adjectives: 宽容 alone, or 爱 in 妈妈的爱.
        if tag.startswith(_NOUNS)
        or word in _PRONOUNS
        or (tag in ("v", "a") and place == len(words) - 1 and (not place or words[-2][0] == "的"))
    ]


@cache
def _segmenter() -> Any:
    # Imported late: the dictionary is large, and belongs to the generation extra.
    return import_module("rjieba")


def draw_targets(words: Iterable[str], count: int, seed: int) -> list[str]:
    """The distinct words met first in a seeded shuffle, so that common ones are likelier.

    Only nouns are drawn: a metaphor about "it" cannot be judged, and CMC's annotations hold slips.
    """
    counts = {word: times for word, times in Counter(words).items() if _is_noun(word)}
    if len(counts) < count:
        raise InputError(
            gettext(
                "The sentences have {found} distinct target words, and {count} were asked for. Ask "
                "for fewer, or use more sentences.",
                found=len(counts),
                count=count,
            )
        )
    draw = random.Random(seed)
    return sorted(sorted(counts), key=lambda word: draw.expovariate(counts[word]))[:count]


def _is_noun(word: str) -> bool:
    if language_of(word) != "zh-Hans":
        return word[:1].isalpha() and word.casefold() not in _PRONOUNS
    return word.isalpha() and word not in _PRONOUNS and _nouns(word) == [word]


def check_target(_options: object, item: Example) -> None:
    text = item.text.strip()
    if not 0 < len(text) <= _LONGEST_TARGET or _SENTENCE_MARK.search(text):
        raise InputError(
            gettext(
                "Item {key} is not a target word: this generator starts from 1 to {longest_target} "
                "characters with no stop or Chinese comma. Draw a dataset of target words from "
                "the sentences.",
                key=item.key,
                longest_target=_LONGEST_TARGET,
            )
        )
