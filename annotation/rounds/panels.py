"""What rounds add to other apps' pages."""

from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.html import format_html
from django.utils.translation import gettext as _

from annotation.rounds.models import Round
from metaphorum.corpora.models import Dataset
from metaphorum.projects.access import MANAGERS, ProjectRequest


def new_round_button(request: ProjectRequest, dataset: Dataset) -> str:
    if request.role not in MANAGERS:
        return ""
    url = reverse("rounds:new", args=[request.project.name], query={"dataset": dataset.name})
    return format_html('<a class="button primary" href="{}">{}</a>', url, _("New round"))


def prefill_panel(request: ProjectRequest, round: Round) -> str:
    from annotation.protocol.questions.spans import span_questions
    from annotation.rounds.prefills import prefill_sources

    if not span_questions(round.protocol.questions):
        return ""
    context = {"round": round, "sources": prefill_sources(round)}
    return render_to_string("rounds/prefill_panel.html", context, request)
