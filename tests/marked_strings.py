"""The strings that are marked for translation, and which of them annotators can see."""

import ast
import os
import shutil
import subprocess
import sys
from fnmatch import fnmatch
from functools import cache
from pathlib import Path

import polib

ROOT = Path(__file__).parents[1]
PACKAGES = ("platform", "annotation", "generation")

ANNOTATORS_FILES = (
    "annotation/workbench/*",
    "annotation/protocol/*",
    "annotation/recruiting/screening/gate.py",
    "annotation/recruiting/templates/recruiting/work/*",
    "annotation/rounds/engine/answering.py",
    "platform/metaphorum/ui/displays.py",
    "platform/metaphorum/ui/inert_markdown.py",
    "platform/metaphorum/ui/templates/ui/pager.html",
)
# What only managers see among those. A new string counts as annotators' until it is listed here.
MANAGERS_FILES = (
    "annotation/workbench/*preview.*",
    "annotation/protocol/adaptive.py",
    "annotation/protocol/presets/*",
    "annotation/protocol/settings.py",
)
MANAGERS_NAMES = {"title", "from_listed", "read_model", "outline", "gold", "_no_gold"}
# Faults that only files and programs can make.
MANAGERS_NAMES |= {"locate", "_spans_in", "_checked", "_not_spans"}


def marked_strings(folder):
    """`folder` is an empty one to work in."""
    for package in PACKAGES:
        others = shutil.ignore_patterns("locale", "__pycache__", "static")
        shutil.copytree(ROOT / package, folder / package, ignore=others)
    (folder / "locale").mkdir()
    environment = {k: v for k, v in os.environ.items() if k != "DJANGO_SETTINGS_MODULE"}
    extract = [sys.executable, "-P", "-m", "django", "makemessages", "--locale", "zh_Hans"]
    subprocess.run(extract, cwd=folder, env=environment, check=True, capture_output=True)
    return polib.pofile(str(next(folder.rglob("django.po"))))


def annotators_see(entry):
    return any(
        any(fnmatch(path, pattern) for pattern in ANNOTATORS_FILES)
        and not any(fnmatch(path, pattern) for pattern in MANAGERS_FILES)
        and int(line) not in _managers_lines(path)
        for path, line in entry.occurrences
    )


@cache
def _managers_lines(path):
    """The lines of the functions and assignments that have one of the managers' names.

    Also those that raise ValueError, with which a validator refuses a round's settings.
    """
    if not path.endswith(".py"):
        return set()
    return {
        line
        for node in ast.walk(ast.parse((ROOT / path).read_text()))
        if (isinstance(node, ast.FunctionDef) and node.name in MANAGERS_NAMES)
        or (isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) in MANAGERS_NAMES)
        or (isinstance(node, ast.Raise) and ast.unparse(node).startswith("raise ValueError("))
        for line in range(node.lineno, node.end_lineno + 1)
    }
