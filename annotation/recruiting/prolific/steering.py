"""Making a campaign's study fit it. Each step is stored before it is sent, and safe to repeat."""

from typing import TYPE_CHECKING

from django.db.models import Q

from annotation.recruiting import demand
from annotation.recruiting.ledger import within_budget
from annotation.recruiting.models import Campaign, Posting
from annotation.recruiting.prolific.client import Study
from annotation.recruiting.prolific.studies import group_filters, person_filters, study_body
from annotation.recruiting.remote import Status
from annotation.recruiting.submissions import HANDED_IN, close_posting
from annotation.recruiting.task_bundles import people_needed

if TYPE_CHECKING:
    from annotation.recruiting.prolific.channel import Prolific

State = Campaign.State


class Steering:
    def __init__(self, channel: "Prolific") -> None:
        self.channel, self.client, self.settings = channel, channel.client, channel.settings
        self.campaign, self.round = channel.campaign, channel.round

    def run(self) -> None:
        groups = self.channel.share_audience()
        posting = self.campaign.postings.filter(closed=False).first() or self._plan()
        if posting is None:
            return
        if not posting.remote_id and self.campaign.is_live:
            filters = person_filters(self.settings, self.client.choices) + group_filters(*groups)
            body = study_body(posting, self.settings, self.channel.minutes, filters)
            posting.store(remote_id=self.client.draft_study(body))
        study = self.client.study(posting.remote_id) if posting.remote_id else None
        if study is not None and study.status == "COMPLETED":
            self._after_completion(posting, study)
        elif self.campaign.is_stopped:
            self._stop(posting, study)
        elif study is not None and self.campaign.is_live:
            self._keep_open(posting, study)
        elif study is not None:
            self._pause(posting, study)

    def _plan(self) -> Posting | None:
        if not self.campaign.is_live or not (places := self._places_wanted(None)):
            return None
        fee = self.channel.fee(self.settings.reward)
        with within_budget(self.round):
            size = self.channel.bundle_size
            return self.channel.new_posting(places=places, fee=fee, bundle_size=size)

    def _places_wanted(self, posting: Posting | None) -> int:
        """Prolific itself reopens the places of returned, timed-out and rejected submissions."""
        if self.campaign.only_screens:
            return demand.places_left(self.campaign)
        wanted = people_needed(demand.free_places(self.round), self.channel.bundle_size)
        if posting is None:
            return wanted
        with_tasks = posting.visits.exclude(participant=None).values("remote_id")
        under_way = Q(status__in=[Status.WORKING, Status.SUBMITTED], remote_id__in=with_tasks)
        return wanted + posting.submissions.filter(under_way | Q(status=Status.APPROVED)).count()

    def _keep_open(self, posting: Posting, study: Study) -> None:
        wanted = posting.places
        with self.channel.step(), within_budget(self.round):
            if (wanted := self._places_wanted(posting)) > posting.places:
                posting.store(places=wanted)
        posting.refresh_from_db()
        if study.places < posting.places:
            self.client.set_places(study.id, posting.places)
            study = self.client.study(study.id)
        is_oversized = not self.campaign.only_screens and wanted < posting.places
        if is_oversized and not demand.free_places(self.round):
            # Places cannot be taken away, and whoever took one would find no work.
            self._pause(posting, study)
        elif study.status == "UNPUBLISHED":
            self.client.transition(study.id, "PUBLISH")
        elif posting.withdrawn:
            if study.status == "PAUSED":
                self.client.transition(study.id, "START")
            posting.store(withdrawn=False)

    def _pause(self, posting: Posting, study: Study) -> None:
        if study.status == "ACTIVE":
            posting.store(withdrawn=True)
            self.client.transition(study.id, "PAUSE")

    def _stop(self, posting: Posting, study: Study | None) -> None:
        if study is not None and study.status != "UNPUBLISHED":
            self._pause(posting, study)
            if self._is_anyone_working(posting):
                return
            self.client.transition(study.id, "STOP")
        close_posting(posting=posting)

    def _after_completion(self, posting: Posting, study: Study) -> None:
        if self._is_anyone_working(posting):
            return
        if posting.submissions.filter(status__in=HANDED_IN).count() < study.places:
            # Someone stopped it on Prolific's site, and would not want a new one in its place.
            going = Campaign.objects.filter(state__in=[State.RUNNING, State.PAUSED])
            going.filter(pk=self.campaign.pk).update(state=State.STOPPING)
        close_posting(posting=posting)

    def _is_anyone_working(self, posting: Posting) -> bool:
        found = self.channel.read_submissions(posting)
        return any(submission.status is Status.WORKING for submission in found)
