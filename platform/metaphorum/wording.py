"""Translation for code that also runs without Django, from the catalogues that the pages use."""

import gettext as catalogues
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from importlib.resources import files
from pathlib import Path

_LOCALES = {"zh-hans": "zh_Hans"}

_chosen: ContextVar[str | None] = ContextVar("language", default=None)
_of_request: Callable[[], str | None] = str


def follow_language(of_request: Callable[[], str | None]) -> None:
    """The site passes Django's `get_language`, so that pages and messages agree."""
    global _of_request
    _of_request = of_request


def current_language() -> str:
    return _chosen.get() or _of_request() or "en"


@contextmanager
def in_language(code: str | None) -> Iterator[None]:
    token = _chosen.set(code or "en")
    try:
        yield
    finally:
        _chosen.reset(token)


def gettext(message: str, /, **values: object) -> str:
    """`values` fill the message's braces."""
    translated = message and _translations(current_language()).gettext(message)
    return translated.format(**values) if values else translated


def gettext_noop(message: str) -> str:
    """Marks a message for the catalogue, where it is translated only later."""
    return message


@cache
def _translations(code: str) -> catalogues.NullTranslations:
    chain = catalogues.NullTranslations()
    if code in _LOCALES:
        for package in ("annotation", "metaphorum"):
            for folder in sorted(Path(str(files(package))).glob("*/locale")):
                found = catalogues.translation("django", folder, [_LOCALES[code]], fallback=True)
                chain.add_fallback(found)
    return chain
