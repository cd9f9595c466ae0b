"""Every marked string has a Chinese translation; those that annotators see have ten more."""

import gettext
import os
import re
import shutil
import subprocess

import polib
import pytest
from django.conf import settings

from tests.marked_strings import PACKAGES, ROOT, annotators_see, marked_strings

FURTHER_LANGUAGES = sorted(settings.ANNOTATOR_LANGUAGES.keys() - dict(settings.LANGUAGES).keys())

# The plural form for 1, 2, 5, 11, 21 and 100, by the rules of Unicode's CLDR for whole numbers.
PLURAL_FORMS = {"ar": "123445", "he": "012222", "ru": "012202", "ja": "000000", "ko": "000000"}


def catalogues(locale="*"):
    pattern = f"{locale}/LC_MESSAGES/django.po"
    return [path for package in PACKAGES for path in (ROOT / package).rglob(pattern)]


def translated(locale):
    return {
        (entry.msgctxt, entry.msgid): entry
        for path in catalogues(locale)
        for entry in polib.pofile(str(path)).translated_entries()
    }


@pytest.fixture(autouse=True, scope="module")
def gnu_gettext():
    if shutil.which("xgettext") is None:
        pytest.skip("GNU gettext is not on the PATH.")


@pytest.fixture(scope="module")
def marked(tmp_path_factory):
    return marked_strings(tmp_path_factory.mktemp("sources"))


def test_the_chinese_translation_is_complete(marked):
    chinese = translated("zh_Hans")
    assert len(marked) > 1000
    missing = [
        (e.occurrences[0][0], e.msgid) for e in marked if (e.msgctxt, e.msgid) not in chinese
    ]
    assert missing == []


@pytest.mark.parametrize("language", FURTHER_LANGUAGES)
def test_a_further_language_has_just_what_annotators_see(marked, language):
    wanted = {(entry.msgctxt, entry.msgid) for entry in marked if annotators_see(entry)}
    entries = translated(language)
    assert len(wanted) > 100
    assert wanted - entries.keys() == set(), "These lack a translation."
    assert entries.keys() - wanted == set(), "No annotator sees these."
    for entry in entries.values():
        for text in entry.msgstr_plural.values() or [entry.msgstr]:
            slots = (sorted(re.findall(r"%\(\w+\)\w|</?\w+>", s)) for s in (entry.msgid, text))
            assert next(slots) == next(slots), text


@pytest.mark.parametrize("language", FURTHER_LANGUAGES)
def test_a_further_language_has_its_plural_forms(language):
    (path,) = catalogues(language)
    catalogue = polib.pofile(str(path))
    count, rule = re.fullmatch(
        r"nplurals=(\d); plural=(.+);", catalogue.metadata["Plural-Forms"]
    ).groups()
    forms = "".join(str(gettext.c2py(rule)(n)) for n in (1, 2, 5, 11, 21, 100))
    assert forms == PLURAL_FORMS.get(language, "011111")
    assert {len(entry.msgstr_plural) for entry in catalogue if entry.msgid_plural} == {int(count)}


def test_translations_keep_their_placeholders():
    for path in catalogues():
        check = ["msgfmt", "--check-format", "--output-file", os.devnull, path]
        assert subprocess.run(check, capture_output=True, text=True).stderr == ""
