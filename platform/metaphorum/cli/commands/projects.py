"""Projects and their members."""

import json
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from metaphorum.cli.groups import group
from metaphorum.cli.listing import print_rows
from metaphorum.cli.store import open_project, open_store
from metaphorum.errors import InputError

if TYPE_CHECKING:
    from metaphorum.projects.models import Membership

project_app = group("project", "Create, rename and delete projects, and read their audit logs.")
member_app = group("member", "Choose who belongs to a project.")

_Project = Annotated[str, typer.Argument(metavar="PROJECT")]
_Name = Annotated[str, typer.Argument(metavar="USERNAME")]
_Role = Literal["manager", "researcher", "annotator"]


def _open_membership(project_name: str, name: str) -> "Membership":
    project = open_project(project_name)
    from metaphorum.projects.accounts import find_account

    if membership := project.memberships.filter(user=find_account(name)).first():
        return membership
    raise InputError(f"{name} is not a member. See `metaphorum member list {project.name}`.")


@project_app.command("create")
def create(name: _Project) -> None:
    """Create a project, managed by the site's administrators."""
    open_store()
    from metaphorum.projects.creation import create_project

    create_project(name=name)


@project_app.command("list")
def list_projects() -> None:
    """List the projects."""
    open_store()
    from metaphorum.projects.models import Project

    projects = Project.objects.values_list("name", "created_at", "archived_at")
    print_rows(("name", "created", "archived"), projects)


@project_app.command("audit")
def audit_log(name: _Project) -> None:
    """Print who did what, newest first."""
    project = open_project(name)
    from metaphorum.projects.audit import events_of, name_accounts

    rows = (
        (event.created_at, event.user, event.action, json.dumps(event.details, ensure_ascii=False))
        for event in name_accounts(events_of(project))
    )
    print_rows(("time", "user", "action", "details"), rows)


@member_app.command("add")
def add(
    project_name: _Project, name: _Name, role: Annotated[_Role, typer.Option()] = "researcher"
) -> None:
    """Add a member. For a new account, print its one-time sign-in link."""
    project = open_project(project_name)
    from metaphorum.projects.accounts import account_named
    from metaphorum.projects.members import add_member, invite_member

    if account := account_named(name):
        add_member(project=project, account=account, role=role)
    else:
        typer.echo(invite_member(project=project, username=name, role=role)[1])


@member_app.command("list")
def list_members(project_name: _Project) -> None:
    """List a project's members."""
    project = open_project(project_name)
    from metaphorum.projects.members import members_of, pseudonyms_in

    pseudonyms = pseudonyms_in(project)
    rows = ((m.user, m.role, pseudonyms.get(m.user_id), m.contributes) for m in members_of(project))
    print_rows(("username", "role", "pseudonym", "contributes"), rows)


@member_app.command("role")
def set_role(
    project_name: _Project,
    name: _Name,
    role: Annotated[_Role, typer.Argument()],
    contributes: Annotated[
        bool | None,
        typer.Option(
            "--contributes/--read-only",
            help="Whether a researcher may import judgments and run metrics.",
        ),
    ] = None,
) -> None:
    """Change a member's role."""
    membership = _open_membership(project_name, name)
    from metaphorum.projects.members import change_role

    change_role(membership=membership, role=role, contributes=contributes)


@member_app.command("remove")
def remove(project_name: _Project, name: _Name) -> None:
    """Remove a member. Their judgments stay."""
    membership = _open_membership(project_name, name)
    from metaphorum.projects.members import remove_member

    remove_member(membership=membership)
