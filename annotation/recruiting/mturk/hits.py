"""A campaign's HITs: reading their assignments, and making them fit the campaign.

Each step is stored before it is sent, and is safe to repeat.
"""

from datetime import timedelta
from functools import cached_property
from itertools import islice

from django.db import transaction
from django.db.models import Count, Q
from django.utils import timezone

from annotation.recruiting import demand
from annotation.recruiting.ledger import over_budget, spending_of, within_budget
from annotation.recruiting.marketplace import Marketplace
from annotation.recruiting.models import Posting
from annotation.recruiting.mturk import documents, fees
from annotation.recruiting.mturk.client import LONG_AGO, Hit, MTurkClient, NewHit
from annotation.recruiting.mturk.settings import MTurkSettings
from annotation.recruiting.remote import Status
from annotation.recruiting.submissions import close_posting, record_submissions
from annotation.recruiting.task_bundles import fixed_bundles
from annotation.rounds.engine.locks import lock_round
from annotation.rounds.engine.reservations import reserve
from annotation.rounds.models import ReservedPlace
from metaphorum.projects.credentials import digest_of

# A limit, so that reviews and a pause never wait long behind a large round's publishing.
_NEW_HITS_PER_SYNC = 500
_HITS_PER_COMMIT = 25
# With more HITs than this, listing them all takes fewer calls than fetching each.
_FEW_HITS = 10
# MTurk remembers a request's token for 24 hours.
_TOKEN_LIFE = timedelta(hours=23)
_LISTING_LAG = timedelta(minutes=10)


class Hits:
    def __init__(self, channel: Marketplace[MTurkSettings], client: MTurkClient) -> None:
        self.channel, self.client, self.settings = channel, client, channel.settings
        self.campaign, self.round = channel.campaign, channel.round
        self.open_postings = self.campaign.postings.filter(closed=False)
        self._seen: dict[str, Hit] = {}
        """As this sync last saw them, by ID."""

    def collect(self) -> None:
        reviewed = Q(submissions__status__in=[Status.APPROVED, Status.REJECTED])
        postings = self.channel.watched_postings().annotate(
            handed_in=Count("submissions"), reviewed=Count("submissions", filter=reviewed)
        )
        if len(postings) > _FEW_HITS:
            self._seen = {hit.id: hit for hit in self.client.hits()}
        for posting in postings:
            with self.channel.step():
                hit = self._seen.get(posting.remote_id) or self._fetch(posting)
                if (hit.handed_in, hit.reviewed) != (posting.handed_in, posting.reviewed):
                    self._read_assignments(posting)

    def _fetch(self, posting: Posting) -> Hit:
        hit = self._seen[posting.remote_id] = self.client.hit(posting.remote_id)
        return hit

    def _read_assignments(self, posting: Posting) -> None:
        found = self.client.assignments(posting.remote_id)
        record_submissions(channel=self.channel, posting=posting, found=found)

    def steer(self) -> None:
        self._find_lost_hits()
        for posting in self.open_postings.exclude(remote_id="").annotate(
            rejected=Count("submissions", filter=Q(submissions__status=Status.REJECTED))
        ):
            with self.channel.step():
                self._steer(posting, posting.rejected)
        holding, lacking = self.channel.share_audience()
        if not self.campaign.is_live:
            return
        with self.channel.step():
            if self.campaign.only_screens:
                self._plan_screening()
            else:
                self._plan_rating()
        # One refusal, such as for want of funds, would be every HIT's, so it ends the loop.
        for unsent in self.open_postings.filter(remote_id=""):
            self.channel.renew_lease()
            self._publish(unsent, holding, lacking)

    def _find_lost_hits(self) -> None:
        """Where a HIT cannot simply be sent again, look whether its first sending arrived."""
        now = timezone.now()
        for posting in self.open_postings.filter(remote_id=""):
            sent_at = posting.first_sent_at
            must_look = sent_at and (not self.campaign.is_live or sent_at < now - _TOKEN_LIFE)
            if must_look and (found := self._listed_by_token.get(posting.token)):
                posting.store(remote_id=found.id)
            elif self.campaign.is_stopped and (sent_at is None or sent_at < now - _LISTING_LAG):
                close_posting(posting=posting)

    @cached_property
    def _listed_by_token(self) -> dict[str, Hit]:
        return {hit.token: hit for hit in self.client.hits()}

    def _steer(self, posting: Posting, rejected: int) -> None:
        hit = self._seen.get(posting.remote_id) or self._fetch(posting)
        if self.campaign.is_live:
            hit = self._keep_open(posting, hit, rejected)
        elif hit.expires_at > timezone.now():
            posting.store(withdrawn=True)
            self.client.set_expiry(hit.id, LONG_AGO)
            hit = self._fetch(posting)
        if self._is_over(hit):
            # Read the counts before the assignments, or work handed in between would be missed.
            hit = self._fetch(posting)
            self._read_assignments(posting)
            if self._is_over(hit) and not self._may_need_replacements(posting, rejected):
                close_posting(posting=posting)

    def _keep_open(self, posting: Posting, hit: Hit, rejected: int) -> Hit:
        size = posting.places + posting.replacements
        if rejected > posting.replacements and fees.can_grow(size, posting.places + rejected):
            # A rejected assignment's money and reserved places are still held.
            posting.store(replacements=rejected)
            size = posting.places + rejected
        if hit.assignments < size:
            self.client.grow(hit, size)
            hit = self._fetch(posting)
        if posting.withdrawn or posting.expires_at != self.campaign.ends_at:
            assert self.campaign.ends_at is not None
            self.client.set_expiry(hit.id, self.campaign.ends_at)
            posting.store(withdrawn=False, expires_at=self.campaign.ends_at)
        return hit

    def _is_over(self, hit: Hit) -> bool:
        """Work that was accepted before a HIT expired can still be handed in."""
        is_withdrawn = self.campaign.is_stopped and hit.expires_at <= timezone.now()
        return not hit.pending and (is_withdrawn or not hit.available)

    def _may_need_replacements(self, posting: Posting, rejected: int) -> bool:
        statuses = list(posting.submissions.values_list("status", flat=True))
        is_undecided = Status.SUBMITTED in statuses or statuses.count(Status.REJECTED) > rejected
        return not self.campaign.is_stopped and (is_undecided or not self.campaign.is_live)

    def _plan_screening(self) -> None:
        """One HIT at a time, since a worker could take the test in each of two."""
        with within_budget(self.round):
            wanted, posting = demand.places_left(self.campaign), self.open_postings.first()
            if posting is None:
                if wanted:
                    fee = self.channel.fee(self.settings.reward, places=wanted)
                    self.channel.new_posting(places=wanted, fee=fee)
                return
            extra = posting.replacements
            can_grow = fees.can_grow(posting.places + extra, wanted + extra)
            if wanted <= posting.places or not can_grow:
                return
            posting.store(places=wanted)
        if posting.remote_id:
            self.client.grow(self._fetch(posting), wanted + extra)

    def _plan_rating(self) -> None:
        """A task is in one open HIT at most, so no worker is offered it twice."""
        bundles = fixed_bundles(self._unposted_places(), self.channel.bundle_size)
        waiting = self.open_postings.filter(remote_id="").count()
        planned = islice(bundles, max(0, _NEW_HITS_PER_SYNC - waiting))
        while batch := list(islice(planned, _HITS_PER_COMMIT)):
            with transaction.atomic():
                lock_round(self.round)
                left, shortfall = spending_of(self.round).left, None
                for bundle in batch:
                    fee = self.channel.fee(self.settings.reward, places=bundle.places)
                    if (cost := bundle.places * (self.settings.reward + fee)) > left:
                        shortfall = over_budget(self.round, cost, left)
                        break
                    left -= cost
                    held = reserve(round=self.round, task_ids=bundle.tasks, places=bundle.places)
                    self.channel.new_posting(
                        places=bundle.places, fee=fee, reservation=held, bundle_size=held.size
                    )
            if shortfall is not None:
                raise shortfall

    def _unposted_places(self) -> dict[int, int]:
        postings = Posting.objects.filter(campaign__round=self.round, closed=False)
        posted = ReservedPlace.objects.filter(reservation__in=postings.values("reservation"))
        taken = set(posted.values_list("task", flat=True))
        free = demand.free_places(self.round)
        return {task: places for task, places in free.items() if task not in taken}

    def _publish(self, posting: Posting, holding: list[str], lacking: list[str]) -> None:
        settings, ends_at, now = self.settings, self.campaign.ends_at, timezone.now()
        assert ends_at is not None
        hit = NewHit(
            token=posting.token,
            url=posting.url,
            title=settings.title,
            description=settings.description,
            keywords=settings.keywords,
            reward=settings.reward,
            assignments=posting.places,
            lifetime_seconds=int((ends_at - now).total_seconds()),
            duration_seconds=60 * settings.minutes_allowed,
            requirements=documents.requirements(
                min_approval_rate=settings.min_approval_rate,
                min_approved=settings.min_approved,
                countries=settings.countries,
                adult=settings.adult,
                holding=holding,
                lacking=[*lacking, *self._share_earlier_workers(posting)],
            ),
        )
        if posting.first_sent_at is None:
            posting.store(first_sent_at=now, expires_at=ends_at)
        posting.store(remote_id=self.client.create_hit(hit))

    def _share_earlier_workers(self, posting: Posting) -> list[str]:
        """A HIT of replacements is hidden from those who have done any of its tasks."""
        if posting.reservation is None:
            return []
        tasks = posting.reservation.places.values_list("task", flat=True)
        earlier = sorted(self.channel.worker_ids(demand.earlier_annotators(tasks)))
        subject = digest_of(str(earlier))[:12]
        return [self.channel.share("answered before", subject, earlier)] if earlier else []
