"""Splitting text into words for the metrics that count them."""

import re
import unicodedata
from collections.abc import Collection
from importlib import import_module

from metaphorum.text import language_of

_LANGUAGE_NAMES = {"en": "English", "zh": "Chinese"}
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


def main_language(text: str) -> str | None:
    """By script: "zh" if most words are Chinese characters, else "en"; None without letters."""
    if not is_chinese(text):
        return "en" if _has_letters(text) else None
    chinese = [is_chinese(token) for token in split_words(text) if _has_letters(token)]
    return "zh" if 2 * sum(chinese) > len(chinese) else "en"


def _has_letters(text: str) -> bool:
    return any(character.isalpha() for character in text)


def unread_language(text: str, languages: Collection[str]) -> str | None:
    """Why a model of these languages cannot read the text, if so. With none named, it can."""
    if languages and (language := main_language(text)) and language not in languages:
        return f"the text is in {_LANGUAGE_NAMES[language]}, which the model was not trained on"
    return None


def lower_words(text: str, *, segment: bool = False) -> list[str]:
    """Without punctuation. With `segment`, Chinese is cut into words, not characters."""
    if segment and is_chinese(text):
        tokens = import_module("rjieba").cut(text)
    else:
        tokens = split_words(text)
    return [token.lower() for token in tokens if is_word(token)]
