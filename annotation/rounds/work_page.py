"""An annotator's page, from a stencil of its template."""

from collections.abc import Hashable, Mapping

from django.http import HttpResponse

from annotation.rounds.people import WorkRequest
from metaphorum.ui.stencils import fill


def work_page(
    request: WorkRequest,
    template: str,
    *,
    fixed: Mapping[str, Hashable],
    holes: Mapping[str, str],
    status: int = 200,
) -> HttpResponse:
    """Adds what `workbench/base.html` reads. The template sees nothing else of the request."""
    round = request.participant.round
    fixed = {
        "round.protocol.title": round.protocol.title,
        "round.protocol.display.renders": round.protocol.display.renders,
        "round.protocol.lineup": round.protocol.lineup is not None,
        "round.simulated": round.simulated,
        "request.participant.admitted": request.participant.admitted,
        **fixed,
    }
    notice = getattr(request, "notice", "")
    holes = {"request.work_url": request.work_url, "request.notice": notice, **holes}
    return HttpResponse(fill(template, fixed=fixed, holes=holes), status=status)
