"""Any text as LaTeX that prints it.

TeX leaves out a character that its font lacks. So symbols become commands, which every engine has,
and other scripts name their font in place, so that a pasted table needs only `fontspec`.
"""

import re
import unicodedata
from functools import cache
from itertools import groupby

from annotation.reports.document import visible

CHINESE = re.compile("[\u1100-\u11ff\u2e80-\u9fff\uac00-\ud7af\uf900-\ufaff\uff00-\uffef]")
"""With Japanese and Korean. The package `ctex` sets these, and breaks their lines."""

_MATH = {
    "α": "alpha", "β": "beta", "γ": "gamma", "δ": "delta", "ε": "varepsilon", "ζ": "zeta",
    "η": "eta", "θ": "theta", "ι": "iota", "κ": "kappa", "λ": "lambda", "μ": "mu", "ν": "nu",
    "ξ": "xi", "π": "pi", "ρ": "rho", "σ": "sigma", "τ": "tau", "υ": "upsilon", "φ": "varphi",
    "χ": "chi", "ψ": "psi", "ω": "omega", "Γ": "Gamma", "Δ": "Delta", "Θ": "Theta",
    "Λ": "Lambda", "Ξ": "Xi", "Π": "Pi", "Σ": "Sigma", "Φ": "Phi", "Ψ": "Psi", "Ω": "Omega",
    "≥": "geq", "≤": "leq", "≠": "neq", "≈": "approx", "∼": "sim", "∞": "infty", "∈": "in",
    "∗": "ast", "√": "surd", "ℓ": "ell", "↑": "uparrow", "↓": "downarrow", "→": "rightarrow",
    "←": "leftarrow", "↔": "leftrightarrow", "⇒": "Rightarrow",
}  # fmt: skip
_SPECIAL = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{character: f"$\\{name}$" for character, name in _MATH.items()},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "`": r"\textasciigrave{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\textquotedbl{}",
    "−": "$-$",
    "†": r"\dag{}",
    "‡": r"\ddag{}",
    "–": "--",
    "‘": "`",
    "’": "'",
}
# What the default font has.
_LATIN = re.compile("[ -~¡-¬®-ĥĨ-ķĹ-ľŁ-ňŊ-ťŨ-žƠơƯưȘ-țẠ-ỹ—“”„…•€™]")
# TeX would join these into one dash or quotation mark.
_LIGATURE = re.compile(r"(?<=[-–])(?=[-–])|(?<=,)(?=,)|(?<=')(?=')")
_GREEK_WORD = re.compile("[\u0370-\u03ff\u1f00-\u1fff]{2,}")
_JOINERS = "\u200c\u200d"
_RIGHT_TO_LEFT = ("R", "AL")
_NOTO_SCRIPTS = {
    *("Arabic", "Bengali", "Devanagari", "Ethiopic", "Gujarati", "Gurmukhi", "Kannada", "Khmer"),
    *("Malayalam", "Myanmar", "Oriya", "Sinhala", "Syriac", "Tamil", "Telugu", "Thaana", "Thai"),
}


def escape(text: str) -> str:
    text = unicodedata.normalize("NFC", " ".join(visible(text).split()))
    text = "".join(c for c in text if c in _JOINERS or not _is_only_a_hint(c))
    escaped = "".join(
        _in_direction(part, backwards) for part, backwards in _directions(text) if part
    )
    if not CHINESE.search(text):
        # `ctex` would set these as wide as a Chinese character.
        escaped = escaped.replace("“", "{``}").replace("”", "{''}")
    # After a row break or a rule, these would be read as its argument.
    return f"{{}}{escaped}" if escaped.startswith(("[", "*", "(")) else escaped


def _is_only_a_hint(character: str) -> bool:
    """Such as a soft hyphen or a variation selector, which has no shape of its own."""
    return unicodedata.category(character) == "Cf" or "\ufe00" <= character <= "\ufe0f"


def _directions(text: str) -> list[tuple[str, bool]]:
    """Right-to-left writing runs from its first letter to its last, unless other letters come."""
    classes = (unicodedata.bidirectional(character) for character in text)
    kinds = "".join(
        "R" if c in _RIGHT_TO_LEFT else {"L": "L", "NSM": "m"}.get(c, " ") for c in classes
    )
    parts, done = [], 0
    for found in re.finditer("R(?:[^L]*R)?m*", kinds):
        parts += [(text[done : found.start()], False), (text[slice(*found.span())], True)]
        done = found.end()
    return [*parts, (text[done:], False)]


def _in_direction(text: str, backwards: bool) -> str:
    if not backwards:
        return _in_fonts(text)
    # XeTeX turns the letters of a word round by itself, but neither the words nor the brackets.
    mirrored = text.translate(str.maketrans("()[]", ")(]["))
    return rf"\leavevmode\beginR{{}}{_in_fonts(mirrored)}\endR{{}}"


def _in_fonts(text: str) -> str:
    in_words = {n for found in _GREEK_WORD.finditer(text) for n in range(*found.span())}
    fonts: list[str | None] = []
    for n, character in enumerate(text):
        before = fonts[-1] if fonts else ""
        if character in _JOINERS or (before and unicodedata.combining(character)):
            fonts.append(before)
        elif n not in in_words and character in _SPECIAL:
            fonts.append("")
        else:
            fonts.append(_font_of(character))
    runs = groupby(zip(text, fonts, strict=True), key=lambda pair: pair[1])
    return "".join(_run("".join(c for c, _font in run), font) for font, run in runs)


def _run(text: str, font: str | None) -> str:
    if font:
        return rf"{{\fontspec{font}{text}}}"
    text = "".join(character for character in text if character not in _JOINERS)
    if font is None:
        return "".join(f"{{[U+{ord(character):04X}]}}" for character in text)
    parts = _LIGATURE.split(text)
    return "{}".join("".join(_SPECIAL.get(c, c) for c in part) for part in parts)


@cache
def _font_of(character: str) -> str | None:
    """The arguments of `\\fontspec`. Empty for the document's own font; None if none has it."""
    if _LATIN.match(character) or CHINESE.match(character):
        return ""
    script = unicodedata.name(character, "").partition(" ")[0].title()
    if script in _NOTO_SCRIPTS:
        return f"{{Noto Sans {script}}}[Script={script}]"
    for family in ("DejaVu Serif", "DejaVu Sans"):
        if ord(character) in _characters_of(family):
            shaping = ",Script=Hebrew" if script == "Hebrew" else ""
            return f"{{{family}}}[Scale=MatchLowercase{shaping}]"
    return None


@cache
def _characters_of(family: str) -> frozenset[int]:
    """Matplotlib brings DejaVu with it. The bold face lacks some of the regular one's letters."""
    from matplotlib import get_data_path
    from matplotlib.ft2font import FT2Font

    stem = f"{get_data_path()}/fonts/ttf/{family.replace(' ', '')}"
    regular, bold = (FT2Font(f"{stem}{face}.ttf").get_charmap() for face in ("", "-Bold"))
    return frozenset(regular.keys() & bold.keys())
