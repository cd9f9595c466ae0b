from typing import ClassVar

from django.db import models
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from annotation.rounds.models import Annotator, Participant, Round, Unit
from annotation.rounds.models.units import Shown
from metaphorum.projects.models import DELETED_PREFIX, Project


class _PoolsInUse(models.Manager["Pool"]):
    def get_queryset(self) -> models.QuerySet["Pool"]:
        return super().get_queryset().exclude(name__startswith=DELETED_PREFIX)


class Pool(models.Model):
    """People who have been screened, for any round of the project to reuse."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="+")
    name = models.SlugField(max_length=64)

    objects: ClassVar[models.Manager["Pool"]] = _PoolsInUse()
    # A deleted round's standings wait in a pool that is named as the round now is.
    with_hidden: ClassVar[models.Manager["Pool"]] = models.Manager()

    class Meta:
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["project", "name"], name="pool_name")]

    def get_absolute_url(self) -> str:
        return reverse("recruiting:pool", args=[self.project.name, self.name])


class GoldItem(Shown):
    class Use(models.TextChoices):
        TEST = "gold", _("Test items")
        PRACTICE = "practice", _("Practice items")
        HIDDEN = "hidden", _("Hidden gold")

    round = models.ForeignKey(Round, models.CASCADE, related_name="gold_items")
    use = models.CharField(max_length=8, choices=Use)
    answers = models.JSONField()
    feedback = models.TextField(blank=True)
    # A hidden item becomes a unit once launch has frozen the round's screens.
    unit = models.OneToOneField(Unit, models.SET_NULL, null=True, related_name="+")

    class Meta:
        ordering = ["id"]


class Admission(models.Model):
    """A participant's way in. It exists from the moment that they consent."""

    participant = models.OneToOneField(Participant, models.CASCADE, related_name="admission")
    consented_at = models.DateTimeField(default=timezone.now)
    tested_at = models.DateTimeField(null=True)
    findings = models.JSONField(default=list)
    # A `Draft` for their next step.
    draft = models.TextField(null=True)  # noqa: DJ001

    @property
    def passed(self) -> bool:
        return self.tested_at is not None and all(found["passed"] for found in self.findings)


class GoldAnswer(models.Model):
    admission = models.ForeignKey(Admission, models.CASCADE, related_name="answers")
    item = models.ForeignKey(GoldItem, models.CASCADE, related_name="+")
    screen = models.PositiveSmallIntegerField()
    # None where the item was skipped.
    values = models.JSONField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["admission", "item", "screen"], name="one_try")
        ]


class Standing(models.Model):
    """Whether an annotator belongs to a pool. The first test decides; a manager can overrule."""

    pool = models.ForeignKey(Pool, models.CASCADE, related_name="standings")
    annotator = models.ForeignKey(Annotator, models.CASCADE, related_name="+")
    passed = models.BooleanField()
    admission = models.OneToOneField(Admission, models.SET_NULL, null=True, related_name="standing")
    manager_reason = models.TextField(blank=True)
    decided_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["pool", "annotator"], name="one_standing")]
