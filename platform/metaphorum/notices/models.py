import uuid

from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from annotation.rounds.models import Round
from metaphorum.jobs.models import Job
from metaphorum.projects.models import Membership, Project, User


class Notice(models.Model):
    """One event. It holds names and counts, and never a text or an annotator."""

    class Kind(models.TextChoices):
        COMPLETED = "round.completed", _("A round is complete")
        STALLED = "round.stalled", _("A round has stalled")
        JOB_FAILED = "job.failed", _("A job failed")
        BUDGET_LOW = "budget.low", _("A budget is running low")
        TEST = "test", _("Test notice")

    EVENTS = (Kind.COMPLETED, Kind.STALLED, Kind.JOB_FAILED, Kind.BUDGET_LOW)

    project = models.ForeignKey(Project, models.CASCADE, related_name="+")
    round = models.ForeignKey(Round, models.CASCADE, null=True, related_name="+")
    job = models.ForeignKey(Job, models.CASCADE, null=True, related_name="+")
    kind = models.CharField(max_length=32, choices=Kind)
    # Names the condition while it lasts, so that it is told once, and again if it comes back.
    condition = models.CharField(max_length=100, blank=True)
    facts = models.JSONField(default=dict)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["-id"]
        constraints = [
            models.UniqueConstraint(
                fields=["condition"], condition=~Q(condition=""), name="told_once"
            )
        ]


class Delivery(models.Model):
    """A notice on its way to one manager's mailbox or, with no `user`, to the webhook."""

    class State(models.TextChoices):
        WAITING = "waiting", _("Waiting to be sent")
        SENT = "sent", _("Sent")
        ABANDONED = "abandoned", _("Not sent")

    notice = models.ForeignKey(Notice, models.CASCADE, related_name="deliveries")
    user = models.ForeignKey(User, models.CASCADE, null=True, related_name="+")
    # The same in every attempt, so that a receiver can drop a repeat.
    message_id = models.UUIDField(default=uuid.uuid4)
    state = models.CharField(max_length=16, choices=State, default=State.WAITING)
    attempts = models.PositiveIntegerField(default=0)
    due_at = models.DateTimeField(default=timezone.now)
    error = models.TextField(blank=True)

    class Meta:
        ordering = ["id"]
        indexes = [
            models.Index(fields=["due_at"], condition=Q(state="waiting"), name="due_deliveries")
        ]


class Subscription(models.Model):
    """What a manager chose to hear of in one project. With no row they hear of everything."""

    membership = models.OneToOneField(Membership, models.CASCADE, related_name="subscription")
    declined = models.JSONField(default=list)
    language = models.CharField(max_length=10, blank=True)
