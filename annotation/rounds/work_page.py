"""An annotator's page, from a stencil of its template."""

from collections.abc import Hashable, Mapping

from django.http import HttpResponse

from annotation.rounds.models import Guidelines
from annotation.rounds.people import WorkRequest
from metaphorum.ui.stencils import fill


def work_page(
    request: WorkRequest,
    template: str,
    *,
    fixed: Mapping[str, Hashable],
    holes: Mapping[str, str] | None = None,
    status: int = 200,
) -> HttpResponse:
    """Adds what all these pages read. The template sees nothing else of the request."""
    round = request.participant.round
    fixed = {
        "round.protocol.title": round.protocol.title,
        "round.protocol.display.renders": round.protocol.display.renders,
        "round.protocol.lineup": round.protocol.lineup is not None,
        "round.protocol.wording_languages": round.protocol.wording_languages,
        "round.simulated": round.simulated,
        "request.participant.admitted": request.participant.admitted,
        **fixed,
    }
    notice = getattr(request, "notice", "")
    holes = {"request.work_url": request.work_url, "request.notice": notice, **(holes or {})}
    return HttpResponse(fill(template, fixed=fixed, holes=holes), status=status)


def guidelines_page(request: WorkRequest, guidelines: Guidelines) -> HttpResponse:
    seen = request.participant.guidelines_seen
    fixed = {
        "guidelines.text": guidelines.text,
        "guidelines.version": guidelines.version,
        "is_first_visit": seen == 0,
        "has_changed": 0 < seen < guidelines.version,
    }
    return work_page(request, "workbench/guidelines.html", fixed=fixed)
