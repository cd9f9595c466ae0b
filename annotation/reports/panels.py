"""What reports add to a round's export page."""

from django.template.loader import render_to_string

from annotation.rounds.models import Round
from metaphorum.projects.access import ProjectRequest


def export_panel(request: ProjectRequest, round: Round) -> str:
    return render_to_string("reports/downloads.html", {"round": round}, request)
