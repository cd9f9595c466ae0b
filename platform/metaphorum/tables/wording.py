"""Messages in the user's language. They are English until a program supplies a translator."""

from collections.abc import Callable

_translate: Callable[[str], str] = str


def translate_with(translate: Callable[[str], str]) -> None:
    global _translate
    _translate = translate


def gettext(message: str, /, **values: object) -> str:
    return _translate(message).format(**values)


def gettext_noop(message: str) -> str:
    """Marks a message for the catalogue, where it is translated only later."""
    return message
