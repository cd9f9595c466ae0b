from django.db import models
from django.utils import timezone

from annotation.rounds.models import Round


class StoredBundle(models.Model):
    """The bundle that was last made of a round, for download."""

    round = models.OneToOneField(Round, models.CASCADE, related_name="+")
    path = models.CharField(max_length=200)
    fingerprint = models.CharField(max_length=64)
    redactions = models.PositiveIntegerField()
    # Whether it holds free-text answers and reasons, as every bundle of 0.1.0 does.
    comments = models.BooleanField(db_default=True)
    # `stamp_of` its round, from just before it was made.
    stamp = models.CharField(max_length=64, db_default="")
    created_at = models.DateTimeField(default=timezone.now)

    def is_current(self) -> bool:
        from annotation.bundles.conduct import stamp_of

        return self.stamp == stamp_of(self.round)
