"""Prolific as a channel: who may come in, with which tasks, and what a sync asks of its API."""

import re
from collections.abc import Iterable
from decimal import Decimal
from functools import cached_property
from math import ceil
from typing import Any

from django.db import transaction
from django.db.models import Count, QuerySet, Sum
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext, gettext_lazy

from annotation.recruiting import bonuses, demand, pace
from annotation.recruiting.audience import languages_needed
from annotation.recruiting.campaign_settings import MOST_BUNDLED
from annotation.recruiting.ledger import budget_of, within_budget
from annotation.recruiting.marketplace import Marketplace
from annotation.recruiting.models import Bonus, Posting, Submission, Visit
from annotation.recruiting.money import CENT, Quote, QuoteLine, pay_for, round_up_to_cent, to_cents
from annotation.recruiting.prolific.account import Account, completion_url
from annotation.recruiting.prolific.client import NotFoundError, ProlificClient
from annotation.recruiting.prolific.filters import person_filters
from annotation.recruiting.prolific.settings import ProlificSettings
from annotation.recruiting.prolific.studies import Studies, completion_code
from annotation.recruiting.remote import RefusedError, Status
from annotation.recruiting.submissions import record_submissions
from annotation.recruiting.task_bundles import people_needed, personal_bundle
from annotation.recruiting.visits import (
    Notice,
    TurnedAway,
    begin_visit,
    count_arrival,
    require_eligible,
    to_work,
)
from annotation.rounds.engine.locks import lock_round
from annotation.rounds.engine.reservations import reserve
from annotation.rounds.launching.size import round_size
from annotation.rounds.models import Annotator, Round
from metaphorum.errors import InputError

_ID = re.compile("[0-9a-f]{24}")
_LARGE_AMOUNT = Decimal(100)
_LEAST_HOURLY_PAY = {"USD": Decimal(8), "GBP": Decimal(6)}


class Prolific(Marketplace[ProlificSettings]):
    label = "Prolific"
    summary = gettext_lazy(
        "A screening study, a participant group for those who pass, and a study that gives each "
        "of them a bundle of tasks sized to the pay."
    )
    settings_type = ProlificSettings
    receipts_are_personal = False
    can_ask_for_return = True

    @cached_property
    def client(self) -> ProlificClient:
        return ProlificClient(Account.from_environment())

    @cached_property
    def _studies(self) -> Studies:
        return Studies(self, self.client)

    @classmethod
    def connection(cls) -> tuple[str, bool]:
        account = Account.from_environment()
        return account.endpoint, account.simulated

    @classmethod
    def defaults_for(cls, round: Round, seconds_per_task: int) -> dict[str, Any]:
        seconds = pace.seconds_before_tasks(round, seconds_per_task)
        seconds += ceil(pace.seconds_per_real_task(round, seconds_per_task))
        for_one_task = pay_for(60 * ceil(seconds / 60), budget_of(round).hourly_target)
        reward = max(ProlificSettings().reward, for_one_task)
        return {"languages": languages_needed(round), "reward": reward}

    @cached_property
    def bundle_size(self) -> int:
        """A study's reward is frozen, so its bundles shrink if people prove to be slower."""
        size = self._planned_size
        if size and not self.settings.tasks_per_person and self.campaign.postings.exists():
            measured = pace.measured_pace(self.round, simulated=self.campaign.simulated)
            if measured and measured > self.settings.seconds_per_task:
                return min(size, self._tasks_paid_for(measured))
        return size

    @cached_property
    def minutes(self) -> int:
        usual = self.settings.seconds_per_task
        if self.campaign.only_screens:
            return ceil(pace.screening_seconds(self.round, usual) / 60)
        tasks = self._planned_size * pace.seconds_per_real_task(self.round, usual)
        return ceil(round(pace.seconds_before_tasks(self.round, usual) + tasks) / 60)

    def quote(self) -> Quote:
        reward, (balance, currency) = self.settings.reward, self.client.balance()
        least = pay_for(60 * self.minutes, _LEAST_HOURLY_PAY.get(currency, Decimal(0)))
        if reward < least:
            raise InputError(
                gettext("For %(minutes)d minutes' work, Prolific's least reward is %(least)s.")
                % {"minutes": self.minutes, "least": f"{least} {currency}"}
            )
        person_filters(self.settings, self.client.filters())
        if self.campaign.only_screens:
            people = demand.places_left(self.campaign)
        else:
            people = people_needed(demand.free_places(self.round), self.bundle_size)
        line = QuoteLine(people, reward, self.fee(reward))
        return Quote(currency, (line,), 60 * self.minutes, balance)

    def fee(self, amount: Decimal, *, places: int = 1) -> Decimal:
        return self.client.fee(amount)

    def fees(self, amounts: Iterable[Decimal]) -> dict[Decimal, Decimal]:
        """The fee is a share of the amount, so one call serves a top-up of any size."""
        rate = self.fee(_LARGE_AMOUNT) / _LARGE_AMOUNT
        return {amount: round_up_to_cent(amount * rate) for amount in amounts}

    def fewest_people(self, quote: Quote) -> int:
        times = self.settings.submissions_per_person
        if self.bundle_size and (cap := self.round.protocol.max_tasks_per_annotator):
            times = min(times, max(1, cap // self.bundle_size))
        return max(ceil(quote.places / times), super().fewest_people(quote))

    def arrive(self, request: HttpRequest, posting: Posting) -> HttpResponse:
        person, session = (request.GET.get(name, "") for name in ("PROLIFIC_PID", "SESSION_ID"))
        if not (_ID.fullmatch(person) and _ID.fullmatch(session)):
            raise TurnedAway(Notice.BAD_ADDRESS)
        theirs = posting.visits.filter(remote_id=session, annotator__identities__external_id=person)
        if visit := theirs.exclude(participant=None).first():
            return to_work(visit)
        count_arrival(request)
        submission = self._verified(posting, person, session)
        if self.bundle_size and not self._can_fill_bundle(submission):
            # Prolific reopens a returned place at once, before a sync has freed its tasks.
            self._catch_up(posting)
        # Store the visit first, or someone turned away who still submits would seem a forger.
        posting.visits.get_or_create(remote_id=session, annotator=submission.annotator)
        return to_work(self._visit(posting, submission))

    def leave(self, request: HttpRequest, visit: Visit) -> HttpResponse:
        code = completion_code(visit.posting)
        context = {
            "round": self.round,
            "code": code,
            "url": completion_url(self.campaign.endpoint, code),
            "site": self.label,
            "only_screens": self.campaign.only_screens,
        }
        return render(request, "recruiting/work/code.html", context)

    def collect(self) -> None:
        for posting in self.watched_postings():
            with self.step():
                self._studies.read_submissions(posting)

    def review(self, submission: Submission) -> Status:
        if submission.decision == Submission.Decision.RETURN:
            found = self.client.submission(submission.remote_id)[1]
            if found.status is Status.SUBMITTED and not found.asked_to_return:
                self.client.request_return(submission.remote_id, submission.reason)
            return found.status
        if submission.decision == Submission.Decision.APPROVE:
            is_overturned = submission.status == Status.REJECTED
            if is_overturned and self._status_there(submission) is Status.REJECTED:
                self.client.unreject(submission.remote_id)
            self.client.approve(submission.remote_id)
            return Status.APPROVED
        category = "OTHER" if submission.match == Submission.Match.COMPLETE else "NO_DATA"
        self.client.reject(submission.remote_id, submission.reason, category)
        return Status.REJECTED

    def pay(self, bonus: Bonus) -> None:
        """Paying cannot be repeated safely, so a bonus is sent once and then only looked for."""
        alike = self._alike(bonus)
        if bonus.alike_before is not None and alike > bonus.alike_before:
            bonuses.mark_paid(bonus)
        elif bonus.state == Bonus.State.PENDING:
            self._send(bonus, alike)
        else:
            bonuses.report_if_lost(bonus)

    def bonuses_paid(self, submission: Submission) -> list[Decimal]:
        return list(self.client.submission(submission.remote_id)[1].bonuses)

    def had_their_turns(self) -> set[int]:
        """Prolific counts a person's submissions in each study apart."""
        if not self.campaign.postings.filter(closed=True).exists():
            return set()
        turns = self._turns().values("annotator").annotate(taken=Count("id"))
        used_up = turns.filter(taken__gte=self.settings.submissions_per_person)
        return set(used_up.values_list("annotator", flat=True))

    def steer(self) -> None:
        self._studies.steer(self.minutes)

    def create_group(self, name: str) -> str:
        return self.client.create_group(name)

    def set_member(self, group: str, worker: str, *, belongs: bool) -> None:
        (self.client.add_to_group if belongs else self.client.remove_from_group)(group, [worker])

    @cached_property
    def _planned_size(self) -> int:
        if self.campaign.only_screens:
            return 0
        if first := self.campaign.postings.first():
            return first.bundle_size
        size = self.settings.tasks_per_person
        size = size or self._tasks_paid_for(self.settings.seconds_per_task)
        cap = self.round.protocol.max_tasks_per_annotator or MOST_BUNDLED
        return max(1, min(size, cap, MOST_BUNDLED, round_size(self.round).tasks))

    def _tasks_paid_for(self, seconds_per_task: float) -> int:
        target = max(budget_of(self.round).hourly_target, CENT)
        seconds = 60 * int(60 * self.settings.reward / target)
        seconds -= pace.seconds_before_tasks(self.round, ceil(seconds_per_task))
        return max(1, int(seconds / pace.seconds_per_real_task(self.round, seconds_per_task)))

    def _turns(self) -> QuerySet[Visit]:
        return Visit.objects.filter(posting__campaign=self.campaign, participant__isnull=False)

    def _status_there(self, submission: Submission) -> Status:
        return self.client.submission(submission.remote_id)[1].status

    def _verified(self, posting: Posting, person: str, session: str) -> Submission:
        try:
            self.require_same_connection()
            study, found = self.client.submission(session)
        except NotFoundError:
            raise TurnedAway(Notice.BAD_ADDRESS) from None
        except InputError:
            raise TurnedAway(Notice.TRY_AGAIN) from None
        if (study, found.worker) != (posting.remote_id, person):
            raise TurnedAway(Notice.BAD_ADDRESS)
        if found.status is not Status.WORKING:
            raise TurnedAway(Notice.OVER)
        record_submissions(channel=self, posting=posting, found=[found])
        return posting.submissions.get(remote_id=session)

    def _can_fill_bundle(self, submission: Submission) -> bool:
        free = demand.free_places(self.round, unseen_by=submission.annotator)
        return len(free) >= self.bundle_size and self._has_room(submission.annotator)

    def _has_room(self, annotator: Annotator) -> bool:
        """Whether one more bundle fits the round's cap, counting those that they still hold."""
        unsettled = self.round.participants.filter(annotator=annotator, finished=False)
        held = unsettled.aggregate(tasks=Sum("reservation__size", default=0))["tasks"]
        return not demand.barred_annotators(self.round, held + self.bundle_size, among=annotator)

    def _catch_up(self, posting: Posting) -> None:
        try:
            self._studies.read_submissions(posting)
        except InputError:
            raise TurnedAway(Notice.TRY_AGAIN) from None

    @transaction.atomic
    def _visit(self, posting: Posting, submission: Submission) -> Visit:
        lock_round(self.round)
        annotator, reservation = submission.annotator, None
        visit = posting.visits.get(remote_id=submission.remote_id, annotator=annotator)
        if visit.participant_id is not None:
            return visit
        submission.refresh_from_db(fields=["status"])
        if submission.status != Status.WORKING:
            raise TurnedAway(Notice.OVER)
        if Posting.objects.filter(pk=posting.pk, closed=True).exists():
            raise TurnedAway(Notice.CLOSED)
        require_eligible(posting, annotator)
        if (
            self._turns().filter(annotator=annotator).count()
            >= self.settings.submissions_per_person
        ):
            raise TurnedAway(Notice.NO_WORK)
        if self.bundle_size:
            free = demand.free_places(self.round, unseen_by=annotator)
            tasks = personal_bundle(free, self.bundle_size)
            if not (tasks and self._has_room(annotator)):
                raise TurnedAway(Notice.NO_WORK)
            reservation = reserve(round=self.round, task_ids=tasks, places=1)
        return begin_visit(
            posting=posting, remote_id=visit.remote_id, annotator=annotator, reservation=reservation
        )

    def _alike(self, bonus: Bonus) -> int:
        return self.bonuses_paid(bonus.submission).count(bonus.amount)

    def _send(self, bonus: Bonus, alike: int) -> None:
        submission = bonus.submission
        twins = bonuses.twins_of(bonus).filter(state__in=Bonus.UNSETTLED)
        if twins.filter(alike_before__lte=alike).exists():
            # Two of one amount on their way could not be told apart.
            return
        batch, cost = self.client.prepare_bonus(
            submission.posting.remote_id, submission.remote_id, bonus.amount
        )
        with within_budget(self.round):
            fee_cents = to_cents(cost - bonus.amount)
            claimed = bonuses.mark_sent(bonus, alike_before=alike, fee_cents=fee_cents)
        if not claimed:
            return
        try:
            self.client.pay_bonus(batch)
        except RefusedError:
            bonuses.mark_refused(bonus)
            raise
        if self._alike(bonus) > alike:
            bonuses.mark_paid(bonus)
