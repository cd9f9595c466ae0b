from typing import ClassVar, Self

from django.conf import settings
from django.core.exceptions import PermissionDenied
from django.db import models
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from metaphorum.projects.models import Role, Undeleted, User


class Job(models.Model):
    """One piece of background work. This row is the truth; the broker only wakes a worker."""

    class Status(models.TextChoices):
        WAITING = "waiting", _("Waiting for other jobs")
        QUEUED = "queued", _("Queued")
        RUNNING = "running", _("Running")
        SUCCEEDED = "succeeded", _("Succeeded")
        FAILED = "failed", _("Failed")
        CANCELLED = "cancelled", _("Cancelled")

    ACTIVE = (Status.WAITING, Status.QUEUED, Status.RUNNING)
    RETRYABLE = (Status.FAILED, Status.CANCELLED)

    project = models.ForeignKey("projects.Project", models.CASCADE, related_name="jobs")
    created_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, blank=True, related_name="+"
    )
    parent = models.ForeignKey(
        "self", models.CASCADE, null=True, blank=True, related_name="children"
    )
    waits_for = models.ManyToManyField("self", symmetrical=False, related_name="awaited_by")
    kind = models.CharField(max_length=100)
    queue = models.CharField(max_length=20)
    title = models.TextField()
    language = models.CharField(max_length=10)
    params = models.JSONField(default=dict)
    state = models.JSONField(default=dict)

    status = models.CharField(max_length=10, choices=Status, default=Status.QUEUED)
    attempt = models.PositiveIntegerField(default=0)
    # Attempts lost since the job last advanced: a job that kills its worker must not loop.
    interruptions = models.PositiveIntegerField(default=0)
    worker = models.CharField(max_length=300, blank=True)

    done = models.PositiveBigIntegerField(default=0)
    total = models.PositiveBigIntegerField(null=True, blank=True)
    message = models.TextField(blank=True)
    seconds_left = models.PositiveBigIntegerField(null=True, blank=True)
    result = models.JSONField(default=dict)
    error = models.TextField(blank=True)

    created_at = models.DateTimeField(auto_now_add=True)
    sent_at = models.DateTimeField(null=True, blank=True)
    started_at = models.DateTimeField(null=True, blank=True)
    heartbeat_at = models.DateTimeField(null=True, blank=True)
    finished_at = models.DateTimeField(null=True, blank=True)
    # When its project, or what it worked on, was deleted.
    deleted_at = models.DateTimeField(null=True, blank=True)

    objects: ClassVar[models.Manager["Job"]] = Undeleted()
    with_hidden: ClassVar[models.Manager["Job"]] = models.Manager()

    class Meta:
        ordering = ("-id",)
        indexes = (models.Index(fields=("status", "queue")),)

    def __str__(self) -> str:
        return self.title

    def get_absolute_url(self) -> str:
        return reverse("jobs:detail", args=(self.project.name, self.pk))

    def obeys(self, user: User, role: Role) -> bool:
        """Managers cancel and retry every job, and researchers their own.

        But not one from before their role changed: they may no longer be allowed to start it.
        """
        changes = self.project.audit_events.filter(
            action__startswith="member.", details__account=user.pk, created_at__gt=self.created_at
        )
        return role == Role.MANAGER or (self.created_by_id == user.pk and not changes.exists())

    def controlled_by(self, user: User, role: Role) -> Self:
        if not self.obeys(user, role):
            raise PermissionDenied
        return self

    @property
    def is_active(self) -> bool:
        return self.status in self.ACTIVE

    @property
    def can_retry(self) -> bool:
        return self.status in self.RETRYABLE

    @property
    def seconds_taken(self) -> float | None:
        if self.started_at is None:
            return None
        return max(0, ((self.finished_at or timezone.now()) - self.started_at).total_seconds())


class LogLine(models.Model):
    job = models.ForeignKey(Job, models.CASCADE, related_name="log_lines")
    attempt = models.PositiveIntegerField()
    text = models.TextField()
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ("id",)

    def __str__(self) -> str:
        return f"{self.created_at:%Y-%m-%d %H:%M:%S} {self.text}"


class Presence(models.Model):
    """A process that says, every few seconds, that it serves a queue or is the scheduler."""

    name = models.CharField(max_length=300)
    serves = models.CharField(max_length=20)
    seen_at = models.DateTimeField()

    class Meta:
        constraints = (models.UniqueConstraint(fields=("name", "serves"), name="one_presence"),)

    def __str__(self) -> str:
        return self.name


class PeriodicRun(models.Model):
    """The latest run of a periodic task, kept so that a restart does not reset its clock."""

    name = models.CharField(max_length=100, primary_key=True)
    started_at = models.DateTimeField(null=True, blank=True)
    error = models.TextField(blank=True)

    def __str__(self) -> str:
        return self.name
