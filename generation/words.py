"""Splitting text into words, in any script.

Where a script puts spaces between words, a word is a run of letters with their marks. Thai, Lao,
Khmer, Burmese and Japanese are split by ICU's dictionaries. Chinese is taken character by
character, as sacreBLEU does. The libraries load on first use, as they are in the generation extra.
"""

import unicodedata
from collections.abc import Callable
from functools import cache
from importlib import import_module
from importlib.metadata import version
from typing import Any

_HAN = r"\p{Han}"
# With the long marks, which belong to no one script.
_KANA = r"\p{Hiragana}\p{Katakana}\u30fc\uff70\uff9e\uff9f"
_SOUTHEAST_ASIAN = r"\p{Line_Break=Complex_Context}"
_UNSPACED = rf"[{_HAN}{_KANA}{_SOUTHEAST_ASIAN}][{_HAN}{_KANA}{_SOUTHEAST_ASIAN}\p{{M}}]*"
# Tibetan and Ethiopic write these where other scripts have a space.
_SEPARATOR = r"[\u0f0b\u0f0c\u1361]"
# Such as the danda and the Arabic comma. Hebrew's geresh and gershayim stand within words.
_NATIVE_PUNCTUATION = r"[\p{P}--[\x00-\u036f\u05f3\u05f4\u2000-\u2e7f]]"
# Persian and Indic words hold joiners.
_WITHIN = r"\p{M}\u200c\u200d\u05f3\u05f4"
_FIRST, _LETTER = r"[\p{L}\p{N}_]", rf"[\p{{L}}\p{{N}}_{_WITHIN}]"
_TOKEN = (
    rf"(?i)\d+(?:[.,]\d+)+|{_FIRST}{_LETTER}*?(?=n't\b)|n't\b|'(?:s|re|ve|ll|d|m)\b"
    rf"|{_FIRST}{_LETTER}*(?:-{_LETTER}+)*|[^\s\u200b]\p{{M}}*"
)


@cache
def pattern(source: str) -> Any:
    """A regular expression that knows Unicode's properties and the difference of two sets."""
    import regex

    return regex.compile(source, regex.VERSION1)


def splitter_name() -> str:
    """For signatures: ICU's dictionaries change between its versions."""
    from icu4py import icu_version

    return f"icu-{icu_version}"


def jieba_name() -> str:
    return f"rjieba-{version('rjieba')}"


def is_japanese(text: str) -> bool:
    """A stray の in Chinese does not count."""
    kana = len(pattern(r"[\p{Hiragana}\p{Katakana}]").findall(text))
    return 10 * kana > len(pattern(_HAN).findall(text))


def is_chinese(text: str) -> bool:
    return bool(pattern(_HAN).search(text)) and not is_japanese(text)


def space_words(text: str, *, japanese: bool | None = None, jieba: bool = False) -> str:
    """The text with spaces around the words of the scripts that write none.

    Two texts that are compared must be split alike, so `japanese` can be decided for both. With
    `jieba`, Chinese is cut into words, not characters.
    """
    if text.isascii():
        return text
    from icu4py.breakers import WordBreaker

    if japanese is None:
        japanese = is_japanese(text)

    def spaced(run: Any) -> str:
        if japanese or not pattern(_HAN).search(run[0]):
            words = WordBreaker(run[0], "und")
        elif jieba:
            words = import_module("rjieba").cut(run[0])
        else:
            words = pattern(r"\X").findall(run[0])
        return f" {' '.join(words)} "

    # Khmer and Lao are often typed with invisible spaces between words.
    text = pattern(rf"{_SEPARATOR}|(?<={_SOUTHEAST_ASIAN})\u200b").sub(" ", text)
    return str(pattern(_UNSPACED).sub(spaced, text))


def space_punctuation(text: str) -> str:
    """Set apart the punctuation of other scripts, which tokenisers for English leave on a word."""
    return str(pattern(_NATIVE_PUNCTUATION).sub(r" \g<0> ", text))


def split_words(text: str, *, japanese: bool | None = None, jieba: bool = False) -> list[str]:
    """Words, clitics ("do", "n't") and punctuation, as in VUA."""
    text = pattern(r"(?<=\w)’(?=\w)").sub("'", unicodedata.normalize("NFC", text))
    return list(pattern(_TOKEN).findall(space_words(text, japanese=japanese, jieba=jieba)))


def letter_runs(text: str) -> list[str]:
    """Runs of letters and digits in lower case. In ASCII these are rouge-score's words."""
    runs = pattern(rf"[\p{{L}}\d][\p{{L}}\d{_WITHIN}]*")
    return list(runs.findall(lower_case(unicodedata.normalize("NFC", text))))


def lower_case(text: str) -> str:
    """Python gives the Turkish İ a second dot, so that no word in lower case would match it."""
    return text.replace("İ", "i").lower()


def is_word(token: str) -> bool:
    return any(character.isalnum() for character in token)


def lower_words(text: str, *, japanese: bool | None = None, jieba: bool = False) -> list[str]:
    """Without punctuation."""
    tokens = split_words(text, japanese=japanese, jieba=jieba)
    return [lower_case(token) for token in tokens if is_word(token)]


def split_to_fit(text: str, fits: Callable[[str], bool]) -> list[str]:
    """Parts that fit and together are the text: halved at a sentence's end, or else a word's."""
    if len(text) < 2 or fits(text):
        return [text]
    middle = len(text) // 2
    for boundary in (r"\p{Sentence_Terminal}+|\n", r"(?=\s)", r"\X"):
        ends = (found.end() for found in pattern(boundary).finditer(text))
        if near := [end for end in ends if abs(end - middle) <= len(text) // 4]:
            middle = min(near, key=lambda end: abs(end - len(text) // 2))
            break
    return [*split_to_fit(text[:middle], fits), *split_to_fit(text[middle:], fits)]
