"""A campaign's studies: how one is described to Prolific, and making it fit the campaign."""

from typing import Any

from django.db import transaction
from django.db.models import Q
from django.utils.crypto import salted_hmac

from annotation.recruiting import demand
from annotation.recruiting.ledger import within_budget
from annotation.recruiting.marketplace import Marketplace
from annotation.recruiting.models import Campaign, Posting
from annotation.recruiting.prolific.client import ProlificClient, Study
from annotation.recruiting.prolific.filters import group_filters, person_filters
from annotation.recruiting.prolific.settings import ProlificSettings
from annotation.recruiting.remote import RemoteSubmission, Status
from annotation.recruiting.submissions import HANDED_IN, close_posting, record_submissions
from annotation.recruiting.task_bundles import people_needed

State = Campaign.State

_QUERY = "PROLIFIC_PID={{%PROLIFIC_PID%}}&STUDY_ID={{%STUDY_ID%}}&SESSION_ID={{%SESSION_ID%}}"
# Well above Prolific's least limit, which is a little over twice the expected time.
_TIMES_ALLOWED, _FEWEST_MINUTES_ALLOWED = 5, 60


def completion_code(posting: Posting) -> str:
    """It cannot be worked out from the study's address. It can be shared, so it proves nothing."""
    return salted_hmac("recruiting.prolific", posting.token).hexdigest()[:8].upper()


def study_body(
    posting: Posting, settings: ProlificSettings, minutes: int, filters: list[dict[str, Any]]
) -> dict[str, Any]:
    code = {"code": completion_code(posting), "code_type": "COMPLETED"}
    body = {
        "name": settings.title,
        "internal_name": f"{posting.campaign.round.name}/{posting.campaign.name}",
        "description": settings.description,
        "external_study_url": f"{posting.url}?{_QUERY}",
        "prolific_id_option": "url_parameters",
        "total_available_places": posting.places,
        "reward": posting.reward_cents,
        "estimated_completion_time": minutes,
        "maximum_allowed_time": max(_TIMES_ALLOWED * minutes, _FEWEST_MINUTES_ALLOWED),
        "completion_codes": [code | {"actions": [{"action": "MANUALLY_REVIEW"}]}],
        "submissions_config": {"max_submissions_per_participant": settings.submissions_per_person},
        "filters": filters,
    }
    if settings.content_warning != "none":
        body["content_warnings"] = [settings.content_warning]
        body["content_warning_details"] = settings.content_warning_details
    return body


class Studies:
    """Each step is stored before it is sent, and is safe to repeat."""

    def __init__(self, channel: Marketplace[ProlificSettings], client: ProlificClient) -> None:
        self.channel, self.client, self.settings = channel, client, channel.settings
        self.campaign, self.round = channel.campaign, channel.round

    def read_submissions(self, posting: Posting) -> list[RemoteSubmission]:
        found = list(self.client.submissions(posting.remote_id))
        record_submissions(channel=self.channel, posting=posting, found=found)
        return found

    def steer(self, minutes: int) -> None:
        """`minutes` is the time that a new study tells participants to expect."""
        if (posting := self.campaign.postings.filter(closed=False).first()) is not None:
            self._steer(posting, minutes)
        if posting is None or posting.closed:
            self.campaign.refresh_from_db(fields=["state"])
            if (posting := self._plan()) is not None:
                self._steer(posting, minutes)
        published = self.campaign.postings.exclude(remote_id="")
        for closed in published.filter(closed=True, withdrawn=True):
            self._keep_stopped(closed)

    def _steer(self, posting: Posting, minutes: int) -> None:
        groups = self.channel.share_audience()
        if not posting.remote_id and self.campaign.is_live:
            filters = person_filters(self.settings, self.client.filters()) + group_filters(*groups)
            body = study_body(posting, self.settings, minutes, filters)
            posting.store(remote_id=self.client.draft_study(body))
        study = self.client.study(posting.remote_id) if posting.remote_id else None
        if study is not None:
            self._follow_pausing(posting, study)
        if study is not None and study.status == "COMPLETED":
            self._after_completion(posting, study)
        elif self.campaign.is_stopped:
            self._stop(posting, study)
        elif study is not None and self.campaign.is_live:
            self._keep_open(posting, study)
        elif study is not None:
            self._pause(posting, study)

    def _follow_pausing(self, posting: Posting, study: Study) -> None:
        """Someone may pause the study on Prolific's own site, and resume it there or here."""
        row = Campaign.objects.filter(pk=self.campaign.pk)
        if study.status == "PAUSED" and not posting.withdrawn:
            with transaction.atomic():
                row.filter(state=State.RUNNING).update(state=State.PAUSED, paused_there=True)
                posting.store(withdrawn=True)
        elif study.status == "ACTIVE":
            there = row.filter(state=State.PAUSED, paused_there=True)
            there.update(state=State.RUNNING, paused_there=False)
        self.campaign.refresh_from_db(fields=["state"])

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
        under_way = Q(status=Status.WORKING, remote_id__in=with_tasks)
        return wanted + posting.submissions.filter(under_way | Q(status__in=HANDED_IN)).count()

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
            posting.store(withdrawn=True)
        close_posting(posting=posting)

    def _keep_stopped(self, posting: Posting) -> None:
        """A full study cannot be stopped, and opens again if work is returned or rejected."""
        status = self.client.study(posting.remote_id).status
        if status in ("ACTIVE", "PAUSED"):
            self.client.transition(posting.remote_id, "STOP")
        if status not in ("AWAITING REVIEW", "PUBLISHING"):
            posting.store(withdrawn=False)

    def _after_completion(self, posting: Posting, study: Study) -> None:
        if self._is_anyone_working(posting):
            return
        if posting.submissions.filter(status__in=HANDED_IN).count() < study.places:
            # Someone stopped it on Prolific's site, and would not want a new one in its place.
            going = Campaign.objects.filter(state__in=[State.RUNNING, State.PAUSED])
            going.filter(pk=self.campaign.pk).update(state=State.STOPPING)
        close_posting(posting=posting)

    def _is_anyone_working(self, posting: Posting) -> bool:
        found = self.read_submissions(posting)
        return any(submission.status is Status.WORKING for submission in found)
