"""Apps that give an account other ways in say here how to close them."""

import pkgutil

from metaphorum.projects.models import Project, User

_CLOSERS: list[str] = []


def register_closer(run: str) -> None:
    """`run` is "module:function". It gets `account=` and `project=`, which is None for all."""
    if run not in _CLOSERS:
        _CLOSERS.append(run)


def close_other_ways_in(*, account: User, project: Project | None) -> None:
    for closer in _CLOSERS:
        pkgutil.resolve_name(closer)(account=account, project=project)
