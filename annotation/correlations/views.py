from django.http import HttpResponse
from django.shortcuts import render
from django.utils.translation import get_language
from django.views.decorators.http import require_safe

from annotation.reports.wording import in_language
from annotation.rounds.models import Round
from annotation.rounds.views.base import round_view
from metaphorum.projects.access import ProjectRequest


@round_view()
@require_safe
def metrics(request: ProjectRequest, round: Round) -> HttpResponse:
    from annotation.correlations.page import page_context

    with in_language(get_language()):
        context = page_context(round, request.GET)
    return render(request, "correlations/metrics.html", {"round": round, **context})
