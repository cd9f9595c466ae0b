"""One label per unit and criterion: the majority's, unless a manager overrides it."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass

from django.db import transaction
from django.db.models import Count, F, Q, QuerySet
from django.utils.translation import gettext as _

from annotation.rounds.blinding import units_ahead
from annotation.rounds.engine.locks import lock_round
from annotation.rounds.models import Assignment, Override, Round, Task, Unit
from annotation.rounds.observations import (
    judgments_of,
    members_by_lineup,
    observations_by_criterion,
)
from annotation.stats.criteria import Criterion
from annotation.stats.vocabulary import Method
from metaphorum.errors import InputError
from metaphorum.projects.audit import audit
from metaphorum.projects.models import User
from metaphorum.tables.findings import listing

LONGEST_REASON = 2000


@dataclass(frozen=True, slots=True)
class Label:
    unit_id: int
    unit_key: str
    criterion: str
    voted: str | None
    """What the votes give; None on a tie."""
    confidence: float | None
    votes: tuple[str, ...]
    override: str | None
    complete: bool
    """It has as many answers as the round asks for."""
    awaits_votes: bool
    """Somebody may still answer, so a tie need not be settled yet."""

    @property
    def value(self) -> str | None:
        return self.voted if self.override is None else self.override

    @property
    def needs_adjudication(self) -> bool:
        return self.value is None and not self.awaits_votes

    @property
    def is_disputed(self) -> bool:
        return len(set(self.votes)) > 1


def labelled_criteria(round: Round) -> list[Criterion]:
    return [criterion for criterion in round.protocol.criteria.values() if criterion.points]


def label_criterion(round: Round, name: str, labels: Collection[str] = ()) -> Criterion:
    """The one criterion of that name, which must have labels, and these among them."""
    criterion, *others = criteria = round.protocol.criteria_called(name)
    if others:
        names = listing(each.name for each in criteria)
        raise InputError(_("Name one of this question's criteria: %(names)s.") % {"names": names})
    if not criterion.points:
        raise InputError(_("Only a choice or a scale has labels."))
    if not set(labels) <= set(criterion.points):
        raise InputError(
            _("Choose one of: %(options)s.") % {"options": ", ".join(criterion.points)}
        )
    return criterion


def labels_of(
    round: Round,
    criteria: Collection[Criterion],
    *,
    method: Method | None = None,
    viewer: User | None = None,
    only: Collection[int] | None = None,
) -> list[Label]:
    """For units with a vote or an override, in the dataset's order, as far as `viewer` may see.

    `only` holds the IDs of the few units that are wanted.
    """
    from annotation.stats.aggregation import aggregate

    method = method or round.protocol.label_method
    hidden = units_ahead(round, viewer)
    units = Unit.objects.of(round).order_by("item_id", "id").values_list("id", "key")
    judgments = judgments_of(round)
    if only is not None:
        units = units.filter(pk__in=only)
        # The other methods weigh a vote by all that its annotator has answered.
        if method == "majority" and round.protocol.lineup is None:
            judgments = judgments.filter(assignment__task__unit__in=only)
    keys = {id: key for id, key in units.iterator() if key not in hidden}
    short, awaited = _unfinished_tasks(round)
    screens = round.protocol.screen_numbers
    labels = []
    names = {criterion.name for criterion in criteria}
    for name, rows in observations_by_criterion(
        round, "unit", "annotator", criteria=names, judgments=judgments
    ):
        votes = defaultdict(list)
        for value, unit_id, _annotator in rows:
            votes[unit_id].append(value)
        values, unit_ids, annotators = ([row[column] for row in rows] for column in range(3))
        table = aggregate(unit_ids, annotators, values, method, seed=round.protocol.seed).labels
        voted = dict(
            zip(table.index, zip(table["label"], table["confidence"], strict=True), strict=True)
        )
        overrides = round.overrides.filter(question=name, current=True)
        overridden = dict(overrides.values_list("unit_id", "value"))
        for unit_id, key in keys.items():
            if unit_id in voted or unit_id in overridden:
                label, confidence = voted.get(unit_id, (None, None))
                task = (unit_id, screens[round.protocol.askers[name].name])
                labels.append(
                    Label(
                        unit_id=unit_id,
                        unit_key=key,
                        criterion=name,
                        voted=None if label is None else str(label),
                        confidence=confidence,
                        votes=tuple(sorted(votes[unit_id])),
                        override=overridden.get(unit_id),
                        complete=task not in short,
                        awaits_votes=task in awaited,
                    )
                )
    return labels


def stalled_tasks(round: Round) -> set[tuple[int, int]]:
    """Unit IDs and screens that so many annotators skipped that the rest cannot fill the quota."""
    active = round.participants.filter(excluded=False, finished=False)
    if round.participants.filter(is_visit=True).exists():
        return set()
    skipped = Assignment.objects.filter(participant__in=active, state=Assignment.State.SKIPPED)
    could_answer = active.count()
    theirs = Q(assignments__participant__in=active, assignments__state__in=["skipped", "counted"])
    tasks = Task.objects.filter(pk__in=skipped.values("task"), done__lt=F("quota"))
    return {
        (task.unit_id, task.screen)
        for task in tasks.annotate(past=Count("assignments", filter=theirs))
        if task.past >= could_answer
    }


def _unfinished_tasks(round: Round) -> tuple[set[tuple[int, int]], set[tuple[int, int]]]:
    tasks = Task.objects.of(round).filter(done__lt=F("quota"))
    short = set(tasks.values_list("unit_id", "screen"))
    awaited = set() if round.status == Round.Status.CLOSED else short - stalled_tasks(round)
    # A text that is rated in a line-up waits for that line-up's task.
    members = members_by_lineup(round) if any(q.each for q in round.protocol.questions) else {}
    for unfinished in (short, awaited):
        unfinished |= {(id, screen) for own, screen in unfinished for id in members.get(own, ())}
    return short, awaited


@transaction.atomic
def override_label(
    *,
    round: Round,
    unit_key: str,
    question: str,
    value: str | None,
    reason: str = "",
    user: User | None = None,
) -> None:
    """None gives the label back to the majority. Votes and agreement are never changed."""
    lock_round(round)
    unit = unit_with_key(Unit.objects.of(round), unit_key)
    criterion = label_criterion(round, question, [] if value is None else [value])
    store_override(round, unit, criterion.name, value, reason=reason, user=user)


def unit_with_key(units: QuerySet[Unit], key: str) -> Unit:
    unit = units.filter(key=key).first()
    if unit is None:
        raise InputError(_("The round has no unit “%(key)s”.") % {"key": key})
    return unit


def store_override(
    round: Round, unit: Unit, question: str, value: str | None, *, reason: str, user: User | None
) -> None:
    """The caller holds the round's lock. Earlier overrides stay as its history."""
    if len(reason) > LONGEST_REASON:
        raise InputError(
            _("A reason has at most %(most)s characters.") % {"most": f"{LONGEST_REASON:,}"}
        )
    unit.overrides.filter(question=question).update(current=False)
    if value is not None:
        Override.objects.create(
            round=round, unit=unit, question=question, value=value, reason=reason.strip(), user=user
        )
    audit("label.overridden", project=round.project, user=user, round=round.name, unit=unit.key)
