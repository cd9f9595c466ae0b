"""The mean and SD of the abstractness of an output's words, from a file of norms."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from statistics import fmean, pstdev
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from generation.languages import languages_among
from generation.metrics.base import LanguageOptions, Metric, OutputScorer, Sample, Undefined, Value
from generation.metrics.identity import content_hash
from generation.modelling.options import FileName
from generation.words import jieba_name, lower_case, lower_words, splitter_name
from metaphorum.errors import InputError
from metaphorum.wording import gettext, gettext_noop

_SCORE_COLUMNS = ("Conc.M", "concreteness", "abstractness", "rating", "score")
_ENTRIES_READ = 1_000
_LANGUAGE_SHARE = 0.1

Pole = Literal["concrete", "abstract"]


class AbstractnessOptions(LanguageOptions):
    norms: FileName = Field("", description="A table with a column of words and one of ratings.")
    word_column: str = Field("", description="By default: word, or else the first column.")
    score_column: str = Field("", description=f"By default one of: {', '.join(_SCORE_COLUMNS)}.")
    high_means: Pole | None = Field(
        None,
        description="What a high rating in the file means; concrete is reversed. By default, what "
        "the column's name says.",
    )

    @model_validator(mode="after")
    def _has_norms(self) -> Self:
        if not self.norms:
            raise ValueError(
                gettext(
                    "Set abstractness.norms to a file of word ratings, such as the concreteness "
                    "norms of Brysbaert, Warriner and Kuperman (the supplement to "
                    "https://doi.org/10.3758/s13428-013-0403-5) or Köper and Schulte im Walde's"
                )
            )
        return self


@lru_cache(maxsize=1)
def _read_norms(settings: str, content: str) -> tuple[dict[str, float], Pole]:
    """Each word's abstractness, and what a high rating meant in the file.

    `settings` are the options as JSON and `content` is the file's hash, so that the mean and the SD
    share one reading, never a stale one.
    """
    from metaphorum.tables import ReadOptions, open_table, parse_number

    options = AbstractnessOptions.model_validate_json(settings)
    table = open_table(Path(options.norms), ReadOptions())
    word = table.find(options.word_column) if options.word_column else table.find("word") or 0
    score = table.find(*([options.score_column] if options.score_column else _SCORE_COLUMNS))
    if word is None or score is None:
        raise InputError(
            gettext(
                "Set abstractness.word_column and abstractness.score_column to columns of the "
                "norms file, which has: {known}.",
                known=", ".join(table.header),
            )
        )
    ratings: dict[str, float] = {}
    for _, cells in table.rows():
        entry, value = cells[word].strip(), parse_number(cells[score])
        # "march" keeps its own rating where the file also has "March".
        if value is not None and (entry.islower() or lower_case(entry) not in ratings):
            ratings[lower_case(entry)] = value
    if not ratings:
        raise InputError(
            gettext(
                "The norms file has no numbers in its column {column}.", column=table.header[score]
            )
        )
    high_means = options.high_means or _pole_of(table.header[score])
    if high_means == "abstract":
        return ratings, high_means
    ends = math.floor(min(ratings.values())) + math.ceil(max(ratings.values()))
    return {entry: ends - value for entry, value in ratings.items()}, high_means


def _pole_of(column: str) -> Pole:
    concrete, abstract = (stem in column.casefold() for stem in ("conc", "abst"))
    if concrete == abstract:
        raise InputError(
            gettext(
                "The name of the column {column} does not say what a high rating means. Set "
                "abstractness.high_means to concrete or abstract.",
                column=column,
            )
        )
    return "concrete" if concrete else "abstract"


class _Abstractness(OutputScorer):
    Options = AbstractnessOptions
    version = 2
    summarise: Callable[[Sequence[float]], float]

    def __init__(self, options: Any, language: str) -> None:
        from lemminflect import getAllLemmas

        super().__init__(options, language)
        if not Path(options.norms).is_file():
            raise InputError(
                gettext("There is no norms file {norms}. Check its name.", norms=options.norms)
            )
        self._lemmas = getAllLemmas
        self._content = content_hash([Path(options.norms)])
        self._norms, self._high_means = _read_norms(options.model_dump_json(), self._content)
        # English norms would rate the German words "die" and "Hut".
        entries = list(self._norms)[:: len(self._norms) // _ENTRIES_READ + 1]
        self.languages = options.languages or languages_among(entries, _LANGUAGE_SHARE)

    def settings(self) -> Mapping[str, object]:
        return {
            "norms": self._content,
            "columns": ",".join(
                name or "auto" for name in (self.options.word_column, self.options.score_column)
            ),
            "high-means": self._high_means,
            "lookup": "word,lemma",
            "tok-chinese": jieba_name(),
            "tok-unspaced": splitter_name(),
        }

    def score(self, samples: Sequence[Sample]) -> list[Value]:
        return [self._score(sample.output) for sample in samples]

    def _score(self, text: str) -> Value:
        rated = [r for word in lower_words(text, jieba=True) if (r := self._rate(word)) is not None]
        return (
            self.summarise(rated)
            if rated
            else Undefined(gettext_noop("no word of the output is in the norms"))
        )

    def _rate(self, word: str) -> float | None:
        if word in self._norms:
            return self._norms[word]
        lemmas = sorted(lemma for forms in self._lemmas(word).values() for lemma in forms)
        return next((self._norms[lemma] for lemma in lemmas if lemma in self._norms), None)


class Mean(_Abstractness):
    summarise = staticmethod(fmean)


class Spread(_Abstractness):
    summarise = staticmethod(pstdev)


METRICS = [
    Metric(
        "abstractness_mean", "Mean abstractness of the words", "neither", Mean, None, "abstractness"
    ),
    Metric(
        "abstractness_sd", "SD of the words' abstractness", "higher", Spread, None, "abstractness"
    ),
]
