"""Signs of careless work. They are advice to a manager and never reject anyone."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from statistics import median

from django.utils.translation import gettext as _

from annotation.protocol.stimulus import shown_order
from annotation.recruiting.models import Submission
from annotation.recruiting.screening.settings import Screening, screening_of
from annotation.rounds.models import Assignment, Judgment, Round, Task, Unit
from annotation.rounds.observations import answers, judgments_of, members_by_lineup

State = Assignment.State

# Not provisional answers: anyone can give those under another's worker ID.
_THEIR_OWN = (State.COUNTED, State.SURPLUS)
_FEWEST_TIMES = 5
_FEWEST_ALIKE = 10
_FEWEST_GOLD = 3
_CHANCE = 0.01


class Sign(StrEnum):
    TOO_FAST = "too_fast"
    ALWAYS_ALIKE = "always_alike"
    MISSED_GOLD = "missed_gold"


@dataclass(frozen=True)
class Suspicion:
    annotator: str
    sign: Sign
    count: int
    """How many answers it rests on."""
    value: float | str
    """Median seconds, the repeated answer, or the number of gold units missed."""
    criterion: str = ""


def too_fast(
    seconds: Mapping[str, Sequence[float]], floor: float | None = None
) -> Iterator[Suspicion]:
    """Median time below `floor`; by default, below a third of the typical annotator's."""
    medians = {who: median(times) for who, times in seconds.items() if len(times) >= _FEWEST_TIMES}
    if not medians:
        return
    limit = median(medians.values()) / 3 if floor is None else floor
    for who, pace in medians.items():
        if pace < limit:
            yield Suspicion(who, Sign.TOO_FAST, len(seconds[who]), round(pace, 1))


def always_alike(criterion: str, counts: Mapping[str, Counter[str]]) -> Iterator[Suspicion]:
    """One answer throughout, where the others' answers make such a run unlikely.

    In a corpus with few metaphors, twenty times "literal" is what a careful person says.
    """
    everyone = sum(counts.values(), Counter[str]())
    for who, own in counts.items():
        if len(own) != 1 or own.total() < _FEWEST_ALIKE:
            continue
        [(value, run)] = own.items()
        others = everyone - own
        share = (others[value] + 1) / (others.total() + 2)
        if share**run < _CHANCE:
            yield Suspicion(who, Sign.ALWAYS_ALIKE, run, value, criterion)


def missed_gold(right: Mapping[str, Sequence[bool]], min_accuracy: float) -> Iterator[Suspicion]:
    for who, marks in right.items():
        if len(marks) >= _FEWEST_GOLD and sum(marks) / len(marks) < min_accuracy:
            yield Suspicion(who, Sign.MISSED_GOLD, len(marks), marks.count(False))


def suspicions_of(round: Round) -> list[Suspicion]:
    screening = screening_of(round) or Screening()
    found = [
        *too_fast(_seconds(round), screening.min_seconds),
        *missed_gold(_gold_marks(round, screening), screening.min_accuracy),
    ]
    for criterion, counts in _answer_counts(round).items():
        found += always_alike(criterion, counts)
    return sorted(
        found, key=lambda suspicion: (suspicion.annotator, suspicion.sign, suspicion.criterion)
    )


def describe_suspicion(suspicion: Suspicion) -> str:
    return {
        Sign.TOO_FAST: _("Very fast: a median of %(value)s s over %(count)d tasks"),
        Sign.ALWAYS_ALIKE: _("Always alike: %(criterion)s was “%(value)s” all %(count)d times"),
        Sign.MISSED_GOLD: _("Missed %(value)s of %(count)d hidden gold answers"),
    }[suspicion.sign] % vars(suspicion)


def _seconds(round: Round) -> dict[str, list[float]]:
    timed = Assignment.objects.filter(participant__round=round, state__in=_THEIR_OWN)
    seconds = defaultdict(list)
    for who, taken in timed.values_list("annotator__pseudonym", "seconds").iterator():
        if taken is not None:
            seconds[who].append(taken)
    return seconds


def _answer_counts(round: Round) -> dict[str, dict[str, Counter[str]]]:
    names = [question.name for question in round.protocol.questions if question.can_be_gold]
    given = judgments_of(round, _THEIR_OWN).filter(question__in=names)
    counts: dict[str, dict[str, Counter[str]]] = {name: defaultdict(Counter) for name in names}
    members = members_by_lineup(round)
    for name, value, who, unit_id, turn in answers(given, "pseudonym", "unit", "turn"):
        if unit_id in members:
            # Somebody who always takes the left text chooses every slot equally often.
            order, question = (
                shown_order(len(members[unit_id]), turn),
                round.protocol.question(name),
            )
            places = {slot: place for place, slot in enumerate(order, 1)}
            value = question.describe(question.moved(value, places))
        counts[name][who][value] += 1
    return counts


def _gold_marks(round: Round, screening: Screening) -> dict[str, list[bool]]:
    judgments = Judgment.objects.filter(
        assignment__task__in=Task.objects.filter(round=round, wave=Unit.GOLD_WAVE),
        current=True,
    ).exclude(
        assignment__participant__in=round.participants.filter(is_visit=True).exclude(
            visit__submission__match__in=[Submission.Match.COMPLETE, Submission.Match.SKIPPED]
        )
    )
    rule = screening.rule(1)
    gold = dict(Unit.objects.filter(round=round, wave=Unit.GOLD_WAVE).values_list("id", "gold"))
    marks = defaultdict(list)
    for name, value, who, unit_id in answers(judgments, "pseudonym", "unit"):
        if value is not None and (expected := gold[unit_id].get(name)) is not None:
            marks[who].append(rule.is_close(round.protocol.question(name), expected, value))
    return marks
