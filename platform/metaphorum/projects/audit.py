"""The record of who did what."""

from metaphorum.projects.models import AuditEvent, Project, User


def audit(action: str, *, project: Project | None, user: User | None, **details: object) -> None:
    """`user` is None for commands and jobs. Keep secrets and personal data out of `details`."""
    AuditEvent.objects.create(project=project, user=user, action=action, details=details)
