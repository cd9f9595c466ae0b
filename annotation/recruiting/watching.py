"""A round's signs of careless work, from its stored answers."""

from collections import Counter, defaultdict

from django.utils.translation import gettext as _

from annotation.recruiting import flags
from annotation.recruiting.flags import Flag, Sign
from annotation.recruiting.models import Submission
from annotation.recruiting.screening.settings import Screening, screening_of
from annotation.rounds.models import Assignment, Judgment, Round, Task, Unit
from annotation.rounds.observations import answers, judgments_of

State = Assignment.State

# Not provisional answers: anyone can give those under another's worker ID.
_THEIR_OWN = (State.COUNTED, State.SURPLUS)


def flags_of(round: Round) -> list[Flag]:
    screening = screening_of(round) or Screening()
    found = [
        *flags.too_fast(_seconds(round), screening.min_seconds),
        *flags.missed_gold(_gold_marks(round, screening), screening.min_accuracy),
    ]
    for criterion, counts in _answer_counts(round).items():
        found += flags.always_alike(criterion, counts)
    return sorted(found, key=lambda flag: (flag.annotator, flag.sign, flag.criterion))


def describe_flag(flag: Flag) -> str:
    return {
        Sign.TOO_FAST: _("Very fast: a median of %(value)s s over %(count)d tasks"),
        Sign.ALWAYS_ALIKE: _("Always alike: %(criterion)s was “%(value)s” all %(count)d times"),
        Sign.MISSED_GOLD: _("Missed %(value)s of %(count)d hidden gold answers"),
    }[flag.sign] % vars(flag)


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
    for name, value, who in answers(given, "pseudonym"):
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
