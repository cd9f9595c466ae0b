"""How long work takes: as estimated from its texts and questions, and as measured."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise
from math import ceil
from statistics import mean, median
from unicodedata import east_asian_width

from django.db.models import Avg

from annotation.protocol.questions.base import Question
from annotation.protocol.stimulus import Stimulus
from annotation.recruiting.campaign_settings import MOST_SECONDS_PER_TASK, SECONDS_PER_TASK
from annotation.recruiting.models import Admission, GoldItem, Submission, Visit
from annotation.recruiting.remote import Status
from annotation.recruiting.screening.admissions import steps_ahead, steps_of
from annotation.recruiting.screening.pools import pool_of
from annotation.recruiting.screening.settings import screening_of
from annotation.rounds.launching.size import sample_stimuli
from annotation.rounds.models import Assignment, Participant, Round
from annotation.rounds.questionnaire import is_due

# About 200 words a minute.
_CHARACTERS_A_SECOND = 20
_LEAST_READING_SECONDS = 120
_SECONDS_TO_CONSENT = 60
_SECONDS_A_PERSONAL_QUESTION = 10
_SECONDS_A_SCREEN = 5
_SECONDS_TO_DECIDE = 5
_SECONDS_AN_OPTION = 2
_SECONDS_TO_WRITE = 30
_LATEST_ANSWERS = 2000
_FEWEST_ANSWERS, _FEWEST_PEOPLE = 20, 3
# Beyond this many times a step's usual time, a person is taken to have been away.
_SLOWEST = 5
# Someone who is seen to be gone within two syncs has left at once.
_SECONDS_TO_LEAVE = 60
_ON_SCREEN = (Assignment.State.OFFERED, Assignment.State.LEASED, Assignment.State.EXPIRED)


def length_of(text: str) -> int:
    """In Latin letters. A Chinese, Japanese or Korean character counts as three."""
    if text.isascii():
        return len(text)
    return len(text) + 2 * sum(east_asian_width(each) == "W" for each in text)


def expected_pace(round: Round) -> int:
    """Seconds for a task. A few people who click through cannot cut it below half the estimate."""
    estimate, measured = estimated_pace(round), measured_pace(round)
    return min(ceil(max(measured, estimate / 2)), MOST_SECONDS_PER_TASK) if measured else estimate


def estimated_pace(round: Round) -> int:
    seconds = [
        _seconds_for(shown, questions)
        for shown in sample_stimuli(round)
        for questions in round.protocol.screens
    ]
    return min(max(int(mean(seconds or [0])), SECONDS_PER_TASK), MOST_SECONDS_PER_TASK)


def measured_pace(round: Round, *, simulated: bool = False) -> float | None:
    """The median person's mean time for a task, once enough answers have been timed."""
    timed = Assignment.objects.filter(
        participant__round=round,
        participant__excluded=False,
        annotator__simulated=simulated,
        seconds__isnull=False,
    )
    latest = list(timed.order_by("-id").values_list("annotator", "seconds")[:_LATEST_ANSWERS])
    by_person: dict[int, list[float]] = defaultdict(list)
    for annotator, seconds in latest:
        by_person[annotator].append(seconds or 0)
    if len(latest) < _FEWEST_ANSWERS or len(by_person) < _FEWEST_PEOPLE:
        return None
    longest = _SLOWEST * median(seconds or 0 for _annotator, seconds in latest)
    return median(mean(min(each, longest) for each in own) for own in by_person.values())


def reading_seconds(round: Round) -> int:
    """For the consent text, the guidelines and the questionnaire."""
    screening = screening_of(round)
    text = round.current_guidelines().text + (screening.consent if screening else "")
    seconds = _SECONDS_TO_CONSENT + length_of(text) // _CHARACTERS_A_SECOND
    about_them = _SECONDS_A_PERSONAL_QUESTION * len(round.protocol.questionnaire)
    return max(_LEAST_READING_SECONDS, seconds) + about_them


def screening_seconds(round: Round, seconds_per_task: int) -> int:
    """The expected time for consent, guidelines, practice and the test."""
    return reading_seconds(round) + len(steps_of(round)) * seconds_per_task


def seconds_before_tasks(round: Round, seconds_per_task: int) -> int:
    """On a marketplace, where a pool's members have practised in a campaign of their own."""
    return reading_seconds(round) if pool_of(round) else screening_seconds(round, seconds_per_task)


def seconds_per_real_task(round: Round, seconds_per_task: float) -> float:
    """With its share of hidden gold, which is work too."""
    screening = screening_of(round)
    if screening is None or not round.gold_items.filter(use=GoldItem.Use.HIDDEN).exists():
        return seconds_per_task
    return seconds_per_task * screening.hidden_gold_every / (screening.hidden_gold_every - 1)


def seconds_worked(round: Round, visits: Iterable[Visit], usual: int) -> dict[int, float]:
    """By visit ID: from arrival to the last thing done, less what long breaks took.

    `usual` is the seconds that a task takes.
    """
    answers = Assignment.objects.filter(
        participant__round=round, participant__visit__isnull=False, answered_at__isnull=False
    )
    times = defaultdict(list)
    for participant, answered_at in answers.values_list("participant", "answered_at").iterator():
        times[participant].append(answered_at)
    lead_in, worked = screening_seconds(round, usual), {}
    for visit in visits:
        assert visit.participant is not None
        ends = (*times[visit.participant.pk], visit.participant.last_active_at, visit.finished_at)
        moments = [visit.started_at, *sorted(t for t in ends if t and t > visit.started_at)]
        worked[visit.pk] = sum(
            min((end - start).total_seconds(), _SLOWEST * (usual if number else usual + lead_in))
            for number, (start, end) in enumerate(pairwise(moments))
        )
    return worked


def seconds_cut_off(submission: Submission, usual: int, paid_seconds: float) -> float:
    """The work that no saved step shows: the task that was on their screen when the visit ended.

    It counts at their own pace. In a first task that is unknown, so they get the benefit of the
    doubt, up to the `paid_seconds` that the whole reward is for.
    """
    if not (most := seconds_left_open(submission)):
        return 0
    assert submission.visit is not None and submission.visit.participant is not None
    participant = submission.visit.participant
    if own := participant.assignments.aggregate(pace=Avg("seconds"))["pace"]:
        return min(most, float(own), _SLOWEST * usual)
    reading = 0 if participant.last_active_at else reading_seconds(participant.round)
    return min(most, reading + _SLOWEST * usual, paid_seconds)


def seconds_left_open(submission: Submission) -> float:
    """From their last saved step until we saw them gone, if a task was on their screen.

    It is 0 for someone who left at once, or who opened the link and let the time run out.
    """
    visit, left_at = submission.visit, submission.left_at
    if visit is None or visit.finished_at or left_at is None or visit.participant is None:
        return 0
    participant = visit.participant
    since = max(visit.started_at, participant.last_active_at or visit.started_at)
    seconds = (left_at - since).total_seconds()
    if seconds < _SECONDS_TO_LEAVE or not _has_task_on_screen(participant):
        return 0
    return 0 if submission.status == Status.TIMED_OUT and _only_opened(participant) else seconds


def _has_task_on_screen(participant: Participant) -> bool:
    """A screen of practice or the test is a task too."""
    if participant.admitted:
        return participant.assignments.filter(state__in=_ON_SCREEN).exists()
    admission = Admission.objects.filter(participant=participant).first()
    if admission is None or is_due(participant, "before"):
        return False
    has_read = participant.guidelines_seen or not participant.round.current_guidelines().text
    return bool(has_read and steps_ahead(admission))


def _only_opened(participant: Participant) -> bool:
    """With no consent or guidelines before it, the link itself puts a task on the screen."""
    if participant.last_active_at or participant.assignments.filter(draft__gt="").exists():
        return False
    round = participant.round
    theirs = round.participants.filter(annotator=participant.annotator_id, pk__lt=participant.pk)
    has_read_before = theirs.filter(visit__finished_at__isnull=False).exists()
    return has_read_before or not (screening_of(round) or round.current_guidelines().text)


def _seconds_for(shown: Stimulus, questions: Sequence[Question]) -> float:
    if not any(question.show_input for question in questions):
        shown = shown.without_original()
    fields = [str(field[1]) for field in (*shown.context, *shown.own_context)]
    reading = length_of("".join([shown.input, *shown.outputs, *fields])) / _CHARACTERS_A_SECOND
    return _SECONDS_A_SCREEN + reading + sum(_seconds_to_answer(q, shown) for q in questions)


def _seconds_to_answer(question: Question, shown: Stimulus) -> float:
    texts, asked = max(len(shown.order), 1), question.single
    times = texts if question.each else 1
    if asked.compares:
        return _SECONDS_TO_DECIDE * max(texts - 1, 1)
    if asked.points() or asked.distance_in_points:
        return times * (_SECONDS_TO_DECIDE + _SECONDS_AN_OPTION * (len(asked.criteria()) - 1))
    # Marking or writing means reading the text again. Most people pass over an optional comment.
    seconds = times * _SECONDS_TO_WRITE + length_of(shown.text) / _CHARACTERS_A_SECOND
    return seconds if asked.required else seconds / 4
