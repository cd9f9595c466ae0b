"""How often the metrics take a text for the right language, by its length.

The texts are Django's own messages and their translations, many of them a single word.

    python benchmarks/language_identification.py
"""

from pathlib import Path

import django
import polib

from generation.languages import LanguageMix, standard_code

LOCALES = "de pl fr es it nl pt sv tr vi id sw ru uk ar hi th km ja ko zh_Hans zh_Hant"
LENGTHS = {"under 12": range(12), "12 to 29": range(12, 30), "30 or more": range(30, 10_000)}


def messages(locale: str) -> dict[str, str]:
    files = Path(django.__file__).parent.rglob(f"{locale}/LC_MESSAGES/django.po")
    entries = (entry for file in sorted(files) for entry in polib.pofile(str(file)))
    return {
        e.msgid: e.msgstr for e in entries if e.msgstr not in ("", e.msgid) and "%" not in e.msgid
    }


def report(name: str, found: list[tuple[str, bool]]) -> None:
    cells = []
    for label, lengths in LENGTHS.items():
        right = [is_right for text, is_right in found if len(text) in lengths]
        cells.append(f"{label}: {sum(right) / len(right):.1%} of {len(right):,}")
    print(f"{name:<42}", " | ".join(cells))


def main() -> None:
    english = list(messages("de"))
    among_english = LanguageMix(english)
    report("English among English", [(t, among_english.of(t) == "en") for t in english])
    own, stray = [], []
    for locale in LOCALES.split():
        texts, code = list(messages(locale).values()), standard_code(locale)
        mix = LanguageMix(texts)
        if mix.main != code:
            print(f"{locale} as a whole was taken for {mix.main}")
        own += [(text, mix.of(text) == code) for text in texts]
        stray += [(text, among_english.of(text) != "en") for text in texts]
    report("Another language among its own", own)
    report("A stray text among English is not English", stray)


if __name__ == "__main__":
    main()
