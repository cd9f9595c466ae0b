from django.db import models
from django.urls import reverse

from annotation.rounds.models import Round
from metaphorum.jobs.models import Job
from metaphorum.projects.models import Project


class Study(models.Model):
    """A study file, as it was last run."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="+")
    name = models.SlugField(max_length=64)
    text = models.TextField()
    # The checked reference of the folder that `data:` names.
    data = models.TextField(blank=True)
    # Whether it came from the command line, and so may name any path.
    operator = models.BooleanField(default=False)
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")

    class Meta:
        ordering = ["-id"]
        constraints = [models.UniqueConstraint(fields=["project", "name"], name="study_name")]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("studies:detail", args=[self.project.name, self.name])

    def rounds(self) -> models.QuerySet[Round]:
        """Those that its finished steps drafted, unless they have been deleted."""
        finished = self.steps.filter(settings__do="round", job__status=Job.Status.SUCCEEDED)
        names = [settings["name"] for settings in finished.values_list("settings", flat=True)]
        return Round.objects.filter(project=self.project, name__in=names).order_by("id")


class StudyStep(models.Model):
    study = models.ForeignKey(Study, models.CASCADE, related_name="steps")
    position = models.PositiveIntegerField()
    # The step's table in the file, with every reference checked.
    settings = models.JSONField()
    # Covers its settings, its files and the steps that it builds on.
    digest = models.CharField(max_length=64)
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")

    class Meta:
        ordering = ["position"]
        constraints = [models.UniqueConstraint(fields=["study", "position"], name="step_position")]

    @property
    def is_finished(self) -> bool:
        return self.job is not None and self.job.status == Job.Status.SUCCEEDED
