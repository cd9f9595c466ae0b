"""Spans in a text: where they can begin and end, how two sets overlap, and the majority's."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from itertools import accumulate, pairwise
from typing import Any, Literal

from django.utils.translation import gettext as _

from metaphorum.errors import InputError
from metaphorum.tables.findings import quote
from metaphorum.tables.marks import Span, in_order

Snap = Literal["words", "characters"]
Fate = Literal["kept", "changed", "added"]

# A dictionary's guess at a Chinese or Thai word could keep somebody from marking the right place.
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\u30fc\p{Line_Break=Complex_Context}]"
_LETTER = rf"(?:(?=[[\p{{L}}\p{{N}}_]--{_UNSPACED}])\X)"
_PIECES = {
    "words": rf"{_LETTER}+(?:(?:['’\u05f3\u05f4]|(?<=\d)[.,:](?=\d)){_LETTER}+)*|\s+(?!\p{{M}})|\X",
    "characters": r"\X",
}
_COST_OF_A_WRONG_LABEL = Fraction(1, 4)


@cache
def _pattern(snap: Snap) -> Any:
    import regex

    return regex.compile(_PIECES[snap], regex.VERSION1)


def pieces(text: str, snap: Snap) -> list[str]:
    """The whole text in parts that a span takes whole. None splits an emoji or an accent off."""
    return list(_pattern(snap).findall(text))


def word_extents(text: str, snap: Snap) -> list[range]:
    """Those of the pieces that are not white space."""
    parts = pieces(text, snap)
    ends = pairwise(accumulate(map(len, parts), initial=0))
    return [range(*extent) for extent, part in zip(ends, parts, strict=True) if part.strip()]


def locate(words: str, text: str) -> range:
    """Where the words stand. Brackets pick one of several places, as in `on [the] mat`."""
    before, after, wanted = "", "", words
    if words not in text and "[" in words and "]" in words:
        before, _bracket, rest = words.partition("[")
        wanted, _bracket, after = rest.rpartition("]")
    whole = before + wanted + after
    found = [at for at in range(len(text)) if text.startswith(whole, at)] if wanted else []
    if len(found) > 1:
        # "the" does not mean the beginning of "there".
        extents = word_extents(text, "words")
        starts, ends = {each.start for each in extents}, {each.stop for each in extents}
        found = [at for at in found if at in starts and at + len(whole) in ends] or found
    if not found:
        raise InputError(_("The text does not hold %(words)s.") % {"words": quote(words)})
    if len(found) > 1:
        raise InputError(
            _("The text holds %(words)s more than once. Add its neighbours, as in “on [the] mat”.")
            % {"words": quote(words)}
        )
    return range(found[0] + len(before), found[0] + len(before) + len(wanted))


def shared(first: Span, second: Span) -> int:
    """How many characters both cover."""
    one, other = first.extent, second.extent
    return max(min(one.stop, other.stop) - max(one.start, other.start), 0)


def _dice(first: set[int], second: set[int]) -> float:
    return 2 * len(first & second) / (len(first) + len(second) or 1)


def _covered(spans: Iterable[Span]) -> set[int]:
    return {place for span in spans for place in span.extent}


def distance(expected: Sequence[Span], given: Sequence[Span], min_overlap: float) -> Fraction:
    """One minus the share of both sides' spans that the other side has too.

    People who find the same fault seldom give it the same ends, so a span counts as found where
    Dice's coefficient with the spans that touch it reaches `min_overlap`. Marking everything
    therefore finds nothing. A wrong main category or severity costs a quarter each.
    """
    credits = [_credit(span, given, min_overlap) for span in expected]
    credits += [_credit(span, expected, min_overlap) for span in given]
    return 1 - sum(credits, Fraction()) / len(credits) if credits else Fraction()


def _credit(span: Span, others: Sequence[Span], min_overlap: float) -> Fraction:
    if span.is_omission or not span.extent:
        found = [other for other in others if other[:2] == span[:2]]
    else:
        own, touching = set(span.extent), [other for other in others if shared(span, other)]
        found = [other for other in touching if _dice(own, set(other.extent)) >= min_overlap]
        if _dice(own, _covered(touching)) >= min_overlap:
            found = found or touching
    wrong = (
        _differ(span.main_category, other.main_category) + _differ(span.severity, other.severity)
        for other in found
    )
    return max((1 - count * _COST_OF_A_WRONG_LABEL for count in wrong), default=Fraction())


def _differ(first: str, second: str) -> bool:
    """Gold and pre-filled spans may leave a label open."""
    return bool(first and second and first != second)


def majority(votes: Sequence[Sequence[Span]]) -> list[Span]:
    """The characters that more than half of the votes cover, with their commonest labels.

    A run of them is cut where more than half have a span's end. Omissions count by category.
    """
    cover = Counter(place for vote in votes for place in _covered(vote))
    ends = Counter(end for vote in votes for end in {e for span in vote for e in span[:2]})
    runs: list[list[int]] = []
    for place in sorted(place for place, count in cover.items() if 2 * count > len(votes)):
        if runs and runs[-1][1] == place and 2 * ends[place] <= len(votes):
            runs[-1][1] += 1
        else:
            runs.append([place, place + 1])
    marked = [span for vote in votes for span in vote]
    found = []
    for run in (Span(start, end) for start, end in runs):
        found.append(_labelled(run, [(s, weight) for s in marked if (weight := shared(run, s))]))
    missing = [[span for span in vote if span.is_omission] for vote in votes]
    for category in {span.category for own in missing for span in own}:
        alike = [[span for span in own if span.category == category] for own in missing]
        omission = _labelled(Span(None, None), [(span, 1) for own in alike for span in own])
        found += [omission] * sorted(map(len, alike))[(len(votes) - 1) // 2]
    return in_order(found)


def _labelled(span: Span, votes: Sequence[tuple[Span, int]]) -> Span:
    def commonest(labels: Iterable[tuple[str, int]]) -> str:
        totals: Counter[str] = Counter()
        for label, weight in labels:
            totals[label] += weight
        return max(sorted(totals), key=totals.__getitem__)

    main = commonest((vote.main_category, weight) for vote, weight in votes)
    return span._replace(
        category=commonest((v.category, weight) for v, weight in votes if v.main_category == main),
        severity=commonest((vote.severity, weight) for vote, weight in votes),
    )


@dataclass(frozen=True)
class Revision:
    """What somebody made of pre-filled spans."""

    fates: list[Fate]
    """One for each span of the answer."""
    removed: int


def revision(prefilled: Sequence[Span], given: Sequence[Span]) -> Revision:
    """Each pre-filled span is paired with at most one given span, the most similar first.

    It is kept if its ends and labels stand. Filling in an open label or a note is no change.
    """
    pairs = sorted(
        (
            before[:2] != after[:2],
            _differ(before.category, after.category) + _differ(before.severity, after.severity),
            -shared(before, after),
            was,
            now,
        )
        for was, before in enumerate(prefilled)
        for now, after in enumerate(given)
        if before[:2] == after[:2] or shared(before, after)
    )
    fates: list[Fate] = ["added"] * len(given)
    left = set(range(len(prefilled)))
    for is_moved, relabelled, _overlap, was, now in pairs:
        if was in left and fates[now] == "added":
            left.remove(was)
            fates[now] = "changed" if is_moved or relabelled else "kept"
    return Revision(fates, len(left))
