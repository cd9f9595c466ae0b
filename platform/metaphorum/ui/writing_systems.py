"""The `lang` and `dir` of a user's text.

A browser's `dir="auto"` goes by the first letter, so it turns round the clauses of a Hebrew
sentence that begins with a name in Latin letters. Here the round's language decides, or else
the words are counted.
"""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from babel.core import get_global, parse_locale

from metaphorum.text import language_of
from metaphorum.wording import gettext

_RIGHT_TO_LEFT = {"Adlm", "Arab", "Hebr", "Mand", "Nkoo", "Rohg", "Samr", "Syrc", "Thaa"}
_CHINESE = ("Hans", "Hant", "Jpan", "Kore")
_LETTERS = {
    "Latn": "A-Za-z\xc0-\xd6\xd8-\xf6\xf8-\u024f\u1e00-\u1eff",
    "Grek": "\u0370-\u03ff\u1f00-\u1fff",
    "Cyrl": "\u0400-\u052f",
    "Armn": "\u0531-\u058f",
    "Hebr": "\u0591-\u05f4\ufb1d-\ufb4f",
    "Arab": "\u0620-\u065f\u066e-\u06ef\u06fa-\u06ff\u0750-\u077f\u08a0-\u08ff\ufb50-\ufdff"
    "\ufe70-\ufefc",
    "Syrc": "\u0700-\u074f",
    "Thaa": "\u0780-\u07b1",
    "Nkoo": "\u07c0-\u07ff",
    "Deva": "\u0900-\u0963\u0971-\u097f",
    "Beng": "\u0980-\u09ff",
    "Guru": "\u0a00-\u0a7f",
    "Gujr": "\u0a80-\u0aff",
    "Orya": "\u0b00-\u0b7f",
    "Taml": "\u0b80-\u0bff",
    "Telu": "\u0c00-\u0c7f",
    "Knda": "\u0c80-\u0cff",
    "Mlym": "\u0d00-\u0d7f",
    "Sinh": "\u0d80-\u0dff",
    "Thai": "\u0e00-\u0e7f",
    "Laoo": "\u0e80-\u0eff",
    "Tibt": "\u0f00-\u0fff",
    "Mymr": "\u1000-\u109f",
    "Geor": "\u10a0-\u10ff",
    "Ethi": "\u1200-\u139f",
    "Khmr": "\u1780-\u17ff",
    "Adlm": "\U0001e900-\U0001e95f",
}
_WORD = re.compile(
    "|".join(f"(?P<{script}>[{letters}]+)" for script, letters in _LETTERS.items())
    + "|(?P<Hans>[\u3040-\u30fa\u3400-\u9fff\uac00-\ud7af]{1,2})"
)
_RIGHT_TO_LEFT_LETTER = re.compile(
    "[\u0591-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\U00010d00-\U00010d3f\U0001e900-\U0001e95f]"
)
_NOT_PROSE = re.compile(
    r"```.*?(?:```|\Z)|`[^`\n]*`|https?://\S+"
    # Formulas. Two prices are none, as a space comes before the second sign.
    r"|\$\$[^$]*\$\$|\$[^$\n]*[^$\s]\$|\\\(.{0,500}?\\\)|\\\[.{0,500}?\\\]",
    re.DOTALL,
)
_TAG = re.compile(r"[A-Za-z]{2,3}(?:-[A-Za-z0-9]{2,8}){0,4}")
_ENOUGH = 2000
# Latin names and terms are far commoner in other scripts' texts than the other way round.
_LATIN_WEIGHT = 0.7
_FIRST_WORD_WEIGHT = 2


class Tag(NamedTuple):
    lang: str
    dir: str


def check_language(tag: str) -> str:
    """A BCP 47 tag, which may be written with underscores."""
    tag = tag.strip().replace("_", "-")
    try:
        if _TAG.fullmatch(tag):
            script_of(tag)
            return tag
    except ValueError:
        pass
    raise ValueError(
        gettext("{tag!r} is no language tag. Write one such as he, pt-BR or zh-Hant", tag=tag)
    )


@lru_cache(maxsize=256)
def script_of(language: str) -> str:
    """Empty for a language that is too rare for the Unicode tables."""
    code, region, script = parse_locale(language, sep="-")[:3]
    likely, code = get_global("likely_subtags"), get_global("language_aliases").get(code, code)
    full = likely.get(f"{code}_{region}") or likely.get(code) or code
    return script or parse_locale(full)[2] or ""


def has_right_to_left(text: str) -> bool:
    return not text.isascii() and _RIGHT_TO_LEFT_LETTER.search(text) is not None


def tag_of(text: str, language: str | None = None, *, likely: Sequence[str] = ()) -> Tag:
    """`language` is said to be the text's. One of `likely` is taken if its script fits."""
    if language and (script := script_of(language)):
        is_right_to_left = script in _RIGHT_TO_LEFT
        # An output that was left in English must not be mirrored, nor one in Arabic unmirrored.
        if is_right_to_left and (has_right_to_left(text) or not _WORD.search(text)):
            return Tag(language, "rtl")
        if not is_right_to_left and not (
            has_right_to_left(text) and _main_script(text) in _RIGHT_TO_LEFT
        ):
            return Tag(language, "ltr")
        language = None
    script = _main_script(text)
    fitting = _CHINESE if script == "Hans" else (script,)
    language = language or next((each for each in likely if script_of(each) in fitting), None)
    if language is None and script in ("Latn", "Hans"):
        language = "en" if text.isascii() else language_of(text)
    usual = language or get_global("likely_subtags")[f"und_{script}"].partition("_")[0]
    return Tag(usual, "rtl" if script in _RIGHT_TO_LEFT else "ltr")


def _main_script(text: str) -> str:
    if text.isascii():
        return "Latn"
    prose = _NOT_PROSE.sub(" ", text)[:_ENOUGH]
    scripts = [str(word.lastgroup) for word in _WORD.finditer(prose)]
    if not scripts:
        return "Latn"
    words = Counter(scripts)
    if scripts[0] != "Latn":
        words[scripts[0]] *= _FIRST_WORD_WEIGHT
    return max(words, key=lambda name: words[name] * (_LATIN_WEIGHT if name == "Latn" else 1))
