import hashlib

from django.db import models
from django.db.models import Q
from django.utils import timezone

from annotation.protocol.stimulus import Stimulus
from annotation.rounds.models.people import Participant
from annotation.rounds.models.rounds import Round
from annotation.rounds.models.units import Unit
from metaphorum.projects.models import User


class Flag(models.Model):
    """An annotator's note that something is wrong with a unit."""

    unit = models.ForeignKey(Unit, models.CASCADE, related_name="flags")
    participant = models.ForeignKey(Participant, models.CASCADE, related_name="flags")
    note = models.TextField(blank=True)
    resolved = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["unit", "participant"], name="one_flag")]


class Override(models.Model):
    """A manager's label, which replaces the majority's or settles a tie."""

    round = models.ForeignKey(Round, models.CASCADE, related_name="overrides")
    unit = models.ForeignKey(Unit, models.CASCADE, related_name="overrides")
    question = models.CharField(max_length=200)
    value = models.TextField()
    reason = models.TextField(blank=True)
    current = models.BooleanField(default=True)
    user = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["unit", "question"], condition=Q(current=True), name="one_override"
            )
        ]


class Prefill(models.Model):
    """The spans that a text starts with. `[]` says that their source found none in it."""

    round = models.ForeignKey(Round, models.CASCADE, related_name="prefills", db_index=False)
    question = models.CharField(max_length=200)
    # Of the input and the text, since a draft has no units yet.
    digest = models.CharField(max_length=32)
    value = models.TextField()
    # The file or the tagger that gave them.
    source = models.TextField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["round", "digest", "question"], name="one_prefill")
        ]

    @staticmethod
    def digest_of(shown: Stimulus) -> str:
        return hashlib.blake2b(
            ascii((shown.input, shown.text)).encode(), digest_size=16
        ).hexdigest()
