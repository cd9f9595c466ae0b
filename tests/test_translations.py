"""Every string that is marked for translation has a Chinese one that fits it."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import polib
import pytest

ROOT = Path(__file__).parents[1]
PACKAGES = ("platform", "annotation", "generation")


def catalogues():
    return [path for package in PACKAGES for path in (ROOT / package).rglob("django.po")]


@pytest.fixture(autouse=True)
def gettext():
    if shutil.which("xgettext") is None:
        pytest.skip("GNU gettext is not on the PATH.")


def test_the_chinese_translation_is_complete(tmp_path):
    for package in PACKAGES:
        others = shutil.ignore_patterns("locale", "__pycache__", "static")
        shutil.copytree(ROOT / package, tmp_path / package, ignore=others)
    (tmp_path / "locale").mkdir()
    environment = {k: v for k, v in os.environ.items() if k != "DJANGO_SETTINGS_MODULE"}
    extract = [sys.executable, "-P", "-m", "django", "makemessages", "--locale", "zh_Hans"]
    subprocess.run(extract, cwd=tmp_path, env=environment, check=True, capture_output=True)
    marked = polib.pofile(str(next(tmp_path.rglob("django.po"))))

    translated = {
        (entry.msgctxt, entry.msgid)
        for path in catalogues()
        for entry in polib.pofile(str(path)).translated_entries()
    }
    assert len(marked) > 1000
    missing = [
        (e.occurrences[0][0], e.msgid) for e in marked if (e.msgctxt, e.msgid) not in translated
    ]
    assert missing == []


def test_translations_keep_their_placeholders():
    for path in catalogues():
        check = ["msgfmt", "--check-format", "--output-file", os.devnull, path]
        assert subprocess.run(check, capture_output=True, text=True).stderr == ""
