"""Creating projects."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import transaction
from django.utils.translation import gettext as _

from metaphorum.errors import InputError
from metaphorum.projects.audit import audit, events_of
from metaphorum.projects.models import Membership, Project, Role, User
from metaphorum.projects.names import check_name, require_right_to_name


@transaction.atomic
def create_project(*, name: str, user: User | None = None) -> Project:
    """Its manager is `user`; for a project made by a command, the site's administrators."""
    given_up = events_of(None).filter(action__in=["project.renamed", "project.deleted"])
    if given_up.filter(details__name=check_name(name)).exists():
        require_right_to_name(name, user)
    project, created = Project.objects.get_or_create(name=name)
    if not created:
        raise InputError(_("The name “%(name)s” is taken. Choose another.") % {"name": name})
    for manager in [user] if user else User.objects.filter(is_superuser=True):
        Membership.objects.create(project=project, user=manager, role=Role.MANAGER)
    audit("project.created", project=project, user=user)
    return project


@contextmanager
def project_for_import(name: str, *, keep: bool = True) -> Iterator[Project]:
    """The named project. A new one is deleted again if the block fails, or if `keep` is off."""
    existing = Project.objects.filter(name=name).first()
    project = existing or create_project(name=name)
    kept = False
    try:
        yield project
        kept = keep
    finally:
        if existing is None and not kept:
            project.delete()
