"""Ties to adjudicate, disputed labels and flagged units."""

from collections import Counter
from collections.abc import Callable

from django.http import HttpResponse
from django.shortcuts import redirect, render

from annotation.rounds.blinding import labelling_seat, units_ahead
from annotation.rounds.labels import Label, override_label
from annotation.rounds.models import Round, Unit
from annotation.rounds.review import choice_labels, flags_of, resolve_flag
from annotation.rounds.views.base import round_view
from metaphorum.projects.access import ProjectRequest
from metaphorum.ui.responses import page_of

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
        return render(request, "rounds/review.html", context | {"page": page_of(request, flags)})
    page = page_of(request, list(filter(_QUEUES[queue], choice_labels(round, request.user))), 25)
    units = Unit.objects.in_bulk([label.unit_id for label in page])
    rows = []
    for label in page:
        criterion, votes = round.protocol.criteria[label.criterion], Counter(label.votes)
        options = [(v, criterion.labels.get(v, v), votes[v]) for v in criterion.options]
        rows.append({"label": label, "unit": units[label.unit_id], "options": options})
    return render(request, "rounds/review.html", context | {"page": page, "rows": rows})


def _decide(request: ProjectRequest, round: Round) -> None:
    form = request.POST
    if (flag := form.get("flag", "")[:18]).isdecimal():
        resolve_flag(round=round, flag_id=int(flag), user=request.user)
        return
    override_label(
        round=round,
        unit_key=form.get("unit", ""),
        question=form.get("question", ""),
        value=form.get("value") or None,
        reason=form.get("reason", ""),
        user=request.user,
    )
