"""The audit log: who did what."""

from collections.abc import Iterable

from django.db.models import QuerySet

from metaphorum.projects.models import AuditEvent, Project, User


def audit(action: str, *, project: Project | None, user: User | None, **details: object) -> None:
    """`user` is None for commands and jobs. Keep secrets and personal data out of `details`."""
    AuditEvent.objects.create(project=project, user=user, action=action, details=details)


def events_of(project: Project | None) -> QuerySet[AuditEvent]:
    """A project's events, newest first; with None, those about accounts and the site."""
    return AuditEvent.objects.filter(project=project).select_related("user")


def name_accounts(events: Iterable[AuditEvent]) -> list[AuditEvent]:
    """For display: the log stores an account's number, which outlasts an erased name."""
    events = list(events)
    numbered = [event for event in events if isinstance(event.details.get("account"), int)]
    accounts = User.objects.in_bulk([event.details["account"] for event in numbered])
    for event in numbered:
        number = event.details["account"]
        event.details["account"] = str(accounts.get(number, number))
    return events
