"""Who may cancel and retry a job."""

from django.core.exceptions import PermissionDenied

from metaphorum.jobs.models import Job
from metaphorum.projects.models import Role, User


def may_control(job: Job, user: User, role: Role) -> bool:
    """Managers control every job, and researchers their own."""
    return role == Role.MANAGER or job.created_by_id == user.pk


def controllable(job: Job, user: User, role: Role) -> Job:
    if not may_control(job, user, role):
        raise PermissionDenied
    return job
