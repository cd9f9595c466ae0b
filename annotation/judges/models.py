"""No table of people's work points at these, so no human figure can take a verdict in."""

from typing import Any, NamedTuple

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from annotation.rounds.models import Round
from metaphorum.chat.models import ModelCall
from metaphorum.jobs.models import Job


class Judge(models.Model):
    """Judging again makes a new row, which takes its place. Only a correction changes one."""

    round = models.ForeignKey(Round, models.CASCADE, related_name="judges")
    name = models.CharField(max_length=200)
    published = models.BooleanField(default=False)
    # Its verdicts were made elsewhere.
    imported = models.BooleanField(default=False)
    # `model`, `prompt`, `samples` and the decoding settings, or the `file` of an import.
    recipe = models.JSONField(default=dict)
    guidelines_version = models.PositiveIntegerField(null=True)
    # Counts of `items`, `verdicts`, `faults` by kind, `replies` and tokens.
    summary = models.JSONField(default=dict)
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["name"]
        constraints = [
            models.UniqueConstraint(
                fields=["round", "name"], condition=models.Q(published=True), name="judge_name"
            )
        ]

    def __str__(self) -> str:
        return self.name

    @property
    def faults(self) -> list[tuple[str, int]]:
        """How many answers gave no verdict, by the reason in words."""
        counts = self.summary.get("faults", {})
        return [(str(each.label), counts[each]) for each in Verdict.Fault if each in counts]

    @property
    def has_old_guidelines(self) -> bool:
        return self.guidelines_version not in (None, self.round.guidelines_version)


def judges_of(round: Round) -> models.QuerySet[Judge]:
    """Their IDs or their dataset's batches change whenever the round's verdicts do."""
    return Judge.objects.filter(round=round, published=True)


class Entrant(NamedTuple):
    """One text that is judged."""

    item: str
    sources: list[Any]
    """The system and rank of each output that it stands for. Empty where the item is judged."""
    length: int | None


class Subject(models.Model):
    """A text or a line-up before a judge. It is no `Unit`, as people may never see its item."""

    judge = models.ForeignKey(Judge, models.CASCADE, related_name="subjects")
    # Empty for a line-up of several items.
    item_key = models.TextField()
    is_lineup = models.BooleanField(default=False)
    # By slot: the fields of an `Entrant`, and its output as the judge got it, if that is known.
    entrants = models.JSONField()
    texts = models.JSONField(default=list)
    # The systems that the design compares here: the two names, and then their slots.
    pairs = models.JSONField(default=list)


class Verdict(models.Model):
    """One answer to one question, or the reason why there is none."""

    class Fault(models.TextChoices):
        UNREADABLE = "unreadable", _("Could not be read")
        REFUSED = "refused", _("Refused by the model")
        CUT = "cut", _("Cut off by the length limit")
        REJECTED = "rejected", _("Rejected by the server")

    judge = models.ForeignKey(Judge, models.CASCADE, related_name="verdicts")
    subject = models.ForeignKey(Subject, models.CASCADE, related_name="verdicts", db_index=False)
    question = models.CharField(max_length=200)
    sample = models.PositiveIntegerField(default=0)
    # A line-up's slots in the order shown, as "2,1". Empty where there is none, or none is known.
    shown_order = models.CharField(max_length=30, blank=True)
    # As the question stores it. Of an imported vote: the better slot, or "tie".
    value = models.TextField(null=True)  # noqa: DJ001
    fault = models.CharField(max_length=10, choices=Fault, blank=True)
    detail = models.TextField(blank=True)
    call = models.ForeignKey(ModelCall, models.SET_NULL, null=True, related_name="+")

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["subject", "question", "sample", "shown_order"], name="one_verdict"
            )
        ]
