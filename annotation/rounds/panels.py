"""What rounds add to other apps' pages."""

from django.template.loader import render_to_string

from annotation.rounds.models import Round
from metaphorum.projects.access import ProjectRequest


def prefill_panel(request: ProjectRequest, round: Round) -> str:
    from annotation.protocol.questions.spans import span_questions
    from annotation.rounds.prefills import prefill_sources

    if not span_questions(round.protocol.questions):
        return ""
    context = {"round": round, "sources": prefill_sources(round)}
    return render_to_string("rounds/prefill_panel.html", context, request)


def lacking_panel(request: ProjectRequest, round: Round) -> str:
    from annotation.rounds.corrections import lacking_in

    if not any(lacking := lacking_in(round)):
        return ""
    return render_to_string("rounds/lacking.html", {"round": round, "lacking": lacking}, request)
