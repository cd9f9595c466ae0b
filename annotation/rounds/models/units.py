from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Self

from django.db import models
from django.db.models import F, Q

from annotation.protocol.stimulus import Stimulus, Surroundings
from annotation.rounds.models.rounds import Round
from metaphorum.corpora.models import Item, Output


class WaveQuerySet(models.QuerySet[Any]):
    def of(self, round: Round) -> Self:
        """The round's published rows, without hidden gold."""
        return self.filter(round=round, wave__range=(1, round.wave))


class WithdrawableQuerySet(WaveQuerySet):
    def of(self, round: Round, *, history: bool = False) -> Self:
        """With `history`, also the rows that a correction has withdrawn."""
        rows = super().of(round)
        return rows if history else rows.filter(withdrawn=False)


class Withdrawable(models.Model):
    # A correction has replaced or removed its text. It stays for the answers that were given.
    withdrawn = models.BooleanField(db_default=False)

    class Meta:
        abstract = True


class Shown(models.Model):
    """The columns that store a stimulus."""

    input = models.TextField(blank=True)
    # None where the item itself is judged; an empty text is an output.
    output = models.TextField(null=True)  # noqa: DJ001
    # A line-up's texts by slot, in place of `output`.
    outputs = models.JSONField(null=True)
    # Pairs of a field's name and value, shown beside the texts.
    context = models.JSONField(default=list)

    class Meta:
        abstract = True

    @property
    def stimulus(self) -> Stimulus:
        return Stimulus.of(self.input, self.output, self.context, self.outputs)


class UnitQuerySet(WithdrawableQuerySet):
    def texts(self) -> Self:
        """Without line-ups."""
        return self.filter(outputs__isnull=True)

    def asked(self, round: Round) -> Self:
        """The round's units that have tasks. In a round of line-ups, single texts have none."""
        return self.of(round).filter(outputs__isnull=round.protocol.lineup is None)

    def stimuli(self, *fields: str) -> Iterator[tuple[Any, ...]]:
        """Streams each unit's `fields` and then its stimulus, without the context."""
        rows = self.values_list(*fields, "input", "output", "outputs")
        for *values, input, output, outputs in rows.iterator():
            yield (*values, Stimulus.of(input, output, outputs=outputs))


class DocumentVersion(Withdrawable):
    """A document as annotators see it around a unit: its inputs, with one system's outputs."""

    round = models.ForeignKey(Round, models.CASCADE, related_name="+")
    wave = models.PositiveIntegerField()
    name = models.TextField()
    # Each segment's item key, input and output.
    segments = models.JSONField()

    objects = WithdrawableQuerySet.as_manager()


class Unit(Shown, Withdrawable):
    """What is judged, with the texts exactly as annotators see them."""

    GOLD_WAVE = 0

    round = models.ForeignKey(Round, models.CASCADE, related_name="+", db_index=False)
    wave = models.PositiveIntegerField()
    key = models.TextField()
    item = models.ForeignKey(Item, models.PROTECT, null=True, related_name="+")
    item_key = models.TextField()
    gold = models.JSONField(null=True)
    # The document that is shown around it, and its place there.
    version = models.ForeignKey(
        DocumentVersion, models.CASCADE, null=True, related_name="+", db_index=False
    )
    segment = models.PositiveIntegerField(null=True)

    objects = UnitQuerySet.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["round", "key"], name="unit_key")]
        indexes = [
            models.Index(
                fields=["version"], condition=Q(version__isnull=False), name="units_of_version"
            )
        ]

    @property
    def stimulus_in_document(self) -> Stimulus:
        around = Surroundings.of(self.version.segments, self.segment or 0) if self.version else None
        return replace(self.stimulus, surroundings=around)


class SampledOutput(Withdrawable):
    """A system's output that belongs to the round. A copy that is not rated has no unit."""

    round = models.ForeignKey(Round, models.CASCADE, related_name="+")
    wave = models.PositiveIntegerField()
    unit = models.ForeignKey(Unit, models.CASCADE, null=True, related_name="sources")
    # None for a reference, and in an imported round.
    output = models.ForeignKey(Output, models.PROTECT, null=True, related_name="+")
    item_key = models.TextField()
    system = models.TextField()
    rank = models.PositiveIntegerField(default=1)
    is_copy = models.BooleanField(default=False)

    objects = WithdrawableQuerySet.as_manager()


class Member(Withdrawable):
    """One text of a line-up. Its systems are those of its own unit."""

    round = models.ForeignKey(Round, models.CASCADE, related_name="+")
    wave = models.PositiveIntegerField()
    lineup = models.ForeignKey(Unit, models.CASCADE, related_name="members", db_index=False)
    # From 1. It is drawn at launch, and says nothing of the system.
    slot = models.PositiveSmallIntegerField()
    unit = models.ForeignKey(Unit, models.CASCADE, related_name="memberships")

    objects = WithdrawableQuerySet.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["lineup", "slot"], name="one_per_slot")]


class Pairing(Withdrawable):
    """Two systems that the design compares on an item.

    A line-up's answers count for these pairs alone, though other systems may share its texts.
    Systems with one text have one unit and tie; if they meet no other, they have no line-up.
    """

    round = models.ForeignKey(Round, models.CASCADE, related_name="+")
    wave = models.PositiveIntegerField()
    lineup = models.ForeignKey(Unit, models.CASCADE, null=True, related_name="pairings")
    item_key = models.TextField()
    system_a = models.TextField()
    system_b = models.TextField()
    unit_a = models.ForeignKey(Unit, models.CASCADE, related_name="+")
    unit_b = models.ForeignKey(Unit, models.CASCADE, related_name="+")
    # An adaptive design has left it out.
    spared = models.BooleanField(db_default=False)

    objects = WithdrawableQuerySet.as_manager()


class ImportedDocument(models.Model):
    """The document that a file of judgments gave for an item, which may be in no dataset."""

    round = models.ForeignKey(Round, models.CASCADE, related_name="documents", db_index=False)
    item_key = models.TextField()
    name = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["round", "item_key"], name="one_document")]


class Task(models.Model):
    """A unit and one screen of questions. `taken` counts leased, reserved and done places."""

    round = models.ForeignKey(Round, models.CASCADE, related_name="+", db_index=False)
    wave = models.PositiveIntegerField()
    unit = models.ForeignKey(Unit, models.CASCADE, related_name="tasks")
    screen = models.PositiveSmallIntegerField(default=0)
    position = models.BigIntegerField()
    quota = models.PositiveIntegerField()
    taken = models.PositiveIntegerField(default=0)
    done = models.PositiveIntegerField(default=0)
    # When it last went from full to free. Annotators' cursors may have passed it meanwhile.
    reopened_at = models.DateTimeField(null=True)
    # Replaced by relabelling, or withdrawn with its unit.
    retired = models.BooleanField(default=False)

    objects = WaveQuerySet.as_manager()

    class Meta:
        constraints = [
            models.CheckConstraint(
                condition=Q(done__lte=F("taken"), taken__lte=F("quota")), name="within_quota"
            )
        ]
        indexes = [
            models.Index(fields=["round", "wave"], name="tasks_of_round"),
            models.Index(
                fields=["round", "position"], condition=Q(taken__lt=F("quota")), name="free_tasks"
            ),
            models.Index(
                fields=["round", "reopened_at"],
                condition=Q(reopened_at__isnull=False, taken__lt=F("quota")),
                name="reopened_tasks",
            ),
        ]


class Reservation(models.Model):
    """Places that are held on a fixed list of tasks, for a marketplace's workers."""

    round = models.ForeignKey(Round, models.CASCADE, related_name="reservations")
    size = models.PositiveIntegerField()
    released = models.BooleanField(default=False)


class ReservedPlace(models.Model):
    reservation = models.ForeignKey(Reservation, models.CASCADE, related_name="places")
    task = models.ForeignKey(Task, models.CASCADE, related_name="reserved_places")
    held = models.PositiveIntegerField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["reservation", "task"], name="one_hold")]
