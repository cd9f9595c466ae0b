"""Which language a text is in.

py3langid gives a text's likelihood in each of some 140 languages. A few words say little, so a
text is judged in its company: the languages' shares among all the texts are estimated by
expectation-maximisation, and serve as the prior for each one.
"""

from collections import Counter
from collections.abc import Collection, Iterable
from functools import cache
from importlib.metadata import version
from typing import Any

import numpy as np
from babel.core import Locale, get_global
from numpy.typing import NDArray

from generation.words import pattern, split_words
from metaphorum.errors import InputError
from metaphorum.wording import gettext, gettext_noop

UNKNOWN = "und"
UNREAD = gettext_noop("the {side} is in {language}, which the model was not trained on")
# Varieties that a model of the standard language reads, and that short texts are mistaken for.
_STANDARD = {
    "wuu": "zh", "yue": "zh", "cmn": "zh", "ary": "ar", "arz": "ar", "pcm": "en", "hbo": "he",
    "iw": "he", "nb": "no", "nn": "no", "uzs": "uz", "fil": "tl", "gug": "gn", "kik": "ki",
    "fuv": "ff",
}  # fmt: skip
# Where a text leaves it open, one of these is ten times likelier than a rarer language.
_WIDESPREAD = "ar bn cs de el es fa fr he hi hu id it ja ko nl pl pt ro ru sv sw th tr uk vi zh"
_CODE_OR_ADDRESS = r"(?s)```.*?(?:```|$)|`[^`\n]+`|https?://\S+"
_TEXTS_SAMPLED = 2_000
_CHARACTERS_READ = 4_000
_ROUNDS = 30
# Below this, the identifier has recognised nothing in a text.
_NO_EVIDENCE = 0.02


def standard_code(tag: str) -> str:
    """The code zh for zh-Hans, no for nb, and de for deu."""
    code = tag.strip().lower().replace("_", "-").partition("-")[0]
    if len(code) == 3:
        code = get_global("language_aliases").get(code, code).partition("_")[0]
    return _STANDARD.get(code, code)


def checked_code(tag: str) -> str:
    if (code := standard_code(tag)) not in language_names():
        raise InputError(
            gettext("{tag!r} is not a language code. Give one such as en, de or th.", tag=tag)
        )
    return code


@cache
def language_names(locale: str = "en") -> dict[str, str]:
    return dict(Locale.parse(locale).languages)


def language_name(code: str) -> str:
    return "an unknown language" if code == UNKNOWN else language_names().get(code, code)


def identifier_name() -> str:
    return f"py3langid-{version('py3langid')}"


@cache
def _identifier() -> tuple[Any, dict[str, int]]:
    """The identifier, and each language's place in a vector of likelihoods."""
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    identifier = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    codes = {_STANDARD.get(label, label) for label in identifier.labels} - {"zxx"}
    return identifier, {code: place for place, code in enumerate([*sorted(codes), UNKNOWN])}


def _prose(text: str) -> tuple[str, bool]:
    """The text without code and without its minority script; and whether it is in Latin letters."""
    text = pattern(_CODE_OR_ADDRESS).sub(" ", text)[:_CHARACTERS_READ]
    latin, other = pattern(r"\p{Latin}+"), pattern(r"[\p{L}--\p{Latin}]\p{M}*")
    if not other.search(text):
        return text if latin.search(text) else "", True
    # A Greek letter on its own is a symbol.
    text = pattern(r"\b\p{Greek}\b").sub("", text)
    words = split_words(text)
    if sum(bool(other.match(w)) for w in words) > sum(bool(latin.match(w)) for w in words):
        return latin.sub("", text), False
    return other.sub("", text), True


def _likelihoods(text: str) -> NDArray[np.float64]:
    identifier, places = _identifier()
    prose, latin = _prose(text)
    ranked = identifier.rank(prose)
    best, confidence = ranked[0]
    found = np.zeros(len(places))
    if best == "zxx" or confidence < _NO_EVIDENCE:
        found += 1
    else:
        for label, chance in ranked:
            if label != "zxx":
                found[places[_STANDARD.get(label, label)]] += chance
    if not latin:
        found[places["en"]] = 0
        if confidence < _NO_EVIDENCE:
            found[places[UNKNOWN]] = 1_000
    return found


class LanguageMix:
    """The languages of texts that belong together, such as a dataset's outputs."""

    def __init__(self, texts: Iterable[str], stated: str | None = None) -> None:
        """With a `stated` language, only a text that is plainly in another is taken for that."""
        self.stated = stated
        self._codes = list(_identifier()[1])
        self._found: dict[str, str] = {}
        prior = np.where(np.isin(self._codes, _WIDESPREAD.split()), 0.1, 0.01)
        # However rare a language is here, a text that is 30 or 300 times likelier in it counts.
        least = prior / 3
        if stated:
            self._weights = np.where(np.equal(self._codes, stated), 1, least / 3_000)
            self.main = stated
            return
        prior[self._codes.index("en")] = 0.5
        distinct = sorted({text for text in texts if text.strip()})
        sample = distinct[:: len(distinct) // _TEXTS_SAMPLED + 1]
        likelihoods = np.array([*map(_likelihoods, sample)]).reshape(-1, len(prior))
        weights = prior
        for _ in range(_ROUNDS):
            joint = likelihoods * weights  # [text, language]
            counts = (joint / joint.sum(1, keepdims=True)).sum(0)
            # Less one, or a misread text would vouch for its own language.
            weights = prior + np.maximum(counts - 1, 0)
        self._weights = np.maximum(weights / weights.max(), least)
        votes = Counter(self._codes[place] for place in (likelihoods * self._weights).argmax(1))
        self.main = max(sorted(votes), key=lambda c: (votes[c], c == "en"), default="en")

    def of(self, text: str) -> str:
        """A text with no letters, or none outside code, counts as in the main language."""
        if self.main not in self._codes:
            return self.main
        if text not in self._found:
            found = _likelihoods(text)
            place = (found * self._weights).argmax()
            self._found[text] = self._codes[place] if np.ptp(found) else self.main
        return self._found[text]


def languages_among(texts: Collection[str], share: float = 0.01) -> list[str]:
    """The languages that at least `share` of the texts are in: a few quotations do not count."""
    counts = Counter(map(LanguageMix(texts).of, texts))
    return sorted(code for code, count in counts.items() if count >= share * len(texts))


def unread_language(language: str, known: Collection[str], text: str = "text") -> str | None:
    """Why a model of the `known` languages cannot read this one, if so. With none named, it can."""
    if known and language not in known:
        return UNREAD.format(side=text, language=language_name(language))
    return None
