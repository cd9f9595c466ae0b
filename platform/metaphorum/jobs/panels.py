from django.template.loader import render_to_string

from metaphorum.jobs.models import Job
from metaphorum.jobs.presence import present
from metaphorum.projects.access import ProjectRequest
from metaphorum.projects.models import Project


def unserved_queue_warning(request: ProjectRequest, project: Project) -> str:
    """Shown on each page of a project that has a job which nothing will start."""
    stuck = project.jobs.filter(status=Job.Status.QUEUED).exclude(
        queue__in=present().values("serves")
    )
    queues = list(stuck.order_by("queue").values_list("queue", flat=True).distinct())
    return render_to_string("jobs/_unserved.html", {"queues": queues}) if queues else ""
