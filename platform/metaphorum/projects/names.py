"""The names of projects, datasets and rounds, which appear in addresses and commands."""

import os
import re
from collections.abc import Collection
from itertools import chain, count
from typing import TypeVar

from django.db.models import Model, QuerySet
from django.utils.translation import gettext as _

from metaphorum.errors import InputError
from metaphorum.project_names import projects_in
from metaphorum.projects.models import Project, User

M = TypeVar("M", bound=Model)

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}")
_GRANTS = re.compile(r"METAPHORUM_(PAYING|ENDPOINT_.+)_PROJECTS")


def check_name(name: str) -> str:
    if not _NAME.fullmatch(name):
        raise InputError(
            _(
                "“%(name)s” cannot be a name. Use up to 64 ASCII letters, digits, hyphens "
                "and underscores, and begin with a letter or digit."
            )
            % {"name": name[:80]}
        )
    return name


def free_name(wanted: str, taken: Collection[str]) -> str:
    numbered = (f"{wanted[:58]}-{number}" for number in count(2))
    return next(name for name in chain([wanted], numbered) if name not in taken)


def require_right_to_name(name: str, user: User | None) -> None:
    """The operator lets projects spend by name, so such a name must not change hands unseen."""
    if user is None or user.is_superuser:
        return
    for variable in os.environ:
        if _GRANTS.fullmatch(variable) and name in projects_in(variable):
            raise InputError(
                _(
                    "A project named “%(name)s” may spend the site's money, so only an "
                    "administrator can take that name or give it up."
                )
                % {"name": name}
            )


def find_named(candidates: QuerySet[M], name: str, noun: str) -> M:
    found = candidates.filter(name=name).first()
    if found is None:
        names = ", ".join(candidates.order_by("name").values_list("name", flat=True)[:20])
        raise InputError(
            _("There is no %(noun)s %(name)r. Those that exist: %(names)s.")
            % {"noun": _(noun), "name": name, "names": names or _("none")}
        )
    return found


def find_project(name: str) -> Project:
    return find_named(Project.objects.all(), name, "project")
