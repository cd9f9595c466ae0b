from typing import ClassVar, TypeVar

from django.contrib.auth.models import AbstractUser
from django.db import models
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from metaphorum import sql

M = TypeVar("M", bound=models.Model)

# What a deleted thing's placeholder begins with. No name in an address can.
DELETED_PREFIX = "_deleted-"


class User(AbstractUser):
    """A person with an account. `is_superuser` marks the site's administrators."""


class Role(models.TextChoices):
    MANAGER = "manager", _("Manager")
    RESEARCHER = "researcher", _("Researcher")
    ANNOTATOR = "annotator", _("Annotator")


class Removable(models.Model):
    """A project, dataset, system or round, which a manager can archive or delete."""

    # It is left out of lists and choices, and works as before.
    archived_at = models.DateTimeField(null=True)
    # `objects` hides it until it is restored or purged. Meanwhile it has a placeholder for a name.
    deleted_at = models.DateTimeField(null=True)

    class Meta:
        abstract = True


class Undeleted(models.Manager[M]):
    def get_queryset(self) -> models.QuerySet[M]:
        return super().get_queryset().filter(deleted_at=None)


class Project(Removable):
    name = models.SlugField(max_length=64, unique=True)
    created_at = models.DateTimeField(default=timezone.now)

    objects: ClassVar[models.Manager["Project"]] = Undeleted()
    with_hidden: ClassVar[models.Manager["Project"]] = models.Manager()

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("rounds:list", args=[self.name])

    def lock(self) -> None:
        """Until the transaction ends, for whoever picks the next free name or number in it."""
        sql.get(Project, lock=True, id=self.pk)


class Membership(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="memberships")
    user = models.ForeignKey(User, models.CASCADE, related_name="memberships")
    role = models.CharField(max_length=16, choices=Role)
    # A manager lets this researcher import judgments and run metrics.
    contributes = models.BooleanField(default=False, db_default=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "user"], name="one_role")]


class Credential(models.Model):
    """A secret that is shown once and kept only as a hash."""

    digest = models.CharField(max_length=64, unique=True)
    created_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField()
    revoked_at = models.DateTimeField(null=True)

    class Meta:
        abstract = True

    @property
    def is_valid(self) -> bool:
        return self.revoked_at is None and self.expires_at > timezone.now()


class Token(Credential):
    class Kind(models.TextChoices):
        SIGN_IN = "sign-in"
        API = "api"

    user = models.ForeignKey(User, models.CASCADE, related_name="tokens")
    kind = models.CharField(max_length=16, choices=Kind)
    label = models.CharField(max_length=100, blank=True)


class AuditEvent(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, null=True, related_name="audit_events")
    user = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    action = models.CharField(max_length=64)
    details = models.JSONField(default=dict)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["-id"]

    @property
    def listed_details(self) -> list[tuple[str, object]]:
        # In a template, `details.items` would find a detail called "items" first.
        return list(self.details.items())


class Attempt(models.Model):
    """Something that counts against a limit until it expires."""

    key = models.CharField(max_length=64, db_index=True)
    expires_at = models.DateTimeField()
