from django.db import models
from django.utils.translation import gettext_lazy as _

from metaphorum.projects.models import Project, User


class Start(models.Model):
    """What a part of the site last started with on a machine. All parts must agree on it."""

    # "web", "scheduler" or a queue.
    part = models.CharField(max_length=32)
    host = models.CharField(max_length=255)
    key_fingerprint = models.CharField(max_length=64)
    storage = models.TextField()
    started_at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["part", "host"], name="one_start")]


class Deletion(models.Model):
    """Something that is deleted and not yet purged. This row goes with its subject's last."""

    class Kind(models.TextChoices):
        PROJECT = "project", _("Project")
        DATASET = "dataset", _("Dataset")
        SYSTEM = "system", _("System")
        ROUND = "round", _("Round")

    project = models.ForeignKey(Project, models.CASCADE, related_name="+")
    kind = models.CharField(max_length=8, choices=Kind)
    subject_id = models.BigIntegerField()
    # The name that it had, which is free for others to take.
    name = models.CharField(max_length=200)
    user = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    deleted_at = models.DateTimeField()
    purge_at = models.DateTimeField()
    # Set before the first row goes. From then on it cannot be restored.
    purging = models.BooleanField(default=False)

    class Meta:
        ordering = ["-id"]
        constraints = [models.UniqueConstraint(fields=["kind", "subject_id"], name="one_deletion")]

    @property
    def project_name(self) -> str:
        return self.name if self.kind == Deletion.Kind.PROJECT else self.project.name
