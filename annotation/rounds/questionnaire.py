"""Annotators' answers about themselves: storing them, and the groups that may be told apart."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from annotation.protocol.answers import parse_answers
from annotation.protocol.drafts import Draft
from annotation.protocol.questionnaire import DECLINED, NOTHING_SHOWN, Personal, When
from annotation.protocol.questions.base import Sent
from annotation.rounds.models import Assignment, Participant, QuestionnaireReply, Round
from metaphorum.errors import InputError

SMALLEST_GROUP = 3
FIELD_PREFIX = "questionnaire:"
"""Sets a criterion of the questionnaire apart from the item fields in a breakdown."""
MERGED = "[small groups]"

_COLUMNS = ("annotator", "when", "question", "value", "turned_away", "submitted_at", "simulated")


def questions_at(round: Round, when: When) -> list[Personal]:
    return [question for question in round.protocol.questionnaire if question.when == when]


def replies_in(round: Round) -> QuerySet[QuestionnaireReply]:
    return round.replies.exclude(submitted_at=None).order_by("annotator", "id")


def reply_of(participant: Participant, when: When) -> QuestionnaireReply | None:
    """The person's, from whichever of their visits it came."""
    theirs = replies_in(participant.round).filter(annotator=participant.annotator_id)
    return theirs.filter(when=when).first()


def is_due(participant: Participant, when: When) -> bool:
    """The questions after the work are for those who have done some."""
    round = participant.round
    if round.is_draft or not questions_at(round, when):
        return False
    return (when == "before" or participant.answered > 0) and reply_of(participant, when) is None


def stored_draft(participant: Participant, when: When) -> Draft:
    """Only the seat's own, as anyone can arrive under a marketplace worker's ID."""
    own = participant.round.replies.filter(participant=participant, when=when)
    return Draft.from_stored(own.values_list("draft", flat=True).first())


def keep_reply_draft(*, participant: Participant, when: When, draft: Draft) -> None:
    _write_unless_sent(participant, when, draft=draft.as_stored())


def send_reply(*, participant: Participant, when: When, sent: Mapping[str, Sent | None]) -> None:
    """The first reply stands. Raises FaultyAnswers, and then stores nothing."""
    questions = questions_at(participant.round, when)
    answers = parse_answers(questions, sent, NOTHING_SHOWN)
    _write_unless_sent(
        participant,
        when,
        draft=None,
        answers=answers,
        turned_away=not all(question.admits(answers[question.name]) for question in questions),
        submitted_at=timezone.now(),
    )


@transaction.atomic
def _write_unless_sent(participant: Participant, when: When, **values: Any) -> None:
    replies = participant.round.replies
    reply, _is_new = replies.get_or_create(annotator_id=participant.annotator_id, when=when)
    replies.filter(pk=reply.pk, submitted_at=None).update(participant=participant, **values)
    Participant.objects.filter(pk=participant.pk).update(last_active_at=timezone.now())


def questionnaire_table(round: Round) -> tuple[tuple[str, ...], Iterator[tuple[Any, ...]]]:
    """A row for each person and answer, also of those who did no task."""
    if not round.protocol.questionnaire:
        raise InputError(_("This round has no questionnaire."))
    return _COLUMNS, (
        (
            *(reply.annotator.pseudonym, reply.when, question.name, value),
            *(reply.turned_away, reply.submitted_at, reply.annotator.simulated),
        )
        for reply in replies_in(round).select_related("annotator").iterator()
        for question in round.protocol.questionnaire
        if (value := reply.answers.get(question.name)) is not None
    )


def _annotators_who_count(round: Round) -> set[str]:
    counted = Assignment.objects.filter(
        participant__round=round, state=Assignment.State.COUNTED, task__wave__range=(1, round.wave)
    )
    return set(counted.order_by().values_list("annotator__pseudonym", flat=True).distinct())


def _groups(round: Round, people: set[str]) -> dict[str, dict[str, str]]:
    """By criterion, and then by the pseudonym of each of those people who answered."""
    questions = round.protocol.questionnaire
    groups: dict[str, dict[str, str]] = {c.name: {} for q in questions for c in q.criteria()}
    for who, answers in replies_in(round).values_list("annotator__pseudonym", "answers"):
        for question in questions:
            if who in people and (value := answers.get(question.name)) is not None:
                for criterion, group in question.observations(value):
                    groups[criterion][who] = group
    return groups


def groups_to_merge(sizes: Mapping[str, int]) -> set[str]:
    """The small ones, and the next smallest if they would be too few even together."""
    merged = {group for group, size in sizes.items() if size < SMALLEST_GROUP}
    others = sorted(sizes.keys() - merged, key=lambda group: (sizes[group], group))
    if 0 < sum(sizes[group] for group in merged) < SMALLEST_GROUP:
        merged.update(others[:1])
    return merged


def annotator_fields(round: Round) -> dict[str, dict[str, str]]:
    """Each annotator's group, by field of a breakdown. It is empty for one who did not answer."""
    if not round.protocol.questionnaire:
        return {}
    people, fields = _annotators_who_count(round), {}
    for criterion, answered in _groups(round, people).items():
        groups = dict.fromkeys(sorted(people), "") | answered
        merged = groups_to_merge(Counter(groups.values()))
        fields[FIELD_PREFIX + criterion] = {
            who: MERGED if group in merged else group for who, group in groups.items()
        }
    return fields


def published_counts(sizes: Mapping[str, int]) -> dict[str, Any]:
    """No number in it is of fewer than `SMALLEST_GROUP` people who gave one answer.

    Merging 99 native speakers with one learner would say nothing. So a large group that is merged
    keeps a lower bound, which leaves `SMALLEST_GROUP` people unaccounted for.
    """
    merged = groups_to_merge(sizes)
    order = sorted(sizes, key=lambda group: (group == DECLINED, -sizes[group], group))
    hidden = sum(sizes[group] for group in merged)
    bound = hidden - SMALLEST_GROUP
    large = [group for group in merged if sizes[group] >= SMALLEST_GROUP]
    at_least = dict.fromkeys(large, bound) if bound >= SMALLEST_GROUP else {}
    return {
        "counts": [[group, sizes[group]] for group in order if group not in merged],
        "at_least": [list(each) for each in at_least.items()],
        "merged": hidden - sum(at_least.values()),
    }


def _splits_merged_groups(
    question: Personal, questions: Sequence[Personal], groups: Mapping[str, Mapping[str, str]]
) -> bool:
    """How many were asked a follow-up question says how many gave the answer that leads to it."""
    asked = {who for each in question.criteria() for who in groups[each.name]}
    while condition := question.ask_if:
        question = next(each for each in questions if each.name == condition.question)
        for criterion in question.criteria():
            answered = groups[criterion.name]
            merged = groups_to_merge(Counter(answered.values()))
            hidden = {who for who, group in answered.items() if group in merged}
            if hidden & asked and hidden - asked:
                return True
    return False


def questionnaire_facts(round: Round) -> dict[str, Any] | None:
    """All that a bundle holds of the answers: counts, among annotators whose work counts."""
    if not round.protocol.questionnaire:
        return None
    groups = _groups(round, _annotators_who_count(round))
    questions = round.protocol.questionnaire
    telling = [each for each in questions if _splits_merged_groups(each, questions, groups)]
    groups |= {each.name: {} for question in telling for each in question.criteria()}
    return {
        "smallest_group": SMALLEST_GROUP,
        "turned_away": replies_in(round).filter(turned_away=True).count(),
        "answers": [
            {
                "question": question.name,
                "option": each.name.removeprefix(f"{question.name}:") if each.option_of else None,
                **published_counts(Counter(groups[each.name].values())),
            }
            for question in questions
            for each in question.criteria()
        ],
    }
