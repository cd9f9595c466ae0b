"""Gold items from a finished round: the units that its annotators agreed on most."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from itertools import chain, islice, zip_longest
from statistics import median

from django.utils.translation import gettext as _

from annotation.protocol.questions.base import Question
from annotation.protocol.questions.numeric import NumericQuestion
from annotation.recruiting.demand import lacks_answers
from annotation.recruiting.models import GoldItem
from annotation.recruiting.screening.gold_tables import can_be_gold, gold_value
from annotation.rounds.judgments import judgments_of
from annotation.rounds.models import Round, Unit
from metaphorum.errors import InputError
from metaphorum.tables import format_number

# Of a scale's range, or of a choice's votes: an answer further off than this is no consensus.
_MOST_DISSENT = 0.34


def gold_from_round(
    *, source: Round, round: Round, count: int, taken: Collection[tuple[str, str | None]]
) -> list[GoldItem]:
    """Spread over the possible answers, so that one answer throughout cannot pass.

    `taken` holds the inputs and outputs that are gold items already.
    """
    _require_finished(source)
    if source.protocol.is_labelling != round.protocol.is_labelling:
        raise InputError(_("Gold must come from a round of the same kind: labelling or rating."))
    theirs = {question.name for question in source.protocol.questions}
    questions = {q.name: q for q in round.protocol.questions if q.name in theirs and can_be_gold(q)}
    if not questions:
        raise InputError(
            _("“%(name)s” asks none of this round's choices or scales.") % {"name": source.name}
        )
    by_answers: dict[tuple[str, ...], list[tuple[int, dict[str, str]]]] = defaultdict(list)
    for _dissent, unit_id, answers in sorted(_agreed_units(source, questions)):
        by_answers[tuple(answers.values())].append((unit_id, answers))
    in_turn = filter(None, chain.from_iterable(zip_longest(*by_answers.values())))
    items = (_item(Unit.objects.get(pk=unit_id), answers) for unit_id, answers in in_turn)
    chosen = list(islice((item for item in items if (item.input, item.output) not in taken), count))
    if len(chosen) < count:
        raise InputError(
            _("“%(name)s” has %(found)d unused units with agreed answers; %(count)d are wanted.")
            % {"name": source.name, "found": len(chosen), "count": count}
        )
    return chosen


def _require_finished(source: Round) -> None:
    is_over = source.imported or source.status == Round.Status.CLOSED
    if source.is_draft or (not is_over and lacks_answers(source)):
        raise InputError(
            _("“%(name)s” is not finished. Close it, or wait for its last answers.")
            % {"name": source.name}
        )


def _agreed_units(
    source: Round, questions: dict[str, Question]
) -> Iterator[tuple[float, int, dict[str, str]]]:
    votes: dict[int, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    cast = judgments_of(source).filter(question__in=questions)
    for unit_id, name, value in cast.values_list("assignment__task__unit", "question", "value"):
        votes[unit_id][name].append(gold_value(questions[name], str(value)))
    overrides = source.overrides.filter(current=True, question__in=questions)
    for unit_id, name, value in overrides.values_list("unit", "question", "value"):
        votes[unit_id][name] = [gold_value(questions[name], value)]
    for unit_id, given in votes.items():
        found = {name: _consensus(q, given[name]) for name, q in questions.items() if name in given}
        dissents = [dissent for _value, dissent in found.values()]
        if max(dissents) <= _MOST_DISSENT:
            yield sum(dissents), unit_id, {name: value for name, (value, _d) in found.items()}


def _consensus(question: Question, votes: list[str]) -> tuple[str, float]:
    if isinstance(question, NumericQuestion):
        middle = median(numbers := [float(vote) for vote in votes])
        furthest = max(abs(number - middle) for number in numbers)
        return format_number(middle), furthest / (question.max - question.min)
    [(label, count)] = Counter(votes).most_common(1)
    return label, 1 - count / len(votes)


def _item(unit: Unit, answers: dict[str, str]) -> GoldItem:
    return GoldItem(input=unit.input, output=unit.output, context=unit.context, answers=answers)
