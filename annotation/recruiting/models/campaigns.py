from datetime import timedelta

from django.conf import settings as site_settings
from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from annotation.rounds.models import Annotator, Participant, Reservation, Round
from metaphorum.projects.credentials import new_secret
from metaphorum.projects.models import Project


class Campaign(models.Model):
    """What a manager wants from one channel. Syncing makes the marketplace agree with it."""

    class Purpose(models.TextChoices):
        RATING = "rating", _("Rating")
        SCREENING = "screening", _("Screening")

    class State(models.TextChoices):
        DRAFT = "draft", _("Draft")
        RUNNING = "running", _("Running")
        PAUSED = "paused", _("Paused")
        STOPPING = "stopping", _("Stopping")
        FINISHED = "finished", _("Finished")

    # A sync clears `sync_due` as it begins, so one that crashed is known by its lease.
    UNSETTLED = Q(sync_due=True) | Q(syncing_until__isnull=False)

    round = models.ForeignKey(Round, models.CASCADE, related_name="campaigns")
    name = models.SlugField(max_length=64)
    channel = models.CharField(max_length=32)
    purpose = models.CharField(max_length=16, choices=Purpose)
    settings = models.JSONField()
    state = models.CharField(max_length=16, choices=State, default=State.DRAFT)
    # The API that it was published through, so that it never moves from a sandbox to a live one.
    endpoint = models.TextField(blank=True)
    simulated = models.BooleanField(default=False)
    # How many people are wanted. None where the round's free places decide.
    places = models.PositiveIntegerField(null=True)
    ends_at = models.DateTimeField(null=True)
    # It was paused on the marketplace's own site, and goes on when it is resumed there.
    paused_there = models.BooleanField(default=False, db_default=False)
    sync_due = models.BooleanField(default=False)
    syncing_until = models.DateTimeField(null=True)
    synced_at = models.DateTimeField(null=True)
    problems = models.JSONField(default=list)

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["round", "name"], name="campaign_name")]

    def get_absolute_url(self) -> str:
        names = [self.round.project.name, self.round.name, self.name]
        return reverse("recruiting:campaign", args=names)

    @property
    def is_draft(self) -> bool:
        return self.state == Campaign.State.DRAFT

    @property
    def only_screens(self) -> bool:
        return self.purpose == Campaign.Purpose.SCREENING

    @property
    def is_stopped(self) -> bool:
        return self.state in (Campaign.State.STOPPING, Campaign.State.FINISHED)

    @property
    def is_overdue(self) -> bool:
        """Its last minute counts as over, since MTurk takes no shorter lifetime for a HIT."""
        return self.ends_at is not None and self.ends_at < timezone.now() + timedelta(minutes=1)

    @property
    def is_live(self) -> bool:
        """Whether new people should be able to take work."""
        running = self.state == Campaign.State.RUNNING and not self.is_overdue
        return running and self.round.status == Round.Status.OPEN


class RemoteGroup(models.Model):
    """A list of people that a marketplace filters by: a qualification type, a participant group."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="+")
    endpoint = models.TextField()
    title = models.CharField(max_length=200)
    token = models.CharField(max_length=32, default=new_secret)
    remote_id = models.CharField(max_length=64, blank=True)
    members = models.ManyToManyField(Annotator, related_name="+")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["project", "endpoint", "title"], name="one_group")
        ]


class Posting(models.Model):
    """A HIT, a study or a link. It is stored, and holds its money, before it is published."""

    campaign = models.ForeignKey(Campaign, models.CASCADE, related_name="postings")
    token = models.CharField(max_length=32, unique=True, default=new_secret)
    remote_id = models.CharField(max_length=64, blank=True)
    # The tasks of a posting that gives everyone the same ones.
    reservation = models.OneToOneField(Reservation, models.CASCADE, null=True, related_name="+")
    places = models.PositiveIntegerField()
    # The most tasks that a place pays for; 0 in a screening test and an open link.
    bundle_size = models.PositiveIntegerField(default=0)
    # Places that were added for rejected work, which MTurk does not reopen by itself.
    replacements = models.PositiveIntegerField(default=0)
    reward_cents = models.PositiveBigIntegerField()
    fee_cents = models.PositiveBigIntegerField()
    first_sent_at = models.DateTimeField(null=True)
    expires_at = models.DateTimeField(null=True)
    # We know it to be off the marketplace, and may put it back. Closed: it may come back by itself.
    withdrawn = models.BooleanField(default=False)
    closed = models.BooleanField(default=False)

    class Meta:
        ordering = ["id"]

    @property
    def url(self) -> str:
        return site_settings.BASE_URL + reverse("recruiting:join", args=[self.token])

    def store(self, **fields: object) -> None:
        vars(self).update(fields)
        self.save(update_fields=list(fields))


class Visit(models.Model):
    """Someone came to a posting. Who they said they were is unproven until a submission matches."""

    posting = models.ForeignKey(Posting, models.CASCADE, related_name="visits")
    remote_id = models.CharField(max_length=64)
    annotator = models.ForeignKey(Annotator, models.CASCADE, related_name="+")
    # None where they were turned away.
    participant = models.OneToOneField(Participant, models.CASCADE, null=True, related_name="visit")
    receipt = models.CharField(max_length=32, default=new_secret)
    started_at = models.DateTimeField(default=timezone.now)
    finished_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["posting", "remote_id", "annotator"], name="one_visit")
        ]
