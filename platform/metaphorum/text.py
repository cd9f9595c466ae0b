"""Making texts look alike, and telling when two are the same."""

import hashlib
import re
import unicodedata
from typing import Literal

CopyRule = Literal["normalised", "exact"]

_HAN = "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0002ebef"
_WIDE = f"{_HAN}\u3001-\u303f\u3040-\u30ff\uff01-\uff65"
_WIDE_OR_QUOTE = f"{_WIDE}“”‘’…—"

_REWRITES = [
    (re.compile(pattern, re.IGNORECASE), replacement)
    for pattern, replacement in [
        (r"[^\S\n]+", " "),
        (r" ?\n ?", "\n"),
        (r"`` ?| ?''(?!\w)|[“”](?!\S*[" + _WIDE + r"])(?<![" + _WIDE + r"].)(?<!…….|——.)", '"'),
        # The British National Corpus opens with a backtick what it closes with a double quote.
        (r'(?<!\S)` (?=[^`]*")', '"'),
        (r"^([^`]*)(?<!\S)` (?=[^`]*$)", r'\1"'),
        (rf"(?<![{_WIDE}…]) ?…(?![{_WIDE}…])", "..."),
        (r"(?<=[a-z ])’(?=[a-z])", "'"),
        (rf"(?<=[{_WIDE}]) (?=[{_WIDE_OR_QUOTE}0-9a-z])", ""),
        (rf"(?<=[{_WIDE_OR_QUOTE}0-9a-z,!?;:]) (?=[{_WIDE}])", ""),
        (r" (?=[,;:!?%)\]}]|\.(?!\w))", ""),
        (r"(?<=[(\[{]) |(?<=[$£€]) (?=\d)", ""),
        (r"(?<=\w) (?=n't\b|'(?:s|re|ve|ll|d|m)\b)", ""),
        (r"(?<=\w) ' (?=(?:s|t|re|ve|ll|d|m)\b)", "'"),
    ]
]
_QUOTED = re.compile(r'"([^"\n]*)"')
_LONE_CLOSING_QUOTE = re.compile(r'(?<=[.,!?]) (?=" |["\'](?:$|\n))')
_LONE_OPENING_QUOTE = re.compile(r'^(["\']) ')
_PLURAL_POSSESSIVE = re.compile(r"(?<=s) (?=' )")
_SPACING_OR_PUNCTUATION = ("Z", "P", "C")


def detokenise(text: str) -> str:
    """Undo a tokeniser's spacing, which would otherwise tell annotators where a text came from."""
    text = text.strip()
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    if text.count('"') % 2 == 0:
        text = _QUOTED.sub(lambda quoted: f'"{quoted[1].strip()}"', text)
    if " '" in text and not re.search(r"(?:^| )[`'] ?\w.* '", text):
        text = _PLURAL_POSSESSIVE.sub("", text)
    return _LONE_OPENING_QUOTE.sub(r"\1", _LONE_CLOSING_QUOTE.sub("", text))


def comparable(text: str) -> str:
    """The text without case, spacing and punctuation."""
    folded = unicodedata.normalize("NFKC", text).casefold()
    return "".join(
        character
        for character in folded
        if character != "`"
        and not unicodedata.category(character).startswith(_SPACING_OR_PUNCTUATION)
    )


def is_copy(input: str, output: str, rule: CopyRule = "normalised") -> bool:
    if rule == "exact" or not comparable(input):
        return input == output
    return comparable(input) == comparable(output)


def fingerprint(text: str) -> str:
    """A short hash that is equal for texts that differ only in case, spacing and punctuation."""
    return hashlib.blake2b(comparable(text).encode(), digest_size=10).hexdigest()


_SCRIPTS = [
    # Without the middle dot and the long mark, which Chinese uses in foreign names and as a dash.
    ("ja", re.compile("[\u3040-\u30fa]")),
    ("ko", re.compile("[\uac00-\ud7af]")),
    ("zh-Hans", re.compile(f"[{_HAN}]")),
]


def language_of(text: str) -> str:
    """A `lang` value judged by script alone: enough to pick the right font and word breaks."""
    return next((language for language, script in _SCRIPTS if script.search(text)), "en")
