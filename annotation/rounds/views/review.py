"""Ties to adjudicate, disputed labels and flagged units."""

from collections import Counter
from collections.abc import Callable, Collection
from typing import Any

from django.http import HttpResponse
from django.shortcuts import redirect, render

from annotation.rounds.blinding import labelling_seat, units_ahead
from annotation.rounds.labels import Label, labelled_criteria, labels_of, override_label
from annotation.rounds.models import Round, Unit
from annotation.rounds.review import choice_labels, flags_of, resolve_flag
from annotation.rounds.views.base import round_view
from annotation.stats.criteria import Criterion
from metaphorum.projects.access import ProjectRequest
from metaphorum.ui.responses import page_of
from metaphorum.ui.stale_forms import require_as_seen

_QUEUES: dict[str, Callable[[Label], bool]] = {
    "ties": lambda label: label.needs_adjudication,
    "disputed": lambda label: label.is_disputed,
    "overridden": lambda label: label.override is not None,
    "all": lambda label: True,
}


@round_view()
def review(request: ProjectRequest, round: Round) -> HttpResponse:
    if request.method == "POST":
        _decide(request, round)
        return redirect(request.get_full_path())
    has_choices = bool(round.protocol.choice_labels)
    queue = request.GET.get("show", "ties") if has_choices else "flags"
    context = {
        "round": round,
        "queue": queue if queue in _QUEUES else "flags",
        "has_choices": has_choices,
        "labels_too": labelling_seat(round, request.user),
    }
    if queue not in _QUEUES:
        hidden = units_ahead(round, request.user)
        flags = [
            flag
            for flag in flags_of(round).order_by("resolved", "id")
            if flag.unit.key not in hidden
        ]
        flagged = page_of(request, flags)
        ballots = _ballots_by_unit(request, round, {flag.unit_id for flag in flagged})
        cards = [(flag, ballots.get(flag.unit_id, [])) for flag in flagged]
        return render(request, "rounds/review.html", context | {"page": flagged, "flags": cards})
    page = page_of(request, list(filter(_QUEUES[queue], choice_labels(round, request.user))), 25)
    units = Unit.objects.in_bulk([label.unit_id for label in page])
    reasons = _reasons(round, units)
    rows = [
        _ballot(units[label.unit_id], round.protocol.criteria[label.criterion], label, reasons)
        for label in page
    ]
    return render(request, "rounds/review.html", context | {"page": page, "rows": rows})


def _ballots_by_unit(
    request: ProjectRequest, round: Round, unit_ids: set[int]
) -> dict[int, list[dict[str, Any]]]:
    """Also where nobody has voted, as a unit is often flagged in place of an answer."""
    criteria = [c for c in labelled_criteria(round) if not round.protocol.askers[c.name].each]
    units = Unit.objects.of(round).filter(gold__isnull=True).in_bulk(unit_ids)
    if not (criteria and units):
        return {}
    found = labels_of(round, criteria, viewer=request.user, only=list(units))
    labels, reasons = (
        {(each.unit_id, each.criterion): each for each in found},
        _reasons(round, units),
    )
    return {
        id: [_ballot(unit, each, labels.get((id, each.name)), reasons) for each in criteria]
        for id, unit in units.items()
    }


def _reasons(round: Round, unit_ids: Collection[int]) -> dict[tuple[int, str], str]:
    overrides = round.overrides.filter(current=True, unit__in=list(unit_ids))
    return {(each.unit_id, each.question): each.reason for each in overrides}


def _ballot(
    unit: Unit, criterion: Criterion, label: Label | None, reasons: dict[tuple[int, str], str]
) -> dict[str, Any]:
    """A unit's votes on one criterion, for the form that overrides them."""
    votes = Counter(label.votes if label else ())
    return {
        "unit": unit,
        "criterion": criterion,
        "label": label,
        "options": [(v, criterion.labels.get(v) or v, votes[v]) for v in criterion.points],
        "reason": reasons.get((unit.pk, criterion.name), ""),
    }


def _decide(request: ProjectRequest, round: Round) -> None:
    form = request.POST
    if (flag := form.get("flag", "")[:18]).isdecimal():
        resolve_flag(round=round, flag_id=int(flag), user=request.user)
        return
    unit, question = form.get("unit", ""), form.get("question", "")
    current = round.overrides.filter(unit__key=unit, question=question, current=True)
    # One's own choice may be changed after Back. A colleague's must have been seen.
    if theirs := current.exclude(user=request.user).first():
        require_as_seen(request, theirs.value)
    override_label(
        round=round,
        unit_key=unit,
        question=question,
        value=form.get("value") or None,
        reason=form.get("reason", ""),
        user=request.user,
    )
