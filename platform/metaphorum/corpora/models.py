"""Datasets. `with_hidden` also has the rows that are deleted, or still being written."""

from typing import ClassVar, TypeVar

from django.db import models
from django.urls import reverse
from django.utils import timezone

from metaphorum.projects.models import Project, Removable, User

M = TypeVar("M", bound=models.Model)


class _Published(models.Manager[M]):
    def get_queryset(self) -> models.QuerySet[M]:
        flag = "published" if self.model is Dataset else "batch__published"
        rows = super().get_queryset().filter(**{flag: True})
        if self.model in (Dataset, System):
            return rows.filter(deleted_at=None)
        if self.model in (Output, Score):
            # A join would give the planner another table to start from.
            return rows.exclude(system__in=System.with_hidden.filter(deleted_at__isnull=False))
        return rows


class Dataset(Removable):
    project = models.ForeignKey(Project, models.CASCADE, related_name="+")
    name = models.SlugField(max_length=64)
    published = models.BooleanField(default=False)
    # How it was made, and figures that describe it; both are shown on its page.
    provenance = models.JSONField(default=dict)
    summary = models.JSONField(default=dict)
    simulated = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now)

    with_hidden: ClassVar[models.Manager["Dataset"]] = models.Manager()
    objects: ClassVar[models.Manager["Dataset"]] = _Published()

    class Meta:
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["project", "name"], name="dataset_name")]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("corpora:detail", args=[self.project.name, self.name])


class Batch(models.Model):
    """Rows that become visible together."""

    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="batches")
    published = models.BooleanField(default=False)
    # Batches with the same lane would collide, so a dataset has one hidden batch per lane.
    lane = models.CharField(max_length=300)
    # Changes hands when a resumed job takes the batch over, which fences out the old writer.
    writer = models.CharField(max_length=100)
    resume_key = models.CharField(max_length=100, blank=True)
    source = models.JSONField(default=dict)
    touched_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["dataset", "lane"], condition=models.Q(published=False), name="one_writer"
            )
        ]


class Item(models.Model):
    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="+", db_index=False)
    batch = models.ForeignKey(Batch, models.CASCADE, related_name="+")
    key = models.TextField()
    text = models.TextField()
    reference = models.TextField(blank=True)
    label = models.TextField(blank=True)
    fields = models.JSONField(default=dict)

    with_hidden: ClassVar[models.Manager["Item"]] = models.Manager()
    objects: ClassVar[models.Manager["Item"]] = _Published()

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["dataset", "key"], name="item_key")]


class System(Removable):
    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="+")
    batch = models.ForeignKey(Batch, models.CASCADE, related_name="+")
    name = models.CharField(max_length=200)
    # Generator, checkpoint, training-data hash, seed and decoding settings.
    provenance = models.JSONField(default=dict)

    with_hidden: ClassVar[models.Manager["System"]] = models.Manager()
    objects: ClassVar[models.Manager["System"]] = _Published()

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["dataset", "name"], name="system_name")]

    def __str__(self) -> str:
        return self.name


class Output(models.Model):
    system = models.ForeignKey(System, models.CASCADE, related_name="+", db_index=False)
    item = models.ForeignKey(Item, models.CASCADE, related_name="+")
    batch = models.ForeignKey(Batch, models.CASCADE, related_name="+")
    rank = models.PositiveIntegerField(default=1)
    text = models.TextField(blank=True)
    # A length limit stopped the text before its system had finished it.
    cut = models.BooleanField(db_default=False, default=False)
    # A manager corrected it, so it is not the text that was first stored.
    edited = models.BooleanField(db_default=False)

    with_hidden: ClassVar[models.Manager["Output"]] = models.Manager()
    objects: ClassVar[models.Manager["Output"]] = _Published()

    class Meta:
        ordering = ["id"]
        constraints = [
            models.UniqueConstraint(fields=["system", "item", "rank"], name="output_rank")
        ]


class Metric(models.Model):
    """One metric under one set of settings. The newest of a name is the one in use."""

    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="+")
    batch = models.ForeignKey(Batch, models.CASCADE, related_name="+")
    name = models.CharField(max_length=200)
    signature = models.TextField()
    higher_is_better = models.BooleanField(null=True)

    with_hidden: ClassVar[models.Manager["Metric"]] = models.Manager()
    objects: ClassVar[models.Manager["Metric"]] = _Published()

    class Meta:
        ordering = ["id"]


class Score(models.Model):
    """A metric's value for an output or, with no output, for a system as a whole."""

    metric = models.ForeignKey(Metric, models.CASCADE, related_name="+")
    batch = models.ForeignKey(Batch, models.CASCADE, related_name="+")
    system = models.ForeignKey(System, models.CASCADE, related_name="+")
    output = models.ForeignKey(Output, models.CASCADE, null=True, related_name="+")
    value = models.FloatField(null=True)
    # Why there is no value.
    reason = models.TextField(blank=True, db_default="")
    # How many outputs the system had, where it was scored as a whole here.
    outputs = models.PositiveIntegerField(null=True)

    with_hidden: ClassVar[models.Manager["Score"]] = models.Manager()
    objects: ClassVar[models.Manager["Score"]] = _Published()

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["output", "metric"], name="one_score")]


class Upload(models.Model):
    """A file between its upload and its import. It is deleted then, or after a day."""

    project = models.ForeignKey(Project, models.SET_NULL, null=True, related_name="+")
    user = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    name = models.TextField()
    path = models.CharField(max_length=200)
    size = models.BigIntegerField()
    created_at = models.DateTimeField(default=timezone.now)


class TrainingText(models.Model):
    """The fingerprint of a text that a model was trained on, to find test data that leaked."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="+", db_index=False)
    # The `training_data_hash` in the provenance of the systems that were trained on it.
    data_hash = models.CharField(max_length=64)
    fingerprint = models.CharField(max_length=20)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["project", "data_hash", "fingerprint"], name="training_text"
            )
        ]
