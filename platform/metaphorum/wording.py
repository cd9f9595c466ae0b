"""Messages in their reader's words: their language and, on a page, the labels of its fields.

This also runs without Django, on the catalogues that the pages use.
"""

import gettext as catalogues
import json
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from importlib.resources import files
from pathlib import Path

_LOCALES = {"zh-hans": "zh_Hans"}

_chosen: ContextVar[str | None] = ContextVar("language", default=None)
_of_request: Callable[[], str | None] = str
_labels: ContextVar[Mapping[str, object] | None] = ContextVar("labels", default=None)

_OPTION = re.compile(r"(?<![A-Za-z0-9_/=-])--([a-z]+(?:-[a-z]+)*)")
# What follows an option as its value, and not as the sentence's next word.
_VALUE = r"""(?:\ (?P<value>
    "[^"\n]*" | \[\] | [A-Z]{2,}(?![=A-Z]) | (?:none|double|comma|point)\b
  | (?:列名|名称|字段名)(?!=)
  | [^\s，。；（）=,]+ [=,] (?=[^\s]) [^\s，。；（）]*? (?=[.,;]?(?:\s|$)|[，。；（）、])
  | \w+=
))?"""
_OPTION_AND_VALUE = re.compile(_OPTION.pattern + _VALUE, re.VERBOSE)
_QUOTED = re.compile("“[^“”\n]*”|`[^`\n]*`")
_SENTENCE = re.compile(r".+?(?:[.?!](?: +|$)|[。？！] *|$)", re.MULTILINE)
_ALTERNATIVE = re.compile(r"(,? or,? (?=with --|if )|, or |; |，?或者?(?=用 --)|，或者?|；)")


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


@contextmanager
def on_page(labels: Mapping[str, object]) -> Iterator[None]:
    """Messages that are made meanwhile are for a page whose fields have these labels."""
    token = _labels.set(labels)
    try:
        yield
    finally:
        _labels.reset(token)


def page_labels() -> Mapping[str, object] | None:
    """None in a command, a job or the API."""
    return _labels.get()


def setting(key: str, value: str | bool | None = None) -> str:
    """What the reader calls a setting, or a setting with a value: on a page, or else in a file."""
    labels = _labels.get() or {}
    if key not in labels:
        name = key.rpartition(".")[2]
        return name if value is None else f"{name} = {json.dumps(value)}"
    field = labels[key]
    if value is None:
        return f"“{field}”"
    if value is True:
        return gettext("“{field}” ticked", field=field)
    if value is False:
        return gettext("“{field}” unticked", field=field)
    chosen = labels.get(f"{key}={value}", value)
    return gettext("“{field}” set to “{value}”", field=field, value=chosen)


def choice(key: str, value: str) -> str:
    """One of a setting's values. A page gives its label under `key=value`."""
    label = (_labels.get() or {}).get(f"{key}={value}")
    return f"“{label}”" if label else json.dumps(value)


def for_page(message: object, labels: Mapping[str, object]) -> str:
    """A finished message with each `--option` replaced by its field's label.

    Advice about an option that the page lacks is left out. What stands in quotes stays.
    """
    text = str(message).replace("\0", "")
    if "--" not in text:
        return text
    quoted = _QUOTED.findall(text)
    places = iter(range(len(quoted)))
    text = _QUOTED.sub(lambda _found: f"\0{next(places)}\0", text)

    def label(found: re.Match[str]) -> str:
        field = labels[found[1].replace("-", "_")]
        if not found["value"]:
            return f"“{field}”"
        return gettext("“{field}” set to “{value}”", field=field, value=found["value"].strip('"'))

    text = _SENTENCE.sub(lambda found: _followable(found[0], labels), text)
    text = _OPTION_AND_VALUE.sub(label, text).rstrip()
    # Chinese sets an option off with spaces, and needs none around a label.
    text = re.sub("(?<=[一-鿿]) (?=“)|(?<=[”）]) (?=[一-鿿])", "", text)
    return re.sub("\0([0-9]+)\0", lambda found: quoted[int(found[1])], text)


def _followable(sentence: str, labels: Mapping[str, object]) -> str:
    """Without the alternatives that need an option which has no field."""

    def is_possible(words: str) -> bool:
        return all(name.replace("-", "_") in labels for name in _OPTION.findall(words))

    if is_possible(sentence):
        return sentence
    words = sentence.rstrip(".?!。？！ ")
    parts = ["", *_ALTERNATIVE.split(words)]
    kept = [pair for pair in zip(parts[::2], parts[1::2], strict=True) if pair[1]]
    kept = [(joint, part) for joint, part in kept if is_possible(part)]
    if not kept:
        return ""
    (joint, first), *others = kept
    if joint:
        first = first[:1].upper() + first[1:]
    return first + "".join(map("".join, others)) + sentence[len(words) :]


@cache
def _translations(code: str) -> catalogues.NullTranslations:
    chain = catalogues.NullTranslations()
    if code in _LOCALES:
        for package in ("annotation", "metaphorum", "generation"):
            for folder in sorted(Path(str(files(package))).glob("*/locale")):
                found = catalogues.translation("django", folder, [_LOCALES[code]], fallback=True)
                chain.add_fallback(found)
    return chain
