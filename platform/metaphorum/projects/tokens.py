"""API tokens. Each acts as its owner, expires, and is stored only as a hash."""

from datetime import timedelta

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from metaphorum.errors import InputError
from metaphorum.projects.audit import audit
from metaphorum.projects.credentials import digest_of, new_secret
from metaphorum.projects.models import Token, User

DEFAULT_DAYS = 90
MOST_DAYS = 730
LONGEST_LABEL = 100


def valid_tokens() -> QuerySet[Token]:
    return Token.objects.filter(revoked_at=None, expires_at__gt=timezone.now())


def api_tokens() -> QuerySet[Token]:
    return valid_tokens().filter(kind=Token.Kind.API).order_by("-id")


def issue_token(
    *, user: User, kind: Token.Kind, lifetime: timedelta, label: str = ""
) -> tuple[Token, str]:
    if not user.is_active:
        raise InputError(_("The account “%(name)s” is disabled. Enable it first.") % {"name": user})
    secret, expires_at = new_secret(), timezone.now() + lifetime
    token = Token.objects.create(
        user=user, kind=kind, label=label, digest=digest_of(secret), expires_at=expires_at
    )
    return token, secret


@transaction.atomic
def create_api_token(*, user: User, label: str, days: int = DEFAULT_DAYS) -> tuple[Token, str]:
    """The token and its secret, which cannot be shown again."""
    if len(label) > LONGEST_LABEL:
        raise InputError(
            _("Keep the label within %(count)s characters.") % {"count": LONGEST_LABEL}
        )
    token, secret = issue_token(
        user=user, kind=Token.Kind.API, lifetime=timedelta(days=days), label=label
    )
    audit("token.created", project=None, user=user, token=token.pk, days=days)
    return token, secret


@transaction.atomic
def revoke_token(*, token: Token, by: User | None = None) -> None:
    token.revoked_at = timezone.now()
    token.save(update_fields=["revoked_at"])
    audit("token.revoked", project=None, user=by, token=token.pk, account=token.user_id)
