"""How far a round has come, and how its annotators are doing."""

import math
import statistics
import time
from collections import defaultdict
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any

from django.db.models import BigIntegerField, Count, Exists, F, Max, OuterRef, Q, QuerySet, Sum
from django.db.models.functions import Cast
from django.utils import timezone

from annotation.rounds.comparisons import Vote, comparing_questions, pairwise_outcomes, votes
from annotation.rounds.labels import labels_of, stalled_tasks
from annotation.rounds.models import (
    Assignment,
    Judgment,
    Link,
    Participant,
    Round,
    Snapshot,
    Task,
    Unit,
)
from annotation.rounds.observations import judgments_of, observations_by_criterion
from annotation.rounds.review import flags_of

if TYPE_CHECKING:
    from annotation.stats.estimate import Estimate

_HAD_THEIR_TURN = (Assignment.State.LEASED, Assignment.State.COUNTED, Assignment.State.SKIPPED)
_SMALL_TASKS = 5000
_SMALL_ANSWERS = 8000
_TASKS_IN_A_REQUEST = 100_000
_SAMPLED_ANSWERS = 50_000
_RECENT = timedelta(minutes=15)
# A snapshot may use a twentieth of one core, and is taken again at least this often.
_REST_FACTOR = 20
_OLDEST = timedelta(minutes=15)


def round_status(round: Round) -> dict[str, Any]:
    """Exact counts, at the price of a pass over the round."""
    tasks = Task.objects.of(round).filter(retired=False)
    totals = tasks.aggregate(tasks=Count("id"), places=Sum("quota"), answered_places=Sum("done"))
    units = Unit.objects.asked(round).count()
    if (lineup := round.protocol.lineup) and lineup.adaptive:
        units = tasks.filter(quota__gt=0).values("unit").distinct().count()
    unfinished = tasks.filter(done__lt=F("quota")).values("unit_id").distinct().count()
    return {
        "project": round.project.name,
        "name": round.name,
        "status": round.status,
        "units": units,
        "complete_units": units - unfinished,
        "judgments": _judgment_count(round),
        **{name: total or 0 for name, total in totals.items()},
        "annotators": round.participants.filter(answered__gt=0, excluded=False)
        .values("annotator")
        .distinct()
        .count(),
        "stalled_tasks": len(stalled_tasks(round)),
        "annotators_needed": annotators_needed(round),
        "open_flags": flags_of(round).filter(resolved=False).count(),
        "guidelines_version": round.guidelines_version,
        "simulated": round.simulated,
    }


def annotators_needed(round: Round) -> int:
    """The fewest further people without whom the round cannot be completed."""
    if round.imported or round.status not in (Round.Status.OPEN, Round.Status.PAUSED):
        return 0
    able, cap = _able_to_answer(round), round.protocol.max_tasks_per_annotator
    people = able.count()
    free = Task.objects.of(round).filter(retired=False, taken__lt=F("quota"))
    # With as many people as places, only a skip can leave a task short of them.
    skipped = Assignment.objects.filter(participant__in=able, state=Assignment.State.SKIPPED)
    doubtful = free.filter(Q(quota__gt=people) | Q(pk__in=skipped.values("task")))
    had_it = Q(assignments__participant__in=able, assignments__state__in=_HAD_THEIR_TURN)
    wanting = doubtful.annotate(past=Count("assignments", filter=had_it))
    most = wanting.aggregate(most=Max(F("quota") - F("taken") + F("past")))["most"] or 0
    needed = max(most - people, 0)
    if cap is not None:
        places = free.aggregate(places=Sum(F("quota") - F("taken"), default=0))["places"]
        room = people * cap - able.aggregate(done=Sum("answered", default=0))["done"]
        needed = max(needed, math.ceil((places - room) / cap))
    return int(needed)


def _able_to_answer(round: Round) -> QuerySet[Participant]:
    """A visit is left out, as the places that it can answer are reserved, and count as taken."""
    links = Link.objects.filter(participant=OuterRef("pk"))
    valid = links.filter(revoked_at=None, expires_at__gt=timezone.now())
    able = round.participants.filter(
        Exists(valid) | ~Exists(links) | Q(annotator__user__isnull=False),
        excluded=False,
        finished=False,
        is_visit=False,
    )
    cap = round.protocol.max_tasks_per_annotator
    return able if cap is None else able.filter(answered__lt=cap)


def live_figures(round: Round) -> tuple[dict[str, Any] | None, datetime | None]:
    """Fresh figures for a small round; for a large one the last snapshot, with its time."""
    answers = answer_count(round)
    if _is_small(round, answers):
        return _figures(round), None
    snapshot = Snapshot.objects.filter(round=round).first()
    if snapshot is None and answers <= _SMALL_ANSWERS and _has_at_most(round, _TASKS_IN_A_REQUEST):
        snapshot = take_snapshot(round)
    return (snapshot.figures, snapshot.taken_at) if snapshot else (None, None)


def answer_count(round: Round) -> int:
    return int(round.participants.aggregate(n=Sum("answered"))["n"] or 0)


def active_count(round: Round) -> int:
    """The people whose work counts, and who have done some of late."""
    recent = round.participants.filter(excluded=False, last_active_at__gt=timezone.now() - _RECENT)
    return recent.values("annotator").distinct().count()


def take_snapshot(round: Round) -> Snapshot:
    began, stamp = time.monotonic(), _stamp(round)
    figures = _figures(round) | {"seconds_to_take": time.monotonic() - began}
    fields = {"stamp": stamp, "figures": figures, "taken_at": timezone.now()}
    return Snapshot.objects.update_or_create(round=round, defaults=fields)[0]


def refresh_snapshots() -> None:
    for round in Round.objects.exclude(status=Round.Status.DRAFT).select_related("project"):
        if not _is_small(round, answer_count(round)) and _is_due(round):
            take_snapshot(round)


def _is_small(round: Round, answers: int) -> bool:
    return answers <= _SMALL_ANSWERS and _has_at_most(round, _SMALL_TASKS)


def _has_at_most(round: Round, tasks: int) -> bool:
    return not Task.objects.of(round)[tasks:].exists()


def _is_due(round: Round) -> bool:
    last = Snapshot.objects.filter(round=round).first()
    if last is None:
        return True
    age = timezone.now() - last.taken_at
    if age.total_seconds() < _REST_FACTOR * last.figures["seconds_to_take"]:
        return False
    return last.stamp != _stamp(round) or (round.status == Round.Status.OPEN and age > _OLDEST)


def _stamp(round: Round) -> str:
    """Changes when the figures are likely to."""
    people = round.participants.aggregate(
        Max("last_active_at"),
        seats=Count("id"),
        excluded=Count("id", filter=Q(excluded=True)),
        finished=Count("id", filter=Q(finished=True)),
    )
    overrides = round.overrides.filter(current=True).count()
    flags = flags_of(round).filter(resolved=False).count()
    return repr((round.wave, round.status, overrides, flags, *people.values()))


def _figures(round: Round) -> dict[str, Any]:
    status = round_status(round)
    share = min(1, _SAMPLED_ANSWERS / max(status["answered_places"], 1))
    sample = _sample(round, share)
    alphas, agreement = _agreement(round, sample)
    paces, rate = _paces(sample), _recent_rate(round)
    left = status["places"] - status["answered_places"]
    pace = statistics.median(paces.values()) if paces else None
    return status | {
        "alphas": alphas,
        "sampled": share < 1,
        "ties": _ties(round),
        "work_seconds_left": left * pace if pace else None,
        "seconds_left": left / rate if rate else None,
        "people": {
            str(id): {"pace": paces.get(id), "agreement": agreement.get(id)}
            for id in paces.keys() | agreement.keys()
        },
    }


def _ties(round: Round) -> int:
    """Split votes on a pair need no decision, as a leaderboard counts votes and not labels."""
    protocol = round.protocol
    choices = [protocol.criteria[name] for name in protocol.choice_labels]
    decided = [each for each in choices if not protocol.askers[each.name].compares]
    return sum(label.needs_adjudication for label in labels_of(round, decided)) if decided else 0


def _judgment_count(round: Round) -> int:
    """Where every answer holds every question of its screen, no judgment need be read."""
    protocol = round.protocol
    if round.imported or any(q.ask_if or q.each or not q.required for q in protocol.questions):
        return judgments_of(round).count()
    answers = Task.objects.of(round).values_list("screen").annotate(Sum("done"))
    return sum(done * len(protocol.screens[screen]) for screen, done in answers)


def _sample(round: Round, share: float) -> QuerySet[Assignment]:
    """The counted answers on that share of the units, which Fibonacci hashing picks evenly."""
    counted = Assignment.objects.filter(task__round=round, state=Assignment.State.COUNTED)
    hashed = counted.alias(hashed=Cast(F("task__unit_id") * 2654435769 % 2**32, BigIntegerField()))
    return hashed.filter(task__wave__range=(1, round.wave), hashed__lt=int(share * 2**32))


def _agreement(
    round: Round, sample: QuerySet[Assignment]
) -> tuple[list[dict[str, Any]], dict[int, float]]:
    """α for each criterion, and how often each annotator gave the same answer as the others."""
    from annotation.stats.aggregation import aggregate
    from annotation.stats.alpha import alpha

    adaptive = round.protocol.adaptive
    alphas: dict[str, tuple[str, Estimate]] = {}
    shares = defaultdict(list)
    measured = {name: each for name, each in round.protocol.criteria.items() if each.is_measured}
    sampled = Judgment.objects.filter(assignment__in=sample, current=True, value__isnull=False)
    for name, rows in observations_by_criterion(
        round, "unit_key", "annotator", criteria=measured, judgments=sampled
    ):
        criterion = measured[name]
        unbiased = [row for row in rows if adaptive is None or adaptive.gets_full_count(row[1])]
        measures = [criterion.measure(row[0]) for row in unbiased]
        estimate = alpha([row[1] for row in unbiased], measures, criterion.level)
        alphas[name] = criterion.level, estimate
        if criterion.points:
            answers, units, annotators = ([row[column] for row in rows] for column in range(3))
            for id, share in aggregate(units, annotators, answers).competence.dropna().items():
                shares[int(id)].append(share)
    for name, rows in pairwise_outcomes(round, sampled):
        answers, units, annotators = ([row[column] for row in rows] for column in range(3))
        if round.protocol.is_labelling:
            codes = [("a", "b", "tie").index(each) for each in answers]
            alphas[name] = "nominal", alpha(units, codes, "nominal")
        for id, share in aggregate(units, annotators, answers).competence.dropna().items():
            shares[int(id)].append(share)
    # Between systems, α on slots would count it as agreement that one system nearly always wins.
    alphas |= {name: ("nominal", found) for name, found in _vote_alphas(round, sampled).items()}
    listed = [
        {"question": name, "level": level, "value": found.value, "reason": found.reason}
        for name, (level, found) in alphas.items()
    ]
    return listed, {id: statistics.fmean(values) for id, values in shares.items()}


def _vote_alphas(round: Round, judgments: QuerySet[Judgment]) -> "dict[str, Estimate]":
    if round.protocol.is_labelling or not (questions := comparing_questions(round)):
        return {}
    import pandas as pd

    from annotation.stats.preferences import vote_alpha
    from annotation.stats.study import answer_table

    rows = answer_table("preferences", pd.DataFrame(votes(round, judgments), columns=Vote._fields))
    return {name: vote_alpha(rows[rows["criterion"] == name]) for name in questions}


def _paces(sample: QuerySet[Assignment]) -> dict[int, float]:
    """Each annotator's median seconds per task."""
    times: dict[int, list[Any]] = defaultdict(list)
    for id, seconds in sample.exclude(seconds=None).values_list("annotator", "seconds"):
        times[id].append(seconds)
    return {id: statistics.median(seconds) for id, seconds in times.items()}


def _recent_rate(round: Round) -> float:
    """Answers per second of late."""
    now = timezone.now()
    window = min(_RECENT, now - (round.launched_at or now))
    counted = Assignment.objects.filter(participant__round=round, state=Assignment.State.COUNTED)
    recent = counted.filter(leased_at__gt=now - window, seconds__isnull=False).count()
    return recent / window.total_seconds() if recent >= 10 else 0.0
