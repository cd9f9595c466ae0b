"""The links that a member holds or has shared, which must not outlast the role that gave them."""

from django.utils import timezone

from annotation.reports.models import SharedLink
from annotation.rounds.models import Link
from metaphorum.projects.models import Membership, Project, Role, User


def revoke_links(*, account: User, project: Project | None, **_: object) -> None:
    links = Link.objects.filter(participant__annotator__user=account, revoked_at=None)
    if project:
        links = links.filter(participant__round__project=project)
    links.update(revoked_at=timezone.now())
    _revoke_shared_links(account, project)


def follow_role(*, membership: Membership, former: str | None, **_: object) -> None:
    from annotation.rounds.people import end_blind_work

    end_blind_work(membership=membership, former=former)
    if membership.role == Role.ANNOTATOR:
        _revoke_shared_links(membership.user, membership.project)


def _revoke_shared_links(account: User, project: Project | None) -> None:
    """Whoever made a link to results can still open it."""
    links = SharedLink.objects.filter(created_by=account, revoked_at=None)
    if project:
        links = links.filter(round__project=project)
    links.update(revoked_at=timezone.now())
