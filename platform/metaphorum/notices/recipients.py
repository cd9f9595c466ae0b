"""Who is told what, and at which address."""

from collections.abc import Collection

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from django.db import transaction
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from metaphorum.errors import InputError
from metaphorum.notices.models import Notice, Subscription
from metaphorum.projects.audit import audit
from metaphorum.projects.models import Membership, Project, Role, User

_LONGEST_ADDRESS = 254


def managers_of(project: Project) -> QuerySet[Membership]:
    managers = Membership.objects.filter(project=project, role=Role.MANAGER, user__is_active=True)
    return managers.select_related("user", "subscription").order_by("user__username")


def subscription_of(membership: Membership) -> Subscription:
    return getattr(membership, "subscription", None) or Subscription(membership=membership)


def events_for(membership: Membership) -> list[str]:
    declined = subscription_of(membership).declined
    return [kind.value for kind in Notice.EVENTS if kind not in declined]


def subscribers(notice: Notice) -> list[Membership]:
    managers = managers_of(notice.project)
    return [each for each in managers if notice.kind not in subscription_of(each).declined]


def gets_mail(user: User) -> bool:
    return bool(settings.NOTICE_MAIL and user.email)


def choose_events(*, membership: Membership, events: Collection[str], language: str = "") -> None:
    """What is declined is stored, so a kind that a later release adds is told. So is `language`."""
    if unknown := sorted(set(events) - set(Notice.EVENTS)):
        raise InputError(
            _("There is no event “%(name)s”. The events are: %(events)s.")
            % {"name": unknown[0], "events": ", ".join(Notice.EVENTS)}
        )
    chosen: dict[str, object] = {"declined": [k.value for k in Notice.EVENTS if k not in events]}
    if language:
        chosen["language"] = language
    membership.subscription, _created = Subscription.objects.update_or_create(
        membership=membership, defaults=chosen
    )


@transaction.atomic
def set_address(*, account: User, address: str, by: User | None = None) -> None:
    """For administrators only: a member must not make the site write to whomever they like."""
    if address := address.strip():
        refusal = InputError(_("Give one e-mail address, such as ada@example.org."))
        # The validator lets a quoted name hold control characters and commas.
        if len(address) > _LONGEST_ADDRESS or '"' in address:
            raise refusal
        try:
            validate_email(address)
        except ValidationError:
            raise refusal from None
    if address != account.email:
        account.email = address
        account.save(update_fields=["email"])
        audit("account.address_set", project=None, user=by, account=account.pk)
