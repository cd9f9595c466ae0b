from django.db import models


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
