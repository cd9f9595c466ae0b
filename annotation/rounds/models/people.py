from django.db import models
from django.db.models import Q
from django.utils import timezone

from annotation.rounds.models.rounds import Round
from annotation.rounds.models.units import Reservation
from metaphorum.projects.models import Credential, Project, User


class Annotator(models.Model):
    """A person under a pseudonym, which is all that reports and exports know."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="+")
    pseudonym = models.CharField(max_length=32)
    user = models.ForeignKey(User, models.SET_NULL, null=True, related_name="annotators")
    # Who they are, in a manager's words. It is in no export, and is erased with the person.
    note = models.TextField(blank=True, default="", db_default="")
    simulated = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["id"]
        constraints = [
            models.UniqueConstraint(fields=["project", "pseudonym"], name="pseudonym"),
            models.UniqueConstraint(fields=["project", "user"], name="one_pseudonym_per_user"),
        ]

    def __str__(self) -> str:
        return self.pseudonym


class AnnotatorIdentity(models.Model):
    """Who an annotator is elsewhere. It can be erased without touching a judgment."""

    UNNAMED = "(not named)"
    """Holds the votes of an imported file that name nobody, and so stands for any number."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="+", db_index=False)
    annotator = models.ForeignKey(Annotator, models.CASCADE, related_name="identities")
    source = models.CharField(max_length=100)
    external_id = models.TextField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["project", "source", "external_id"], name="identity")
        ]


class Participant(models.Model):
    """An annotator in a round; on a marketplace, one visit to one reservation."""

    round = models.ForeignKey(Round, models.CASCADE, related_name="participants")
    annotator = models.ForeignKey(Annotator, models.CASCADE, related_name="participations")
    reservation = models.ForeignKey(
        Reservation, models.CASCADE, null=True, related_name="participants"
    )
    # Visits are not unique per annotator, as a marketplace's worker ID is unproven on arrival.
    is_visit = models.BooleanField(default=False)
    admitted = models.BooleanField(default=False)
    excluded = models.BooleanField(default=False)
    # Gets no further task and can change no answer.
    finished = models.BooleanField(default=False)
    # As a manager or researcher, they could look up the systems and others' answers.
    unblinded = models.BooleanField(default=False, db_default=False)
    language = models.CharField(max_length=10, blank=True)
    guidelines_seen = models.PositiveIntegerField(default=0)
    # Every task before this position has been assigned to them, or has been full.
    cursor = models.BigIntegerField(default=0)
    # They have no use for the tasks that reopened before this time.
    reopened_cursor = models.DateTimeField(default=timezone.now)
    answered = models.PositiveIntegerField(default=0)
    last_active_at = models.DateTimeField(null=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["id"]
        constraints = [
            models.UniqueConstraint(
                fields=["round", "annotator"], condition=Q(is_visit=False), name="one_seat"
            )
        ]


class VoteWeights(models.Model):
    """In an adaptive round, an annotator's confusion matrices; with no annotator, prevalences."""

    round = models.ForeignKey(Round, models.CASCADE, related_name="+", db_index=False)
    annotator = models.ForeignKey(Annotator, models.CASCADE, null=True, related_name="+")
    by_question = models.JSONField()
    # How many the round had when these were fitted.
    answers = models.PositiveIntegerField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["round", "annotator"], name="one_weight")]


class Link(Credential):
    participant = models.ForeignKey(Participant, models.CASCADE, related_name="links")


class Exclusion(models.Model):
    round = models.ForeignKey(Round, models.CASCADE, related_name="exclusions")
    annotator = models.ForeignKey(Annotator, models.CASCADE, related_name="+")
    reason = models.TextField()
    user = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["round", "annotator"], name="one_exclusion")]
