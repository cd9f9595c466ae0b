"""Who belongs to a project, and in which role."""

from datetime import datetime

from django.db import transaction
from django.db.models import QuerySet
from django.dispatch import Signal
from django.utils import timezone
from django.utils.translation import gettext as _

from metaphorum.errors import InputError
from metaphorum.projects.access import STAFF
from metaphorum.projects.accounts import access_ended, create_account, issue_sign_in_link
from metaphorum.projects.audit import audit, events_of
from metaphorum.projects.models import Membership, Project, Role, User
from metaphorum.projects.tokens import valid_tokens

role_given = Signal()
"""Sent with `membership` and its `former` role, or None, so that what the new role bars can end."""


def members_of(project: Project) -> QuerySet[Membership]:
    return project.memberships.select_related("user").order_by("user__username")


def memberships_of(user: User) -> QuerySet[Membership]:
    memberships = user.memberships.filter(project__deleted_at=None)
    return memberships.select_related("project").order_by("project__name")


def pseudonyms_in(project: Project) -> dict[int, str]:
    """By account, of those who have annotated. Only managers may be shown them."""
    accounts = User.objects.filter(annotators__project=project)
    return dict(accounts.values_list("id", "annotators__pseudonym"))


def has_been_staff(project: Project, account: User, since: datetime) -> bool:
    """Whether the account could read the project's data and results at any time since then."""
    if project.memberships.filter(user=account, role__in=STAFF).exists():
        return True
    changes = events_of(project).filter(created_at__gt=since, details__account=account.pk)
    return changes.filter(details__former__in=sorted(STAFF)).exists()


def may_create_projects(user: User) -> bool:
    """A project's manager can keep workers busy and spend money, so no lower role is enough."""
    return user.is_superuser or user.memberships.filter(role=Role.MANAGER).exists()


@transaction.atomic
def add_member(*, project: Project, account: User, role: str, by: User | None = None) -> Membership:
    membership, added = project.memberships.get_or_create(user=account, defaults={"role": role})
    if not added:
        raise InputError(
            _("“%(name)s” is already a member. Change their role instead.") % {"name": account}
        )
    audit("member.added", project=project, user=by, account=account.pk, role=role)
    role_given.send(Membership, membership=membership, former=None)
    return membership


@transaction.atomic
def invite_member(
    *, project: Project, username: str, role: str, by: User | None = None
) -> tuple[Membership, str]:
    """A member with a new account, and their sign-in link."""
    account = create_account(username=username, by=by)
    membership = add_member(project=project, account=account, role=role, by=by)
    return membership, issue_sign_in_link(user=account, by=by)


def may_renew_invitation(membership: Membership, by: User) -> bool:
    """`by` could use the link themselves, so the account must be in no project but theirs."""
    account = membership.user
    if account.last_login is not None or account.is_superuser:
        return False
    managed = by.memberships.filter(role=Role.MANAGER).values("project")
    return not account.memberships.exclude(project__in=managed).exists()


def renew_invitation(*, membership: Membership, by: User) -> str:
    if not may_renew_invitation(membership, by):
        raise InputError(
            _("This account is in use. Only an administrator of the site can give it a new link.")
        )
    return issue_sign_in_link(user=membership.user, by=by)


@transaction.atomic
def change_role(
    *, membership: Membership, role: str, contributes: bool | None = None, by: User | None = None
) -> None:
    """`contributes` lets a researcher import judgments and run metrics. None leaves it as it is."""
    if contributes and role != Role.RESEARCHER:
        raise InputError(_("Only a researcher can be allowed to import judgments and run metrics."))
    if role != Role.MANAGER:
        _keep_a_manager(membership)
    former = membership.role
    if contributes is None:
        contributes = membership.contributes and role == former
    if (role, contributes) == (former, membership.contributes):
        return
    Membership.objects.filter(pk=membership.pk).update(role=role, contributes=contributes)
    membership.role, membership.contributes = role, contributes
    details = {"account": membership.user_id, "role": role, "former": former}
    if role == Role.RESEARCHER:
        details["contributes"] = contributes
    audit("member.role_changed", project=membership.project, user=by, **details)
    if role != former:
        role_given.send(Membership, membership=membership, former=former)


@transaction.atomic
def remove_member(*, membership: Membership, by: User | None = None) -> None:
    """An invitation that was never used, and now leads nowhere, is revoked as well."""
    _keep_a_manager(membership)
    account = membership.user
    membership.delete()
    access_ended.send(User, account=account, project=membership.project)
    if account.last_login is None and not (account.is_superuser or account.memberships.exists()):
        valid_tokens().filter(user=account).update(revoked_at=timezone.now())
    details = {"account": account.pk, "former": membership.role}
    audit("member.removed", project=membership.project, user=by, **details)


def _keep_a_manager(leaving: Membership) -> None:
    # Locked, or two managers could each remove the other.
    managers = leaving.project.memberships.filter(role=Role.MANAGER).select_for_update()
    if list(managers.order_by("id")) == [leaving]:
        raise InputError(_("A project needs a manager. Make someone else a manager first."))
