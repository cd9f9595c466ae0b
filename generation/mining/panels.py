from typing import TYPE_CHECKING

from django.template.loader import render_to_string

from metaphorum.projects.access import MANAGERS, ProjectRequest

if TYPE_CHECKING:
    from metaphorum.projects.models import Project


def build_button(request: ProjectRequest, project: "Project") -> str:
    if request.role not in MANAGERS:
        return ""
    return render_to_string("mining/_build_button.html", {"project": project})
