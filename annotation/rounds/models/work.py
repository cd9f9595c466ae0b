from django.db import models
from django.db.models import Q
from django.utils import timezone

from annotation.protocol.stimulus import Stimulus
from annotation.rounds.models.people import Annotator, Participant
from annotation.rounds.models.units import Task


class Assignment(models.Model):
    """One annotator's claim on one task. Only `leased` and `counted` hold a place."""

    class State(models.TextChoices):
        LEASED = "leased"
        OFFERED = "offered"  # shown with no place of its own: reserved work, or hidden gold
        EXPIRED = "expired"
        DEFERRED = "deferred"
        SKIPPED = "skipped"
        COUNTED = "counted"
        SURPLUS = "surplus"
        PROVISIONAL = "provisional"
        DISCARDED = "discarded"  # returned, rejected or forged marketplace work
        EXCLUDED = "excluded"
        RELABELLED = "relabelled"
        CHECKED = "checked"  # an answer to hidden gold

    task = models.ForeignKey(Task, models.CASCADE, related_name="assignments", db_index=False)
    participant = models.ForeignKey(
        Participant, models.CASCADE, related_name="assignments", db_index=False
    )
    annotator = models.ForeignKey(Annotator, models.CASCADE, related_name="+", db_index=False)
    state = models.CharField(max_length=12, choices=State)
    # How often it has been answered: 0, then 1, then one more for each correction.
    revision = models.PositiveIntegerField(default=0)
    leased_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField(null=True)
    answered_at = models.DateTimeField(null=True)
    seconds = models.FloatField(null=True)
    # On a line-up, it decides the order of the texts; see `shown_order`.
    turn = models.PositiveIntegerField(null=True)
    # A `Draft` of the next revision.
    draft = models.TextField(null=True)  # noqa: DJ001

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["task", "participant"], name="one_assignment"),
            models.UniqueConstraint(
                fields=["task", "annotator"],
                condition=Q(state="leased") | Q(state="counted"),
                name="one_place_each",
            ),
        ]
        indexes = [
            models.Index(fields=["participant", "state", "leased_at"], name="own_assignments"),
            models.Index(fields=["expires_at"], condition=Q(state="leased"), name="running_leases"),
        ]

    @property
    def stimulus(self) -> Stimulus:
        """In the order that its annotator sees."""
        return self.task.unit.stimulus.in_turn(self.turn)


class Judgment(models.Model):
    assignment = models.ForeignKey(
        Assignment, models.CASCADE, related_name="judgments", db_index=False
    )
    revision = models.PositiveIntegerField(default=1)
    question = models.CharField(max_length=200)
    # None where the question did not apply, or was optional and left out.
    value = models.TextField(null=True)  # noqa: DJ001
    guidelines_version = models.PositiveIntegerField(null=True)
    current = models.BooleanField(default=True)
    created_at = models.DateTimeField(null=True, default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["assignment", "revision", "question"], name="stored_once"
            ),
            models.UniqueConstraint(
                fields=["assignment", "question"], condition=Q(current=True), name="one_current"
            ),
        ]
