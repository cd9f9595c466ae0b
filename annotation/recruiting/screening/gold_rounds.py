"""Gold items from a finished round: the units that its annotators agreed on most."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import chain, islice, zip_longest

from django.utils.translation import gettext as _

from annotation.protocol.questions.base import Question
from annotation.protocol.settings import Protocol
from annotation.protocol.stimulus import Stimulus
from annotation.recruiting.demand import lacks_answers
from annotation.recruiting.models import GoldItem
from annotation.rounds.models import Round, Unit
from annotation.rounds.observations import answers, judgments_of
from metaphorum.errors import InputError

# Of a scale's range, or of a choice's votes: an answer further off than this is no consensus.
_MOST_DISSENT = 0.34


def gold_from_round(
    *, source: Round, round: Round, count: int, taken: Collection[Stimulus]
) -> list[GoldItem]:
    """Spread over the possible answers, so that one answer throughout cannot pass.

    `taken` holds what the gold items show already.
    """
    _require_finished(source)
    if source.protocol.is_labelling != round.protocol.is_labelling:
        raise InputError(_("Gold must come from a round of the same kind: labelling or rating."))
    theirs = {(question.name, question.design) for question in source.protocol.questions}
    alike = (q for q in round.protocol.questions if (q.name, q.design) in theirs)
    questions = {question.name: question for question in alike if question.can_be_gold}
    if not questions:
        raise InputError(
            _("“%(name)s” asks none of this round's choices or scales.") % {"name": source.name}
        )
    by_answers: dict[tuple[str, ...], list[tuple[int, dict[str, str]]]] = defaultdict(list)
    for _dissent, unit_id, agreed in sorted(_agreed_units(source, questions)):
        by_answers[tuple(agreed.values())].append((unit_id, agreed))
    in_turn = filter(None, chain.from_iterable(zip_longest(*by_answers.values())))
    items = (
        GoldItem(answers=agreed, **Unit.objects.get(pk=unit_id).stimulus.columns())
        for unit_id, agreed in in_turn
    )
    used = {replace(stimulus, context=()) for stimulus in taken}
    unused = (item for item in items if replace(item.stimulus, context=()) not in used)
    chosen = list(islice((item for item in unused if fits(item.stimulus, round.protocol)), count))
    if len(chosen) < count:
        raise InputError(
            _("“%(name)s” has %(found)d unused units with agreed answers; %(count)d are wanted.")
            % {"name": source.name, "found": len(chosen), "count": count}
        )
    for item in chosen:
        shown = item.stimulus.changed(round.protocol.as_shown)
        item.answers = {
            name: questions[name].refitted(value, item.stimulus, shown)
            for name, value in item.answers.items()
        }
    return chosen


def fits(shown: Stimulus, protocol: Protocol) -> bool:
    """Whether the round's questions can be asked about that many texts."""
    if protocol.lineup is None:
        return not shown.order
    return 2 <= len(shown.order) <= min(question.most_texts for question in protocol.questions)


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
    for name, value, unit_id in answers(
        judgments_of(source).filter(question__in=questions), "unit"
    ):
        votes[unit_id][name].append(value)
    overrides = source.overrides.filter(current=True)
    for unit_id, criterion, label in overrides.values_list("unit", "question", "value"):
        asked = source.protocol.askers.get(criterion) or source.protocol.question(criterion)
        if asked.name not in questions or asked.each:
            continue
        if criterion == asked.name:
            votes[unit_id][asked.name] = [label]
        else:
            # Where a label is only part of an answer, the votes that fit it give the rest.
            cast = votes[unit_id][asked.name]
            fitting = [vote for vote in cast if (criterion, label) in asked.observations(vote)]
            votes[unit_id][asked.name] = fitting
    for unit_id, given in votes.items():
        if not all(given.values()):
            continue
        found = {
            name: question.consensus([question.gold(vote) for vote in given[name]])
            for name, question in questions.items()
            if name in given
        }
        dissents = [dissent for _value, dissent in found.values()]
        if max(dissents) <= _MOST_DISSENT:
            yield sum(dissents), unit_id, {name: value for name, (value, _d) in found.items()}
