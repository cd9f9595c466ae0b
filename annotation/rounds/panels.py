"""What rounds add to other apps' pages."""

from django.urls import reverse
from django.utils.html import format_html
from django.utils.translation import gettext as _

from metaphorum.corpora.models import Dataset
from metaphorum.projects.access import MANAGERS, ProjectRequest


def new_round_button(request: ProjectRequest, dataset: Dataset) -> str:
    if request.role not in MANAGERS:
        return ""
    url = reverse("rounds:new", args=[request.project.name], query={"dataset": dataset.name})
    return format_html('<a class="button primary" href="{}">{}</a>', url, _("New round"))
