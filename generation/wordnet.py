"""WordNet from NLTK's data, or else from the system's own copy."""

import io
import os
import warnings
from functools import cache
from pathlib import Path
from typing import Any

import nltk
from nltk.corpus.reader.wordnet import WordNetCorpusReader

from metaphorum.errors import InputError
from metaphorum.wording import gettext

_DEBIAN_FOLDER = "/usr/share/wordnet"
_LEXICOGRAPHER_FILES = 45


class _EnglishWordNet(WordNetCorpusReader):  # type: ignore[misc]
    """Debian leaves out the category names and the sense index. Numbers do for the names."""

    def open(self, file: str) -> Any:
        if file == "lexnames":
            return io.StringIO("".join(f"{n} {n} 0\n" for n in range(_LEXICOGRAPHER_FILES)))
        return super().open(file)

    def map_wn(self, version: str = "wordnet") -> None:
        return None


def load_wordnet(otherwise: str) -> Any:
    """`WNSEARCHDIR` is WordNet's own variable for the folder of its database.

    `otherwise` tells a user who lacks WordNet how to do without.
    """
    chosen = os.environ.get("WNSEARCHDIR")
    if not chosen:
        for resource in ("corpora/wordnet", "corpora/wordnet.zip/wordnet/"):
            try:
                return _read(nltk.data.find(resource))
            except LookupError:
                continue
    folder = chosen or _DEBIAN_FOLDER
    if not Path(folder, "index.noun").is_file():
        missing = gettext(
            "WordNet is needed. Get it with `python -m nltk.downloader wordnet` or `apt install "
            "wordnet-base`, or set WNSEARCHDIR to its dict folder."
        )
        raise InputError(f"{missing} {otherwise}")
    if folder not in nltk.data.path:
        nltk.data.path.append(folder)  # NLTK reads only from the folders on this list
    return _read(folder)


@cache
def _read(root: Any) -> Any:
    with warnings.catch_warnings(action="ignore"):  # that other languages are not loaded
        return _EnglishWordNet(root, None)
