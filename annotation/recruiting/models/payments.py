from decimal import Decimal

from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from annotation.recruiting.models.campaigns import Posting, Visit
from annotation.recruiting.money import from_cents
from annotation.recruiting.remote import Status
from annotation.rounds.models import Annotator, Round
from metaphorum.projects.credentials import new_secret

_STATUS_LABELS = {
    Status.WORKING: _("Working"),
    Status.SUBMITTED: _("Submitted"),
    Status.APPROVED: _("Approved"),
    Status.REJECTED: _("Rejected"),
    Status.RETURNED: _("Returned"),
    Status.TIMED_OUT: _("Timed out"),
}


class Priced(models.Model):
    """Whole cents, because SQLite would keep a decimal column as a float."""

    amount_cents = models.PositiveBigIntegerField()
    fee_cents = models.PositiveBigIntegerField()

    class Meta:
        abstract = True

    @property
    def amount(self) -> Decimal:
        return from_cents(self.amount_cents)

    @property
    def fee(self) -> Decimal:
        return from_cents(self.fee_cents)


class Budget(models.Model):
    round = models.OneToOneField(Round, models.CASCADE, related_name="+")
    currency = models.CharField(max_length=3, default="USD")
    limit_cents = models.PositiveBigIntegerField(default=0)
    hourly_target_cents = models.PositiveBigIntegerField(default=1000)

    @property
    def limit(self) -> Decimal:
        return from_cents(self.limit_cents)

    @property
    def hourly_target(self) -> Decimal:
        return from_cents(self.hourly_target_cents)


class Submission(Priced):
    """The marketplace's record of one person's work, and how it compares with ours."""

    class Match(models.TextChoices):
        COMPLETE = "complete", _("Matches our receipt")
        EMPTY = "empty", _("Answered no task")
        SKIPPED = "skipped", _("Skipped most tasks")
        UNFINISHED = "unfinished", _("Handed in unfinished")
        NONE = "none", _("Matches no receipt")

    class Decision(models.TextChoices):
        APPROVE = "approve"
        REJECT = "reject"
        RETURN = "return"

    UNREVIEWED = Q(status__in=[Status.WORKING, Status.SUBMITTED]) | ~Q(decision="")
    UNSETTLED = UNREVIEWED | Q(due_cents__gt=0)

    posting = models.ForeignKey(Posting, models.CASCADE, related_name="submissions")
    remote_id = models.CharField(max_length=64)
    annotator = models.ForeignKey(Annotator, models.CASCADE, related_name="+")
    visit = models.OneToOneField(Visit, models.SET_NULL, null=True, related_name="submission")
    status = models.CharField(
        max_length=16,
        choices=[(status.value, label) for status, label in _STATUS_LABELS.items()],
        default=Status.WORKING.value,
    )
    match = models.CharField(max_length=16, choices=Match, blank=True)
    # Stored before the marketplace is told, and cleared once it agrees.
    decision = models.CharField(max_length=8, choices=Decision, blank=True)
    reason = models.TextField(blank=True)
    return_asked_at = models.DateTimeField(null=True)
    # When we first saw that it was handed in, returned or timed out. They left no later than that.
    left_at = models.DateTimeField(null=True)
    # For work that timed out or was returned. It becomes a bonus as soon as the budget has room.
    due_cents = models.PositiveBigIntegerField(default=0, db_default=0)

    class Meta:
        ordering = ["id"]
        constraints = [
            models.UniqueConstraint(fields=["posting", "remote_id"], name="one_submission")
        ]

    @property
    def tasks(self) -> int:
        participant = self.visit and self.visit.participant
        return participant.answered if participant else 0

    @property
    def test(self) -> str:
        """Its result, if they took the screening test in this visit."""
        admission = getattr(self.visit and self.visit.participant, "admission", None)
        if admission is None or admission.tested_at is None:
            return ""
        return "passed" if admission.passed else "failed"

    @property
    def owed(self) -> Decimal:
        """What approving would pay, with the bonuses that are due or on their way."""
        bonuses = [each for each in self.bonuses.all() if each.state != Bonus.State.CANCELLED]
        cents = sum(each.amount_cents for each in bonuses if each.state in Bonus.UNSETTLED)
        waits = self.status == Status.SUBMITTED or self.decision == Submission.Decision.APPROVE
        if waits and not any(each.kind in Bonus.FOR_THE_REWARD for each in bonuses):
            cents += self.amount_cents
        return from_cents(cents + self.due_cents)


class Bonus(Priced):
    class Kind(models.TextChoices):
        BONUS = "bonus", _("Bonus")
        TOP_UP = "top-up", _("Top-up")
        LATE = "late", _("Late work")
        PARTIAL = "partial", _("Unfinished work")
        FOUND = "found", _("Found on the marketplace")

    class State(models.TextChoices):
        PENDING = "pending", _("Waiting to be sent")
        SENT = "sent", _("Sent")
        UNCONFIRMED = "unconfirmed", _("Never arrived")
        PAID = "paid", _("Paid")
        CANCELLED = "cancelled", _("Cancelled")

    UNSETTLED = (State.PENDING, State.SENT, State.UNCONFIRMED)
    # These stand in for the reward of work that cannot be approved.
    FOR_THE_REWARD = (Kind.LATE, Kind.PARTIAL)

    submission = models.ForeignKey(Submission, models.CASCADE, related_name="bonuses")
    kind = models.CharField(max_length=8, choices=Kind)
    reason = models.TextField()
    token = models.CharField(max_length=32, unique=True, default=new_secret)
    state = models.CharField(max_length=16, choices=State, default=State.PENDING)
    sent_at = models.DateTimeField(null=True)
    # How many of this amount Prolific listed before sending. It gives no ID, so a rise means paid.
    alike_before = models.PositiveIntegerField(null=True)

    class Meta:
        ordering = ["id"]


class LedgerEntry(Priced):
    """Money that has left the account: a submission's reward, or a bonus."""

    round = models.ForeignKey(Round, models.CASCADE, related_name="ledger")
    submission = models.ForeignKey(Submission, models.RESTRICT, related_name="+")
    bonus = models.OneToOneField(Bonus, models.RESTRICT, null=True, related_name="+")
    paid_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["id"]
        constraints = [
            models.UniqueConstraint(
                fields=["submission"], condition=Q(bonus=None), name="paid_once"
            )
        ]
