from django.db import models
from django.utils import timezone

from metaphorum.jobs.models import Job
from metaphorum.projects.models import Project


class ModelCall(models.Model):
    """A request to a model. It is stored before it is sent, and then keeps the reply."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="+", db_index=False)
    # Of the model's name and all that it is sent.
    digest = models.CharField(max_length=64)
    # The job that sent it last.
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")
    # How the reply ended. Empty while there is none.
    ending = models.CharField(max_length=8, blank=True)
    text = models.TextField(blank=True)
    # The model as the server named it, which may say more than the name that was asked for.
    served_by = models.TextField(blank=True)
    input_tokens = models.PositiveIntegerField(default=0)
    output_tokens = models.PositiveIntegerField(default=0)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "digest"], name="bought_once")]
