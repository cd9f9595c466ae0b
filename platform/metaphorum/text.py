"""Undoing a tokeniser's spacing, and telling when two texts are the same."""

import hashlib
import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from typing import Literal

CopyRule = Literal["normalised", "exact"]

_HAN = "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0002ebef"
_WIDE = f"{_HAN}\u3001-\u303f\u3040-\u30ff\uff01-\uff65"
_WIDE_OR_QUOTE = f"{_WIDE}“”‘’…—"

# These begin like a mark, but no tokeniser wrote them: an image, a path, a C++ name, a smiley.
_NOT_A_MARK = r"!\[|!important|\.\.?/|::|[:;]-?[()DP](?!\w)"

# Where it can, a pattern begins with a plain character, which `re` finds many times sooner.
_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        # French keeps a no-break space before its marks; no tokeniser writes one.
        ("[\xa0\u2000-\u200a\u3000](?![!?;:»])(?<!«.)", " "),
        ("  +", " "),
        (" $", ""),
        ("`` ?", '"'),
        (r" ''(?!\w)", '"'),
        (r"''(?!\w)", '"'),
        (rf"[“”](?!\S{{0,500}}[{_WIDE}])(?<![{_WIDE}].)(?<!…….|——.)", '"'),
        # The British National Corpus opens with a backtick what it closes with a double quote.
        (r'` (?<!\S..)(?=[^`]*")', '"'),
        (r"\A([^`]*+)(?<!\S)` (?=[^`]*$)", r'\1"'),
        (rf" …(?![{_WIDE}…])(?<![{_WIDE}…]..)", "..."),
        (rf"…(?![{_WIDE}…])(?<![{_WIDE}…].)", "..."),
        (r"’(?<=[A-Za-z ].)(?=[A-Za-z])", "'"),
        (rf" (?<=[{_WIDE}].)(?=[{_WIDE_OR_QUOTE}0-9A-Za-z])", ""),
        (rf" (?=[{_WIDE}])(?<=[{_WIDE_OR_QUOTE}0-9A-Za-z,!?;:].)", ""),
        (rf" (?=[,;:!?%)\]}}]|\.(?!\w))(?!{_NOT_A_MARK})", ""),
        (r" (?:(?<=[(\[{].)|(?<=[$£€].)(?=\d))", ""),
        (r" (?=(?i:n't|'(?:s|re|ve|ll|d|m))\b)(?<=\w.)", ""),
        (r" ' (?<=\w...)(?=(?i:s|t|re|ve|ll|d|m)\b)", "'"),
    ]
]
_QUOTED = re.compile(r'"([^"]*)"')
_LONE_CLOSING_QUOTE = re.compile(r' (?<=[.,!?].)(?=" |["\']$)')
_LONE_OPENING_QUOTE = re.compile(r'\A(["\']) ')
_PLURAL_POSSESSIVE = re.compile(r" (?<=s.)(?=' )")
_SINGLE_QUOTE_OPENS = re.compile(r"[`'](?<![^ ].) ?\w")

_FENCE = re.compile(r"[\s>]*(?:[-*+] |\d+\. )?(`{3,}(?!.*`)|~{3,})")
_INDENTED = re.compile(r" {2,}\S| *\t")
# The indentation with a list's or a quotation's marker, which may be followed by several spaces.
_MARGIN = re.compile(r"\s*(?:(?:[-*+>]|\d+[.)]) +)*")
_CODE = re.compile(
    r"""
      = (?: (?<=[\w\])]=) | (?<=[\w\])][ ]=) | (?<=[-+*/=!<>:]=) )   # x = 1, x += 1
    | \( (?<=[A-Za-z_]\() (?: \) | [ '"] | .{0,200}\)[:;]?$ )        # f(), f('a'), f(x):
    | \{$ | \}(?<![ ]\});?$ | ```
    | - (?<=[ ]-) -?[a-z]+\b (?<![ ]--[a-z]) (?=[ ]['"./*$-]|$)      # find . -name '*.py'
    """,
    re.VERBOSE,
)
_CODE_OPENS = re.compile(
    r"""
      \| | :?-+:?[ ]\|[-:| ]+$   # a table's row, or the rule of one with no outer bars
    | \$[ ][a-z] | (?:cd|git|ls|npm|pip|sudo)[ ] | (?:echo|print|return|yield)[ ]['"]
    | \#include | >>>[ ] | from[ ][\w.]+[ ]import[ ] | \}[ ] | SELECT[ ].*[ ]FROM[ ]
    """,
    re.VERBOSE,
)
# Inline code, a character class or a check box, and a German quotation.
_KEPT = (
    r"`(?<!``)[^`\s](?:[^`]*[^`\s])?`(?!`)|``[^`\s](?:(?!'')[^`])*(?<!\s)``"
    r"|\[(?:[^\w\s\]][^\w\]]{0,20})? \]|„[^„“”]*[“”]"
)
_VERBATIM = re.compile(f"({_KEPT})")
# French has a space before these marks, and few people type it as a no-break one.
_FRENCH_SPACE = re.compile(r" (?=[;:!?%])(?<=\S.)")
_VERBATIM_IN_FRENCH = re.compile(f"({_KEPT}|{_FRENCH_SPACE.pattern})")
_FRENCH_WORD = re.compile(
    r"(?i)\b(?:(?:oui|merci|bonjour|est|et(?! al\b)|elles?|nous|vous|une|pas|avec|dans|aux|sont"
    r"|suis|cette|quoi|pourquoi|vraiment|très|ça|être|où|voilà)\b|(?:[cj]|qu)['’]\w)|« "
)
_ENGLISH_WORD = re.compile(r"(?i)\b(?:the|and|is|was|of|to|it|he|she|you|what|that|my)\b")
_HELD = "\0"


def common_start(first: str, second: str) -> str:
    differing = (n for n, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return first[: next(differing, len(second))]


def detokenise(text: str) -> str:
    """Undo a tokeniser's spacing, which would otherwise tell annotators where a text came from.

    Code, tables, indentation, line breaks and French spacing stay as they are.
    """
    is_french = (
        _FRENCH_SPACE.search(text) and not _ENGLISH_WORD.search(text) and _FRENCH_WORD.search(text)
    )
    verbatim = _VERBATIM_IN_FRENCH if is_french else _VERBATIM
    tidied, padded = [], True
    for line, is_prose in _lines(text):
        if not is_prose:
            tidied.append(line)
            padded = False
            continue
        body = line.rstrip("\r\n")
        end = line[len(body) :]
        # A tokeniser leaves one space before a text, and one on either side of a line break.
        if padded and not body.startswith("  "):
            body = body.removeprefix(" ")
        padded = body.endswith(" ") and not body.endswith("  ")
        if end and body.endswith("  "):
            end = body[len(body.rstrip(" ")) :] + end  # Markdown's line break
        margin = body[: match.end()] if (match := _MARGIN.match(body)) else ""
        tidied += [margin, _tidy(body[len(margin) :], verbatim), end]
    return "".join(tidied)


def _lines(text: str) -> Iterator[tuple[str, bool]]:
    """Each line with its ending, and whether it is prose."""
    fence = ""
    for line in text.splitlines(keepends=True):
        marks, bare = _FENCE.match(line), line.strip()
        if fence:
            if marks and marks[1].startswith(fence) and bare.endswith(marks[1]):
                fence = ""
            yield line, False
        elif marks:
            fence = marks[1]
            yield line, False
        else:
            is_code = _INDENTED.match(line) or _CODE_OPENS.match(bare) or _CODE.search(bare)
            yield line, not is_code and _HELD not in line


def _tidy(line: str, verbatim: re.Pattern[str]) -> str:
    parts = verbatim.split(line)
    line = _HELD.join(parts[::2])
    for pattern, replacement in _REWRITES:
        line = pattern.sub(replacement, line)
    if line.count('"') % 2 == 0:
        line = _QUOTED.sub(lambda quoted: f'"{quoted[1].strip(" ")}"', line)
    if " '" in line:
        opened = _SINGLE_QUOTE_OPENS.search(line)
        if not opened or " '" not in line[opened.end() :]:
            line = _PLURAL_POSSESSIVE.sub("", line)
    line = _LONE_OPENING_QUOTE.sub(r"\1", _LONE_CLOSING_QUOTE.sub("", line))
    parts[::2] = line.split(_HELD)
    return "".join(parts)


def _is_spacing_or_punctuation(character: str) -> bool:
    return character == "`" or unicodedata.category(character)[0] in "ZPC"


_ASCII_MARKS = bytes(code for code in range(128) if _is_spacing_or_punctuation(chr(code)))
_ASCII = bytes(range(128))
_NOT_A_LETTER = re.compile(r"\W")


def comparable(text: str) -> str:
    """The text without case, spacing and punctuation. It equates too much rather than too little,
    which suits the search for leaked test data. To merge or drop texts, use `normalised`.
    """
    # NFKC is forty times as quick on a text that needs no change, and Chinese is full of these.
    for wide, narrow in zip("，！？：；（）\xa0", ",!?:;() ", strict=True):
        text = text.replace(wide, narrow)
    folded = unicodedata.normalize("NFKC", text).casefold().encode(errors="ignore")
    kept = folded.translate(None, _ASCII_MARKS).decode()
    for character in set(_NOT_A_LETTER.findall(folded.translate(None, _ASCII).decode())):
        if _is_spacing_or_punctuation(character):
            kept = kept.replace(character, "")
    return kept


_DASH = "[-\u2010-\u2013\ufe63\uff0d]"
# Not digits to `re`, though NFKC turns them into digits.
_SMALL = "²³¹⁰-⁹₀-₉¼-¾⅐-⅞"
# It begins with one class of characters and looks back for a sign, which is ten times as quick.
_SIGNIFICANT = re.compile(
    rf"""( [\d\n{_SMALL}] (?:
          (?<=\d) (?: (?<=({_DASH}).) | (?<=({_DASH})[ $£€¥₹].)                  # -5, -$5
                    | (?<=({_DASH}[.,]).) | (?<=(?<![\w.])([.,]).) | )           # -.5, .5
          \d* (?: (?:[.,'’_．٫٬·]|[ ]?[/:*][ ]?) \d+ )* (?:[ ]?[%％٪‰])?
        | (?<=[{_SMALL}])
        | (?<=\n) (?:[ ][ ]|\t) [ \t]* (?=\S)  # indentation
    ) )""",
    re.VERBOSE,
)
_SPACE_IN_NUMBER = re.compile(r" (?<=[\d/:*].)")
_NARROW = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_BLOCK = 500


@lru_cache(maxsize=4)  # An input is compared with each of its outputs in turn.
def normalised(text: str) -> str:
    """Equal for texts that differ only in case, spacing and punctuation, but not in their numbers
    or their indentation.
    """
    if not (letters := comparable(text)):
        return text
    marks = "\0".join(map("".join, _SIGNIFICANT.findall(text)))
    return f"{letters}\0{_SPACE_IN_NUMBER.sub('', marks).translate(_NARROW)}"


def is_copy(input: str, output: str, rule: CopyRule = "normalised") -> bool:
    if input == output or rule == "exact":
        return input == output
    return not _soon_differ(input, output) and normalised(input) == normalised(output)


def _soon_differ(a: str, b: str) -> bool:
    """Whether letters differ just after a common beginning, which settles most long texts."""
    if len(a) < 2 * _BLOCK:
        return False
    at = 0
    while a[at : at + _BLOCK] == b[at : at + _BLOCK]:
        at += _BLOCK
    # A letter and its accents, or a Korean syllable's parts, may lie across either cut.
    start = max(at - _BLOCK, 0)
    first, second = (comparable(text[start : at + 2 * _BLOCK]) for text in (a, b))
    if at + 2 * _BLOCK >= max(len(a), len(b)):
        return first != second
    shared = max(min(len(first), len(second)) - 4, 0)
    return first[:shared] != second[:shared]


def trimmed(text: str) -> str:
    """Without the outer white space that a spreadsheet's cells pick up. Indentation is meant."""
    text = text.rstrip().lstrip("\r\n")
    return text if _INDENTED.match(text) else text.lstrip()


def look_alike(a: str, b: str) -> bool:
    """Whether two files may mean one text: they differ at most as tokenising would make them."""
    if a == b:
        return True
    first, second = ("".join(detokenise(text).split()) for text in (a, b))
    return first == second and is_copy(a.strip(), b.strip())


def fingerprint(text: str) -> str:
    """A short hash of `comparable`. Databases store these, so what it equates can never change."""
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
