from typing import Any, Self

from django.db import models
from django.urls import reverse
from django.utils import timezone

from metaphorum.jobs.models import Job
from metaphorum.projects.models import Project


class CheckpointQuerySet(models.QuerySet["Checkpoint"]):
    def ready(self, project: Project) -> Self:
        return self.filter(project=project).exclude(folder="")


class Checkpoint(models.Model):
    """A model trained here. The row exists from the moment that training is asked for."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="+")
    name = models.SlugField(max_length=64)
    generator = models.CharField(max_length=100)
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")
    # Where its files are in the storage, and the size of each. Empty until training has finished.
    folder = models.CharField(max_length=200, blank=True)
    files = models.JSONField(default=dict)
    manifest = models.JSONField(default=dict)
    # The project's other datasets that share texts with the training data.
    overlaps = models.JSONField(default=list)
    # Whether any training labels came from simulated annotators.
    simulated = models.BooleanField(default=False)
    # Where the state that training resumes from is in the storage.
    state_file = models.CharField(max_length=200, blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    objects = CheckpointQuerySet.as_manager()

    class Meta:
        ordering = ["-id"]
        constraints = [models.UniqueConstraint(fields=["project", "name"], name="checkpoint_name")]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("runs:checkpoint", args=[self.project.name, self.name])

    @property
    def is_ready(self) -> bool:
        return bool(self.folder)

    @property
    def is_training(self) -> bool:
        return not self.is_ready and self.job is not None and self.job.is_active

    @property
    def reference(self) -> str:
        return f"checkpoint:{self.name}"

    @property
    def options(self) -> dict[str, Any]:
        recorded = self.manifest or (self.job.params if self.job else {})
        return dict(recorded.get("options", {}))

    @property
    def size(self) -> int:
        return sum(self.files.values())


class LossPoint(models.Model):
    """The mean of each loss over the steps since the point before."""

    checkpoint = models.ForeignKey(Checkpoint, models.CASCADE, related_name="loss_points")
    step = models.PositiveBigIntegerField()
    phase = models.CharField(max_length=100)
    losses = models.JSONField()

    class Meta:
        ordering = ["step"]


class Resource(models.Model):
    """An uploaded file that jobs may read: norms, FrameNet, a book, a zipped model folder."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="+")
    name = models.CharField(max_length=200)
    stored_as = models.CharField(max_length=200)
    size = models.PositiveBigIntegerField()
    sha256 = models.CharField(max_length=64)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["project", "name"], name="resource_name")]

    def __str__(self) -> str:
        return self.name

    @property
    def is_archive(self) -> bool:
        return self.name.lower().endswith(".zip")

    @property
    def reference(self) -> str:
        return f"file:{self.name}"
