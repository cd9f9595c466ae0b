"""A round's comparative answers, as votes between two systems and as rows of best and worst."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from fractions import Fraction
from functools import lru_cache
from itertools import combinations
from math import floor
from typing import NamedTuple

from django.db.models import QuerySet
from django.db.models.functions import Length

from annotation.protocol.questions.comparative import BestWorst, Comparative, Outcome
from annotation.protocol.stimulus import shown_order
from annotation.rounds.models import Annotator, AnnotatorIdentity, Judgment, Pairing, Round, Unit
from annotation.rounds.observations import (
    State,
    answers,
    judgments_of,
    members_by_lineup,
    sources_by_unit,
)


class Vote(NamedTuple):
    """One answer's word on two systems. A ranking gives several, and so does a shared text."""

    item: str
    criterion: str
    annotator: str
    """A pseudonym. Empty for a tie that nobody was shown, and where an import named nobody."""
    system_a: str
    system_b: str
    winner: str
    """`a`, `b` or `tie`: the one that was chosen, whether or not lower is better."""
    lineup: str
    position_a: int | None
    """From 1, the left or top. None in an unpaid tie."""
    position_b: int | None
    length_a: int | None
    """In characters. None where an import had no texts."""
    length_b: int | None
    grade: int | None
    unpaid: bool
    """The two systems wrote the same text."""
    status: str


class BestWorstRow(NamedTuple):
    lineup: str
    criterion: str
    annotator: str
    items: tuple[str, ...]
    """In the order shown. An output is named by its item and systems, as `17/gpt+llama`."""
    best: str
    worst: str
    status: str


class _Pair(NamedTuple):
    item: str
    system_a: str
    system_b: str
    unit_a: int
    unit_b: int


def comparing_questions(round: Round) -> dict[str, Comparative]:
    return {q.name: q for q in round.protocol.questions if isinstance(q, Comparative)}


def best_worst_questions(round: Round) -> dict[str, BestWorst]:
    return {q.name: q for q in round.protocol.questions if isinstance(q, BestWorst)}


def votes(round: Round, judgments: QuerySet[Judgment] | None = None) -> Iterator[Vote]:
    """Streams the votes in `judgments`, which are the counted ones unless given, then the ties.

    Ties that nobody was shown go by the counted answers alone.
    """
    questions = comparing_questions(round)
    if not questions or round.protocol.is_labelling:
        return
    members, lengths = members_by_lineup(round, history=True), _lengths(round)
    pairs: dict[int | None, list[_Pair]] = defaultdict(list)
    pairings = Pairing.objects.of(round, history=True).filter(spared=False).order_by("id")
    columns = ("lineup", "item_key", "system_a", "system_b", "unit_a", "unit_b")
    for lineup_id, *pair in pairings.values_list(*columns).iterator():
        pairs[lineup_id].append(_Pair(*pair))
    unshown = pairs.pop(None, [])

    @lru_cache(maxsize=65536)
    def outcome(name: str, value: str, a: int, b: int) -> Outcome | None:
        return Outcome("tie") if a == b else questions[name].outcome(value, a, b)

    counted: Counter[tuple[str, str]] = Counter()
    for name, value, lineup_id, lineup, who, turn, status in _answers(round, judgments, questions):
        units = members[lineup_id]
        order = shown_order(len(units), turn)
        if status == State.COUNTED and pairs[lineup_id]:
            counted[name, pairs[lineup_id][0].item] += 1
        for item, system_a, system_b, unit_a, unit_b in pairs[lineup_id]:
            a, b = units.index(unit_a) + 1, units.index(unit_b) + 1
            if found := outcome(name, value, a, b):
                at_a, at_b = (None, None) if a == b else (order.index(a) + 1, order.index(b) + 1)
                yield Vote(
                    *(item, name, who, system_a, system_b, found.winner, lineup, at_a, at_b),
                    *(lengths.get(unit_a), lengths.get(unit_b), found.grade, a == b, status),
                )
    withdrawn = set(pairings.filter(withdrawn=True).values_list("lineup", flat=True))
    lineups = Counter(own[0].item for id, own in pairs.items() if own and id not in withdrawn)
    for name in questions:
        answered = {item: counted[name, item] for item in lineups}
        for pair in _weighted(unshown, lineups, answered):
            length = lengths.get(pair.unit_a)
            yield Vote(
                *(pair.item, name, "", pair.system_a, pair.system_b, "tie", "", None, None),
                *(length, length, None, True, State.COUNTED.value),
            )


def _weighted(
    ties: list[_Pair], lineups: Counter[str], answered: dict[str, int]
) -> Iterator[_Pair]:
    """Each tie as often as its item's line-ups have been answered, or else the round's.

    Counted once, ties would weigh less than votes and win rates would be too far from a half.
    Counted in full from the start, they would swamp the first votes.
    """
    overall = Fraction(sum(answered.values()), lineups.total() or 1)
    owed: dict[tuple[str, str], Fraction] = defaultdict(lambda: Fraction(1, 2))
    for tie in ties:
        systems = (tie.system_a, tie.system_b)
        shown = lineups[tie.item]
        due = owed[systems] + (Fraction(answered[tie.item], shown) if shown else overall)
        owed[systems] = due % 1
        yield from [tie] * floor(due)


def best_worst_rows(
    round: Round, judgments: QuerySet[Judgment] | None = None
) -> Iterator[BestWorstRow]:
    """Streams a row for each best-worst answer among `judgments`, or among the counted ones."""
    if not (questions := best_worst_questions(round)):
        return
    members, names = members_by_lineup(round, history=True), member_names(round, history=True)
    for name, value, lineup_id, lineup, who, turn, status in _answers(round, judgments, questions):
        by_slot = dict(enumerate((names[unit] for unit in members[lineup_id]), 1))
        shown = tuple(by_slot[slot] for slot in shown_order(len(by_slot), turn))
        best, worst = questions[name].chosen(value)
        yield BestWorstRow(lineup, name, who, shown, by_slot[best], by_slot[worst], status)


def pairwise_outcomes(
    round: Round, judgments: QuerySet[Judgment]
) -> Iterator[tuple[str, list[tuple[str, str, int]]]]:
    """For agreement on each question with no criterion: winners, pairs of texts and annotators."""
    questions = [each for each in comparing_questions(round).values() if not each.criteria()]
    members = members_by_lineup(round) if questions else {}
    for question in questions:
        given = answers(judgments.filter(question=question.name), "unit", "annotator")
        rows: list[tuple[str, str, int]] = [
            (found.winner, f"{lineup_id}/{a}/{b}", annotator)
            for _name, value, lineup_id, annotator in given
            for a, b in combinations(range(1, len(members[lineup_id]) + 1), 2)
            if (found := question.outcome(value, a, b))
        ]
        yield question.name, rows


def _answers(
    round: Round, judgments: QuerySet[Judgment] | None, questions: Collection[str]
) -> Iterator[tuple[str, str, int, str, str, int | None, str]]:
    given = judgments_of(round) if judgments is None else judgments
    given = given.filter(question__in=list(questions), value__isnull=False)
    rows = answers(given, "unit", "unit_key", "pseudonym", "turn", "state", "current")
    unnamed = set(unnamed_annotators(round).values_list("pseudonym", flat=True))
    keys = _first_keys(round) if round.imported else {}
    for name, value, lineup_id, key, who, turn, state, current in rows:
        # An exclusion goes by the pseudonym, so excluded votes keep it.
        who = "" if who in unnamed and state != State.EXCLUDED else who
        status = state if current else "superseded"
        yield name, value, lineup_id, keys.get(lineup_id, key), who, turn, status


def unnamed_annotators(round: Round) -> QuerySet[Annotator]:
    """Taken for one person, they would make a cluster of strangers and widen the intervals."""
    found = Annotator.objects.filter(
        participations__round=round, identities__external_id=AnnotatorIdentity.UNNAMED
    )
    return found if round.imported else found.none()


def _first_keys(round: Round) -> dict[int, str]:
    """An import stores a line-up again for somebody's second vote on it, but it is the same one."""
    keys = dict(Unit.objects.of(round).values_list("id", "key").iterator())
    first: dict[tuple[int, ...], str] = {}
    return {
        lineup_id: first.setdefault(tuple(units), keys[lineup_id])
        for lineup_id, units in members_by_lineup(round).items()
    }


def _lengths(round: Round) -> dict[int, int]:
    texts = Unit.objects.of(round, history=True).texts()
    lengths = dict(texts.values_list("id", Length("output")).iterator())
    return lengths if any(lengths.values()) else {}


def member_names(round: Round, *, history: bool = False) -> dict[int, str]:
    sources, names = sources_by_unit(round, history=history), {}
    texts = Unit.objects.of(round, history=history).texts()
    has_ranks = round.protocol.outputs_per_item > 1
    for unit_id, item in texts.values_list("id", "item_key").iterator():
        own = [f"{name}#{rank}" if has_ranks else name for name, rank in sources.get(unit_id, ())]
        names[unit_id] = f"{item}/{'+'.join(own)}" if own else item
    return names
