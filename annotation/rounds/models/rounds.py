import json
from typing import TYPE_CHECKING, Any, ClassVar

from django.db import models
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from metaphorum import sql
from metaphorum.corpora.models import Dataset
from metaphorum.projects.models import Project, Removable, Undeleted, User

if TYPE_CHECKING:
    from annotation.protocol.settings import Protocol


class Round(Removable):
    class Status(models.TextChoices):
        DRAFT = "draft", _("Draft")
        OPEN = "open", pgettext_lazy("state of a round", "Open")
        PAUSED = "paused", _("Paused")
        CLOSED = "closed", _("Closed")

    project = models.ForeignKey(Project, models.CASCADE, related_name="+")
    name = models.SlugField(max_length=64)
    dataset = models.ForeignKey(Dataset, models.PROTECT, null=True, related_name="+")
    status = models.CharField(max_length=8, choices=Status, default=Status.DRAFT)
    # Its judgments were collected elsewhere, so it has no quota and takes no annotators.
    imported = models.BooleanField(default=False)
    # Set for good once a simulated annotator takes part.
    simulated = models.BooleanField(default=False)
    settings = models.JSONField()
    guidelines_version = models.PositiveIntegerField(default=1)
    # Units, tasks and sampled outputs of a later wave are still being written, and are hidden.
    wave = models.PositiveIntegerField(default=0)
    writer = models.CharField(max_length=32, blank=True)
    last_position = models.BigIntegerField(default=0)
    created_at = models.DateTimeField(default=timezone.now)
    launched_at = models.DateTimeField(null=True)
    closed_at = models.DateTimeField(null=True)

    objects: ClassVar[models.Manager["Round"]] = Undeleted()
    with_hidden: ClassVar[models.Manager["Round"]] = models.Manager()

    _parsed: "tuple[Any, Protocol] | None" = None

    class Meta:
        ordering = ["-id"]
        constraints = [models.UniqueConstraint(fields=["project", "name"], name="round_name")]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("rounds:overview", args=[self.project.name, self.name])

    @property
    def protocol(self) -> "Protocol":
        # An answer reads it ten times. Comparing lets `settings` still be changed in place.
        if self._parsed is None or self._parsed[0] != self.settings:
            from annotation.protocol.settings import parsed_settings

            self._parsed = parsed_settings(json.dumps(self.settings))
        return self._parsed[1]

    @property
    def is_draft(self) -> bool:
        return self.status == Round.Status.DRAFT

    def current_guidelines(self) -> "Guidelines":
        return sql.get(Guidelines, round_id=self.pk, version=self.guidelines_version)


def rounds_of(project: Project) -> models.QuerySet[Round]:
    """Without the ones whose import has not finished."""
    rounds = Round.objects.filter(project=project).select_related("project", "dataset")
    return rounds.exclude(imported=True, status=Round.Status.DRAFT)


class Guidelines(models.Model):
    round = models.ForeignKey(Round, models.CASCADE, related_name="guidelines")
    version = models.PositiveIntegerField()
    text = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["version"]
        constraints = [models.UniqueConstraint(fields=["round", "version"], name="one_version")]


class Amendment(models.Model):
    """A change after launch. Every one appears in the report."""

    class Kind(models.TextChoices):
        GUIDELINES = "guidelines", _("New guidelines")
        ITEMS = "items", _("More items")
        SYSTEM = "system", _("Late system")
        OUTPUTS = "outputs", _("Late outputs")
        CORRECTION = "correction", _("Corrected texts")
        RENAME = "rename", _("System renamed")
        RELABEL = "relabel", _("Relabelling")
        REOPEN = "reopen", _("Reopened")
        REINSTATE = "reinstate", _("Annotator reinstated")

    round = models.ForeignKey(Round, models.CASCADE, related_name="amendments")
    kind = models.CharField(max_length=16, choices=Kind)
    reason = models.TextField()
    detail = models.TextField(blank=True)
    user = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["id"]


class Snapshot(models.Model):
    """Figures that take a pass over the whole round, kept so that the live page needs none."""

    round = models.OneToOneField(Round, models.CASCADE, related_name="+")
    stamp = models.TextField()
    figures = models.JSONField()
    taken_at = models.DateTimeField()
