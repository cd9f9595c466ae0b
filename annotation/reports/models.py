from django.db import models

from annotation.rounds.models import Round
from metaphorum.jobs.models import Job
from metaphorum.projects.models import Credential, User


class StoredReport(models.Model):
    """The latest report of a round under one set of options. It can be deleted at any time."""

    round = models.ForeignKey(Round, models.CASCADE, related_name="+", db_index=False)
    options_hash = models.CharField(max_length=64)
    # JSON as text, because PostgreSQL's jsonb would reorder the criteria.
    content = models.TextField(blank=True)
    protocol_stamp = models.CharField(max_length=64, blank=True)
    answers_stamp = models.CharField(max_length=64, blank=True)
    computed_at = models.DateTimeField(null=True)
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["round", "options_hash"], name="one_report")]


class Repetition(models.Model):
    """A round that repeats a bundle's study, with the results that it is compared to."""

    round = models.OneToOneField(Round, models.CASCADE, related_name="+")
    # The fields of `annotation.stats.study.Run`.
    original = models.JSONField()


class SharedLink(Credential):
    """Lets someone without an account read a round's results."""

    round = models.ForeignKey(Round, models.CASCADE, related_name="+")
    label = models.CharField(max_length=100, blank=True)
    # The report's options, so that its reader sees the figures that its maker saw.
    options = models.JSONField(default=dict)
    created_by = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")

    class Meta:
        ordering = ["-id"]
