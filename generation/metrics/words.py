"""Splitting text into words for the metrics that count them."""

import re
import unicodedata
from importlib import import_module

from metaphorum.text import language_of

_UNSPACED = "\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0002ebef"
_LETTER = rf"[^\W{_UNSPACED}]"
_TOKEN = re.compile(
    rf"\d+(?:[.,]\d+)+|{_LETTER}+?(?=n't\b)|n't\b|'(?:s|re|ve|ll|d|m)\b"
    rf"|{_LETTER}+(?:-{_LETTER}+)*|\S",
    re.IGNORECASE,
)


def is_chinese(text: str) -> bool:
    """Japanese counts too: it has no spaces either."""
    return language_of(text) in ("zh-Hans", "ja")


def split_words(text: str) -> list[str]:
    """Words, clitics ("do", "n't") and punctuation as in VUA; Chinese character by character."""
    return _TOKEN.findall(re.sub(r"(?<=\w)’(?=\w)", "'", unicodedata.normalize("NFC", text)))


def is_word(token: str) -> bool:
    return any(character.isalnum() for character in token)


def lower_words(text: str, *, segment: bool = False) -> list[str]:
    """Without punctuation. With `segment`, Chinese is cut into words, not characters."""
    if segment and is_chinese(text):
        tokens = import_module("rjieba").cut(text)
    else:
        tokens = split_words(text)
    return [token.lower() for token in tokens if is_word(token)]
