"""What the check before launch says about a draft of line-ups."""

from collections import Counter
from collections.abc import Iterator
from statistics import median
from typing import Literal

from django.utils.translation import gettext as _

from annotation.planning.survey import Survey
from annotation.protocol.lineup import Lineup
from annotation.rounds.launching.designs import Draw, entries_of, rng_of

Remark = tuple[str, Literal["warning", "note"], str]
"""A finding's kind, severity and message."""

_ENOUGH_ITEMS = 10
_ITEMS_DRAWN = 500
_MUCH_LONGER = 1.5
# About five minutes of reading.
_LONGEST_SCREEN = 6000


def check_lineups(survey: Survey) -> Iterator[Remark]:
    protocol = survey.protocol
    if protocol.lineup and not protocol.is_labelling:
        yield from _design(survey, protocol.lineup)
        yield from _lengths(survey)


def _design(survey: Survey, lineup: Lineup) -> Iterator[Remark]:
    protocol, items = survey.protocol, survey.items[:_ITEMS_DRAWN]
    draw = Draw(protocol, lineup, rng_of(protocol, 1), survey.item_count)
    compared_on: Counter[str] = Counter()
    pairs = ties = 0
    screens = []
    for item in items:
        meetings = draw.meetings(entries_of(item))
        drawn = [pair for meeting in meetings for pair in meeting.pairs]
        compared_on.update({system for pair in drawn for system, _text in pair})
        pairs, ties = pairs + len(drawn), ties + sum(a[1] == b[1] for a, b in drawn)
        screens += [sum(map(len, each.texts)) for each in meetings if len(each.texts) > 1]
    rarest = min(protocol.rated_systems, key=compared_on.__getitem__)
    if (count := compared_on[rarest] * survey.item_count // len(items)) < _ENOUGH_ITEMS:
        message = _(
            "%(system)s is compared on only %(count)s items, so its place on the leaderboard "
            "will be very uncertain. More items help more than more annotators for each."
        )
        yield "few_comparisons", "warning", message % {"system": rarest, "count": count}
    if ties:
        message = _(
            "In %(count)s of %(total)s pairs, both systems wrote the same text. These count as "
            "ties, and nobody is paid to compare them."
        )
        yield "unpaid_ties", "note", message % {"count": f"{ties:,}", "total": f"{pairs:,}"}
    if lineup.most_shown(protocol) > 2 and screens and median(screens) > _LONGEST_SCREEN:
        message = _(
            "A typical screen has %(count)s characters to compare, which is hard to keep in "
            "mind. Pairs suit long texts better."
        )
        yield "long_screens", "warning", message % {"count": f"{median(screens):,.0f}"}


def _lengths(survey: Survey) -> Iterator[Remark]:
    lengths = {
        system: median(len(source.text) for own in outputs.values() for source in own)
        for system, outputs in survey.outputs.items()
        if outputs
    }
    if len(lengths) < 2:
        return
    short, *_others, long = sorted(lengths, key=lengths.__getitem__)
    if lengths[short] and (times := lengths[long] / lengths[short]) >= _MUCH_LONGER:
        message = _(
            "%(long)s's outputs are typically %(times).1f times as long as %(short)s's, and "
            "people tend to prefer the longer text. Say in the guidelines whether length counts."
        )
        yield "unequal_lengths", "note", message % {"long": long, "short": short, "times": times}
