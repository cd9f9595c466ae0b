"""Accounts, and the one-time links by which people first get in."""

from datetime import timedelta

from django.conf import settings
from django.contrib.auth import SESSION_KEY
from django.contrib.auth.hashers import UNUSABLE_PASSWORD_PREFIX
from django.contrib.sessions.models import Session
from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction
from django.db.models import QuerySet
from django.dispatch import Signal
from django.utils import timezone
from django.utils.translation import gettext as _

from metaphorum.errors import InputError
from metaphorum.projects.audit import audit
from metaphorum.projects.credentials import digest_of
from metaphorum.projects.models import Membership, Project, Role, Token, User
from metaphorum.projects.tokens import issue_token, valid_tokens

LINK_DAYS = 7

access_ended = Signal()
"""Sent with `account` and `project`, which is None for all, so that rounds revoke their links."""


def account_named(username: str) -> User | None:
    """Phones capitalise the first letter, so case does not tell accounts apart."""
    return User.objects.filter(username__iexact=User.normalize_username(username)).first()


def find_account(username: str) -> User:
    if account := account_named(username):
        return account
    raise InputError(_("There is no account named “%(name)s”.") % {"name": username})


@transaction.atomic
def create_account(*, username: str, administrator: bool = False, by: User | None = None) -> User:
    """An administrator becomes manager of the projects that have none, as commands make them."""
    account = User(username=User.normalize_username(username), is_superuser=administrator)
    account.set_unusable_password()
    taken = InputError(_("The name “%(name)s” is taken. Choose another.") % {"name": username})
    try:
        account.clean_fields()
    except ValidationError as error:
        raise InputError(
            _("A user name has up to 150 letters, digits and the signs @ . + - _, and no spaces.")
        ) from error
    if account_named(username):
        raise taken
    try:
        account.save()
    except IntegrityError as error:
        raise taken from error
    audit("account.created", project=None, user=by, account=account.pk, administrator=administrator)
    if administrator:
        for project in Project.objects.exclude(memberships__role=Role.MANAGER):
            Membership.objects.create(project=project, user=account, role=Role.MANAGER)
            audit("member.added", project=project, user=by, account=account.pk, role=Role.MANAGER)
    return account


@transaction.atomic
def set_account_active(*, account: User, active: bool, by: User | None = None) -> None:
    """A disabled account's sessions end, and its links and tokens are revoked."""
    if account == by:
        raise InputError(_("You cannot disable your own account. Ask another administrator."))
    account.is_active = active
    account.save(update_fields=["is_active"])
    if not active:
        _end_sessions(account)
        access_ended.send(User, account=account, project=None)
        valid_tokens().filter(user=account).update(revoked_at=timezone.now())
    action = "account.enabled" if active else "account.disabled"
    audit(action, project=None, user=by, account=account.pk)


def _end_sessions(account: User) -> None:
    """Django only ignores a disabled account's sessions, so enabling it would revive them."""
    for session in Session.objects.filter(expire_date__gt=timezone.now()):
        if session.get_decoded().get(SESSION_KEY) == str(account.pk):
            session.delete()


@transaction.atomic
def set_password(*, user: User, password: str) -> None:
    user.set_password(password)
    user.save(update_fields=["password"])
    _links().filter(user=user).update(revoked_at=timezone.now())
    audit("account.password_set", project=None, user=user)


def _administrators() -> QuerySet[User]:
    return User.objects.filter(is_superuser=True, is_active=True).order_by("id")


def first_administrator() -> User:
    if existing := _administrators().first():
        return existing
    name, number = "admin", 1
    while account_named(name):
        name = f"admin{(number := number + 1)}"
    return create_account(username=name, administrator=True)


def first_manager_link() -> str | None:
    """A sign-in link for the first administrator, until one of them has chosen a password."""
    if _administrators().exclude(password__startswith=UNUSABLE_PASSWORD_PREFIX).exists():
        return None
    return issue_sign_in_link(user=first_administrator())


def _links() -> QuerySet[Token]:
    return valid_tokens().filter(kind=Token.Kind.SIGN_IN)


@transaction.atomic
def issue_sign_in_link(*, user: User, by: User | None = None) -> str:
    """A link that works once. It replaces any earlier one."""
    _links().filter(user=user).update(revoked_at=timezone.now())
    _token, secret = issue_token(
        user=user, kind=Token.Kind.SIGN_IN, lifetime=timedelta(days=LINK_DAYS)
    )
    audit("account.link_issued", project=None, user=by, account=user.pk)
    # Not `reverse`, which would make a command import every view.
    return f"{settings.BASE_URL}{settings.LOGIN_URL}{secret}/"


def owner_of_link(secret: str) -> User | None:
    link = _links().filter(digest=digest_of(secret), user__is_active=True).first()
    return link.user if link else None


def use_sign_in_link(*, secret: str) -> User | None:
    """Uses the link up and returns its owner. Of two callers at once, one gets None."""
    owner = owner_of_link(secret)
    used = owner and _links().filter(digest=digest_of(secret)).update(revoked_at=timezone.now())
    return owner if used else None
