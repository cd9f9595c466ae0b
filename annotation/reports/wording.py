"""Translation for reports, which are also written where Django is not set up."""

import gettext
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path

_LOCALES = {"zh-hans": "zh_Hans"}
_CATALOGUES = [
    Path(__file__).parents[1] / package / "locale" for package in ("reports", "stats", "planning")
]

current_language = ContextVar("report_language", default="en")


@contextmanager
def in_language(code: str | None) -> Iterator[None]:
    token = current_language.set(code or "en")
    try:
        yield
    finally:
        current_language.reset(token)


def _(message: str) -> str:
    return _translations(current_language.get()).gettext(message) if message else ""


def listed(names: Iterable[str]) -> str:
    return _(", ").join(names)


def sentences(parts: Iterable[str]) -> str:
    """Join sentences, each once, leaving out empty ones."""
    gap = "" if current_language.get() in _LOCALES else " "
    return gap.join(dict.fromkeys(part for part in parts if part))


def level_name(level: str) -> str:
    names = {
        "nominal": _("nominal"),
        "ordinal": _("ordinal"),
        "interval": _("interval"),
        "ratio": _("ratio"),
    }
    return names[level]


def variation_names() -> dict[str, str]:
    return {
        "item_sd": _("Items"),
        "output_sd": _("Outputs for one item"),
        "leniency_sd": _("Annotators’ leniency"),
        "taste_sd": _("Annotators’ taste for a system"),
        "noise_sd": _("Noise in one rating"),
    }


def method_name(method: str) -> str:
    return {"majority": _("majority vote"), "dawid-skene": "Dawid-Skene", "mace": "MACE"}[method]


@cache
def _translations(code: str) -> gettext.NullTranslations:
    chain = gettext.NullTranslations()
    if code in _LOCALES:
        for folder in _CATALOGUES:
            chain.add_fallback(
                gettext.translation("django", folder, [_LOCALES[code]], fallback=True)
            )
    return chain
