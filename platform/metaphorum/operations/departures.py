"""A member who joins a round gets a personal link, which must not outlast their membership."""

from django.utils import timezone

from annotation.rounds.models import Link
from metaphorum.projects.models import Project, User


def revoke_links(*, account: User, project: Project | None, **_: object) -> None:
    links = Link.objects.filter(participant__annotator__user=account, revoked_at=None)
    if project:
        links = links.filter(participant__round__project=project)
    links.update(revoked_at=timezone.now())
