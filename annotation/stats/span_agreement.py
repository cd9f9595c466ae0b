"""Agreement on marked spans, with each character of each text as a unit.

Of the m annotators of a text, c mark a character. Summed over all characters,

    alpha = 1 - (n - 1) * sum c (m - c) / (m - 1) / (k (n - k)),   n = sum m,  k = sum c
    F1    = sum c (c - 1) / sum c (m - 1)

The first is Krippendorff's nominal alpha. The second is twice the characters that both of a pair
mark over those that each marks, pooled over all pairs. Texts with nothing marked count; omissions
cover no character, and do not.

Characters are far from independent, so intervals come from a jackknife over groups of whole texts.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import stats

from annotation.stats.estimate import CONFIDENCE, NO_OVERLAP, Codes, Estimate, Floats, undefined
from metaphorum.wording import gettext_noop

NOTHING_MARKED = gettext_noop("No character is marked in a text that two annotators judged.")
ALL_MARKED = gettext_noop("Everybody marked every character.")
NO_TEXTS = gettext_noop("α needs the texts, whose lengths are not known.")
FEW_TEXTS = gettext_noop("An interval needs five texts that were judged by two annotators.")
ONE_GROUP = gettext_noop("An interval needs spans in two independent texts.")

_Sums = np.typing.NDArray[Any]

_FEWEST_GROUPS = 5
# Set by simulation: benchmarks/span_agreement.py.
_UNSEEN_SPANS = 2


@dataclass(frozen=True)
class Texts:
    """An entry for each text."""

    length: Codes | None
    """None where the lengths are not known."""
    annotators: Codes
    group: Codes
    """Texts of different groups are independent."""


@dataclass(frozen=True)
class Marks:
    """An entry for each span. One annotator's may overlap."""

    text: Codes
    annotator: Codes
    start: Codes
    end: Codes

    def where(self, keep: np.typing.NDArray[np.bool_]) -> "Marks":
        return Marks(self.text[keep], self.annotator[keep], self.start[keep], self.end[keep])


def character_agreement(texts: Texts, marks: Marks) -> tuple[Estimate, Estimate]:
    """Alpha and F1."""
    compared = texts.annotators > 1
    pieces, shared = _pieces(texts, marks)
    if not len(shared):
        return (nothing := undefined(NOTHING_MARKED if compared.any() else NO_OVERLAP)), nothing
    sizes = pieces.end - pieces.start
    marked, both = (np.bincount(pieces.text, n, len(compared))[compared] for n in (sizes, shared))
    people = texts.annotators[compared].astype(float)
    length = marked if texts.length is None else texts.length[compared]
    group = np.unique(texts.group[compared], return_inverse=True)[1]
    sums = np.array([np.bincount(group, each) for each in _terms(length, people, marked, both)])

    # A few long spans decide the figure, and a study may by chance hold none that all marked, or
    # none that only one did. Each limit also allows for those, as long as a marked character's is.
    usual = people.mean()
    size = _UNSEEN_SPANS * usual * np.average(sizes, weights=sizes)
    unseen = np.array(_terms(np.zeros(2), usual, np.full(2, size), np.array([0, usual - 1]) * size))
    totals = sums.sum(axis=1, keepdims=True)
    alphas, f1s = _coefficients(np.hstack([totals, totals + unseen, totals - sums]))
    f1 = _estimate(f1s, lowest=0)
    if texts.length is None:
        return undefined(NO_TEXTS), f1
    return undefined(ALL_MARKED) if np.isnan(alphas[0]) else _estimate(alphas, lowest=-1), f1


def f1_with_others(texts: Texts, marks: Marks, answers: tuple[Codes, Codes]) -> Floats:
    """For each annotator, F1 over the pairs that they are in; NaN where no pair marked anything.

    `answers` has the text and the annotator of every answer, also of those that mark nothing.
    """
    text, annotator = answers
    count = int(annotator.max(initial=-1)) + 1
    pieces, shared = _pieces(texts, marks)
    size = pieces.end - pieces.start
    by_anybody = np.bincount(pieces.text, size, len(texts.annotators))
    # In m - 1 pairs one's own marks count m - 1 times, and those by anybody hold them once.
    own = np.bincount(pieces.annotator, size * (texts.annotators[pieces.text] - 2), count)
    either = own + np.bincount(annotator, by_anybody[text], count)
    return 2 * np.bincount(pieces.annotator, shared, count) / np.where(either, either, np.nan)


def _pieces(texts: Texts, marks: Marks) -> tuple[Marks, Codes]:
    """The spans on compared texts, cut so that no annotator's overlap.

    With them comes how many times other annotators marked each one's characters.
    """
    marks = marks.where(texts.annotators[marks.text] > 1)
    order = np.lexsort((marks.start, marks.annotator, marks.text))
    text, annotator, start, end = (each[order] for each in vars(marks).values())
    # Laid end to end on one line, all answers are swept at once, and then all texts.
    width = int(end.max(initial=0)) + 1
    shift = width * np.cumsum(
        (np.diff(text, prepend=-1) != 0) | (np.diff(annotator, prepend=-1) != 0)
    )
    reached = np.maximum.accumulate(np.concatenate([[0], end + shift]))[:-1]
    start = np.maximum(start, reached - shift)
    pieces = Marks(text, annotator, start, end).where(start < end)

    ends = np.concatenate([pieces.start, pieces.end]) + width * np.tile(pieces.text, 2)
    places, place = np.unique(ends, return_inverse=True)
    depth = np.bincount(place, np.repeat([1, -1], len(pieces.text))).cumsum().astype(np.intp)
    area = np.concatenate([[0], np.cumsum((depth[:-1] - 1) * np.diff(places))])
    first, last = np.split(area[place], 2)
    return pieces, last - first


def _terms(length: _Sums, people: _Sums | float, marked: _Sums, both: _Sums) -> list[_Sums]:
    """A text's share of n, of k, and of the sums in alpha's numerator and in F1's two parts."""
    return [length * people, marked, marked - both / (people - 1), both, marked * (people - 1)]


def _coefficients(sums: Floats) -> tuple[Floats, Floats]:
    n, k, split, both, either = sums
    expected = k * (n - k)
    alphas = 1 - (n - 1) * split / np.where(expected > 0, expected, np.nan)
    return alphas, both / np.where(either > 0, either, np.nan)


def _estimate(found: Floats, *, lowest: float) -> Estimate:
    """`found` is of all texts, then with unseen spans of each kind, then without each group."""
    value, without = float(found[0]), found[3:]
    if len(without) < _FEWEST_GROUPS:
        return Estimate(value, reason=FEW_TEXTS)
    if np.isnan(found).any():
        return Estimate(value, reason=ONE_GROUP)
    squares = (without - without.mean()) ** 2
    # Satterthwaite's degrees of freedom, which are few where a few groups make up the variance.
    degrees = min(len(squares) - 1, 2 * squares.sum() ** 2 / ((squares**2).sum() or 1) or 1)
    error = np.sqrt((len(squares) - 1) * squares.mean())
    margin = stats.t.ppf((1 + CONFIDENCE) / 2, degrees) * error
    below, above = np.hypot(margin, found[1:3] - value)
    return Estimate(value, (max(value - float(below), lowest), min(value + float(above), 1.0)))
