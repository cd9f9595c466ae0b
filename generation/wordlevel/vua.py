"""The VU Amsterdam Metaphor Corpus and the novelty scores of Do Dinh et al. (2018), as published.

The corpus is TEI XML: texts of sentences `<s>`, which hold words `<w>` and punctuation `<c>`. A
word is metaphoric if it holds a `<seg function="mrw">`. A score names its text, sentence and token
by their positions, from 0, where a word with several `<seg>` counts once for each.
"""

import gzip
import zlib
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from metaphorum.errors import InputError
from metaphorum.tables import open_table, parse_number
from metaphorum.wording import gettext

_TEI = "{http://www.tei-c.org/ns/1.0}"
_ID = "{http://www.w3.org/XML/1998/namespace}id"
_SCORES_FILE = "vuamc_novelty.csv"
_SCORE_COLUMNS = ("text id", "sentence id", "token id", "score")
# The shared task of Leong et al. (2018) drew this split, on which published results are reported.
_TEST_TEXTS = """
    a1j-fragment33 a1u-fragment04 a31-fragment03 a36-fragment07 a3e-fragment02 a3m-fragment02
    a5e-fragment06 a7t-fragment01 a7w-fragment01 aa3-fragment08 ahc-fragment61 ahd-fragment06
    ahe-fragment03 al2-fragment16 b17-fragment02 bmw-fragment09 ccw-fragment04 clw-fragment01
    cty-fragment03 ecv-fragment05 faj-fragment17 kb7-fragment31 kb7-fragment45 kb7-fragment48
    kbd-fragment21 kbh-fragment04 kbw-fragment09
""".split()  # noqa: SIM905

# By the positions of a text and its sentence, then by that of a token.
Scores = dict[tuple[int, int], dict[int, float]]


def read_vua(path: Path, *, novelty: bool) -> Iterator[dict[str, Any]]:
    """Each sentence's `tokens`, `metaphor`, `novelty` and `split`. The scores lie beside `path`."""
    texts = _read_texts(path)
    scores = _read_scores(path) if novelty else {}
    placed = 0
    for text_number, text in enumerate(texts):
        split = "test" if text.get(_ID) in _TEST_TEXTS else "train"
        for number, sentence in enumerate(text.iter(f"{_TEI}s")):
            units = [each for each in sentence.iter() if each.tag in (f"{_TEI}w", f"{_TEI}c")]
            scored = _place(scores.get((text_number, number), {}), units)
            placed += len(scored)
            yield {**_tag_words(units, scored), "split": split}
    if 2 * placed < (given := sum(map(len, scores.values()))):
        raise InputError(
            gettext(
                "Only {placed} of the {given} scores in {scores_file} fall on metaphoric words. "
                "They are placed by position, so {path} must be the whole corpus, unchanged.",
                placed=f"{placed:,}",
                given=f"{given:,}",
                scores_file=_SCORES_FILE,
                path=path.name,
            )
        )


def _read_texts(path: Path) -> list[Element]:
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rb") as stream:
            # Expat expands no external entity and limits the growth of internal ones.
            root = ElementTree.parse(stream).getroot()
    except (OSError, EOFError, zlib.error, ElementTree.ParseError) as error:
        raise InputError(
            gettext("Cannot read {path} as XML: {error}.", path=path.name, error=error)
        ) from error
    texts = root.findall(f"{_TEI}text/{_TEI}group/{_TEI}text")
    if not texts:
        raise InputError(
            gettext("{path} holds no texts in TEI. Give the corpus's VUAMC.xml.", path=path.name)
        )
    return texts


def _read_scores(corpus: Path) -> Scores:
    path = min(corpus.parent.glob(f"{_SCORES_FILE}*"), default=None)
    if path is None:
        raise InputError(
            gettext(
                "{corpus} has no novelty scores. Put Do Dinh's {scores_file} in its folder.",
                corpus=corpus.name,
                scores_file=_SCORES_FILE,
            )
        )
    table = open_table(path)
    columns = [table.require(name) for name in _SCORE_COLUMNS]
    scores: Scores = defaultdict(dict)
    for row, cells in table.rows():
        *position, written = (cells[column].strip() for column in columns)
        score = parse_number(written)
        if score is None or not all(map(str.isdecimal, position)):
            raise InputError(
                gettext(
                    "Row {row} of {path} is not three positions and a score.",
                    row=row,
                    path=path.name,
                )
            )
        text, sentence, token = map(int, position)
        scores[text, sentence][token] = score
    return scores


def _place(scores: dict[int, float], units: list[Element]) -> dict[Element, float]:
    """Each score under its `<seg>`. One that misses shows a miscount, so none of them is kept."""
    counted = [part for unit in units for part in list(unit.iter(f"{_TEI}seg")) or [unit]]
    if all(token < len(counted) and _is_metaphor(counted[token]) for token in scores):
        return {counted[token]: score for token, score in scores.items()}
    return {}


def _tag_words(units: list[Element], scored: dict[Element, float]) -> dict[str, list[Any]]:
    tagged: dict[str, list[Any]] = {"tokens": [], "metaphor": [], "novelty": []}
    for unit in units:
        words = "".join(unit.itertext()).split()
        # Only a phrase such as "in front of" has a space in its lemma; other gaps are indentation.
        if words and " " not in unit.get("lemma", ""):
            words = ["".join(words)]
        scores = [scored[part] for part in unit.iter() if part in scored]
        tagged["tokens"] += words
        tagged["metaphor"] += [int(any(map(_is_metaphor, unit.iter())))] * len(words)
        tagged["novelty"] += [fmean(scores) if scores else None] * len(words)
    return tagged


def _is_metaphor(part: Element) -> bool:
    return part.get("function") == "mrw"
