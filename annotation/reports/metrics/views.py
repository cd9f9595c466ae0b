from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from annotation.rounds.models import Round
from annotation.rounds.views.base import round_view
from metaphorum.projects.access import ProjectRequest


@round_view()
@require_safe
def metrics(request: ProjectRequest, round: Round) -> HttpResponse:
    from annotation.reports.metrics.page import page_context

    context = page_context(round, request.GET)
    return render(request, "reports/metrics.html", {"round": round, **context})
