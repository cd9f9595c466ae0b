"""MTurk as a channel: what workers see in its frame, and what a sync asks of its API."""

import re
from collections import Counter
from decimal import Decimal
from functools import cached_property
from math import ceil

from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from annotation.recruiting import demand, pace
from annotation.recruiting.bonuses import mark_paid, mark_refused, mark_sent, report_if_lost
from annotation.recruiting.marketplace import Marketplace
from annotation.recruiting.models import Bonus, Posting, Submission, Visit
from annotation.recruiting.money import Quote, QuoteLine
from annotation.recruiting.mturk import fees
from annotation.recruiting.mturk.account import Account, worker_origins
from annotation.recruiting.mturk.client import MTurkClient
from annotation.recruiting.mturk.documents import RECEIPT_FIELD
from annotation.recruiting.mturk.hits import Hits
from annotation.recruiting.mturk.settings import MTurkSettings
from annotation.recruiting.remote import RefusedError, Status
from annotation.recruiting.task_bundles import fixed_bundles
from annotation.recruiting.visits import (
    Notice,
    TurnedAway,
    begin_visit,
    count_arrival,
    require_eligible,
    to_work,
)
from annotation.rounds.engine.locks import lock_round
from metaphorum.errors import InputError

_PREVIEW = "ASSIGNMENT_ID_NOT_AVAILABLE"
_ID = re.compile("[A-Z0-9]{1,64}")


class MTurk(Marketplace[MTurkSettings]):
    label = "Amazon Mechanical Turk"
    summary = _("A screening HIT, a qualification for those who pass, and HITs that require it.")
    warning = _(
        "AWS gives 30 September 2026 as the day MTurk closed for good. Use it only with a "
        "service that speaks its API. To recruit today, choose Prolific or an open link."
    )
    settings_type = MTurkSettings

    @cached_property
    def client(self) -> MTurkClient:
        return MTurkClient(Account.from_environment())

    @cached_property
    def _hits(self) -> Hits:
        return Hits(self, self.client)

    @cached_property
    def bundle_size(self) -> int:
        if self.campaign.only_screens:
            return 0
        size = self.settings.tasks_per_hit
        return min(size, self.round.protocol.max_tasks_per_annotator or size)

    @classmethod
    def connection(cls) -> tuple[str, bool]:
        account = Account.from_environment()
        return account.endpoint, account.simulated

    def quote(self) -> Quote:
        reward, usual = self.settings.reward, self.settings.seconds_per_task
        if self.campaign.only_screens:
            hits_by_size = Counter([demand.places_left(self.campaign)])
            seconds: float = pace.screening_seconds(self.round, usual)
        else:
            free = demand.free_places(self.round)
            bundles = list(fixed_bundles(free, self.bundle_size))
            hits_by_size = Counter(bundle.places for bundle in bundles)
            tasks_each = len(free) / len(bundles) if bundles else 1
            seconds = tasks_each * pace.seconds_per_real_task(self.round, usual)
        if self.settings.minutes_allowed < (least := ceil(2 * seconds / 60)):
            # MTurk lists no work that timed out, so it could never be paid.
            raise InputError(
                gettext("Slow workers would run out of time. Allow at least %(least)d minutes.")
                % {"least": least}
            )
        lines = tuple(
            QuoteLine(hits * size, reward, self.fee(reward, places=size))
            for size, hits in hits_by_size.items()
        )
        return Quote("USD", lines, seconds, self.client.balance())

    def fee(self, amount: Decimal, *, places: int = 1) -> Decimal:
        return fees.assignment_fee(amount, places)

    def frame_origins(self) -> tuple[str, ...]:
        return worker_origins(self.campaign.endpoint)

    def arrive(self, request: HttpRequest, posting: Posting) -> HttpResponse:
        assignment, worker, hit, submit_to = (
            request.GET.get(name, "")
            for name in ("assignmentId", "workerId", "hitId", "turkSubmitTo")
        )
        if assignment in ("", _PREVIEW):
            guidelines = self.round.current_guidelines()
            context = {"round": self.round, "settings": self.settings, "guidelines": guidelines}
            return render(request, "recruiting/work/hit_preview.html", context)
        # The HIT's ID is unknown to us for a moment if the reply to its creation was lost.
        is_ours = posting.remote_id in ("", hit) and submit_to.rstrip("/") == self._submit_site
        if not (is_ours and _ID.fullmatch(assignment) and _ID.fullmatch(worker)):
            raise TurnedAway(Notice.BAD_ADDRESS)
        return to_work(self._visit(request, posting, assignment, worker))

    def leave(self, request: HttpRequest, visit: Visit) -> HttpResponse:
        context = {
            "round": self.round,
            "action": f"{self._submit_site}/mturk/externalSubmit",
            "fields": {"assignmentId": visit.remote_id, RECEIPT_FIELD: visit.receipt},
            "only_screens": self.campaign.only_screens,
        }
        return render(request, "recruiting/work/hit_done.html", context)

    def collect(self) -> None:
        self._hits.collect()

    def review(self, submission: Submission) -> Status:
        if submission.decision == Submission.Decision.REJECT:
            return self.client.reject(submission.remote_id, submission.reason)
        overturn = submission.status == Status.REJECTED
        return self.client.approve(submission.remote_id, overturn=overturn)

    def pay(self, bonus: Bonus) -> None:
        is_first_try = mark_sent(bonus)
        if bonus.state == Bonus.State.SENT:
            self._send(bonus, is_first_try=is_first_try)
        elif bonus.state == Bonus.State.UNCONFIRMED:
            if self.client.has_bonus(bonus.submission.remote_id, bonus.token):
                mark_paid(bonus)
            else:
                report_if_lost(bonus)

    def bonuses_paid(self, submission: Submission) -> list[Decimal]:
        return [Decimal(each["BonusAmount"]) for each in self.client.bonuses(submission.remote_id)]

    def _send(self, bonus: Bonus, *, is_first_try: bool) -> None:
        submission = bonus.submission
        try:
            self.client.send_bonus(
                assignment_id=submission.remote_id,
                worker=self.worker_ids([submission.annotator_id])[submission.annotator_id],
                amount=bonus.amount,
                reason=bonus.reason,
                token=bonus.token,
            )
        except RefusedError:
            # A refusal says nothing about an earlier try whose reply was lost.
            if is_first_try:
                mark_refused(bonus)
            else:
                report_if_lost(bonus)
            raise
        mark_paid(bonus)

    def steer(self) -> None:
        self._hits.steer()

    def create_group(self, name: str) -> str:
        return self.client.create_qualification(name, "Set by the requester's annotation site.")

    def set_member(self, group: str, worker: str, *, belongs: bool) -> None:
        (self.client.grant if belongs else self.client.revoke)(group, worker)

    @property
    def _submit_site(self) -> str:
        return self.frame_origins()[0]

    @transaction.atomic
    def _visit(self, request: HttpRequest, posting: Posting, assignment: str, worker: str) -> Visit:
        """Both IDs make the key, since an abandoned assignment's ID passes to another worker."""
        annotator = self.annotator_of(worker)
        lock_round(self.round)
        if visit := posting.visits.filter(remote_id=assignment, annotator=annotator).first():
            return visit
        count_arrival(request)
        posting.refresh_from_db(fields=["closed"])
        if posting.closed:
            raise TurnedAway(Notice.CLOSED)
        require_eligible(posting, annotator)
        if (reservation := posting.reservation) is not None:
            earlier = demand.earlier_annotators(reservation.places.values_list("task", flat=True))
            if earlier.filter(annotator=annotator).exists():
                raise TurnedAway(Notice.NO_WORK)
        return begin_visit(
            posting=posting, remote_id=assignment, annotator=annotator, reservation=reservation
        )
