"""A recruited person's visit, from the posting's address to the page with their receipt."""

from enum import StrEnum

from django.db.models import Max
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import render
from django.utils import timezone

from annotation.recruiting.channel import channel_of
from annotation.recruiting.demand import barred_annotators
from annotation.recruiting.models import Admission, Posting, Visit
from annotation.recruiting.screening.pools import has_passed, pool_of
from annotation.recruiting.submissions import paid_as_late, tasks_answered
from annotation.rounds.engine.offers import Idle
from annotation.rounds.models import Annotator, Participant, Reservation
from annotation.rounds.people import WorkRequest, issue_link, link_path, start_visit
from metaphorum.projects.attempts import Limit, address_of

LINK_DAYS = 30
_ARRIVALS = Limit("arrivals", allowed=2000, seconds=600)


class Notice(StrEnum):
    """The messages of `work/notice.html`."""

    BAD_ADDRESS = "bad-address"
    CLOSED = "closed"
    DECLINED = "declined"
    DONE_BEFORE = "done-before"
    FAILED = "failed"
    ID_IN_USE = "id-in-use"
    NO_WORK = "no-work"
    NOT_QUALIFIED = "not-qualified"
    OVER = "over"
    PASSED = "passed"
    TRY_AGAIN = "try-again"


_STATUSES = {Notice.BAD_ADDRESS: 400, Notice.TRY_AGAIN: 503}


class TurnedAway(Exception):
    def __init__(self, notice: Notice) -> None:
        self.notice = notice


def notice_page(
    request: HttpRequest, notice: Notice, posting: Posting | None = None
) -> HttpResponse:
    """`posting` is for those who have no personal link."""
    participant: Participant | None = getattr(request, "participant", None)
    if participant is not None:
        context = {"round": participant.round, "can_return": participant.is_visit}
        if notice is Notice.OVER and (visit := visit_of(participant)):
            late = paid_as_late(visit.posting.campaign)
            context["is_paid_for_part"] = late.filter(visit=visit).exists()
    else:
        assert posting is not None
        campaign = posting.campaign
        context = {"round": campaign.round, "can_return": channel_of(campaign).is_marketplace}
    context["notice"] = notice
    return render(
        request, "recruiting/work/notice.html", context, status=_STATUSES.get(notice, 200)
    )


def count_arrival(request: HttpRequest) -> None:
    """Anyone can make up a worker ID, and each new one is stored."""
    address = address_of(request)
    if _ARRIVALS.reached(address):
        raise TurnedAway(Notice.TRY_AGAIN)
    _ARRIVALS.count(address)


def require_eligible(posting: Posting, annotator: Annotator) -> None:
    """A marketplace's own filters say the same, but they lag behind by a sync."""
    campaign = posting.campaign
    pool = pool_of(campaign.round)
    passed = True if pool is None else has_passed(pool, annotator)
    if campaign.only_screens:
        if passed is not None:
            raise TurnedAway(Notice.DONE_BEFORE)
    elif not passed:
        raise TurnedAway(Notice.NOT_QUALIFIED)
    elif barred_annotators(campaign.round, posting.bundle_size, among=annotator):
        raise TurnedAway(Notice.NO_WORK)


def begin_visit(
    *, posting: Posting, remote_id: str, annotator: Annotator, reservation: Reservation | None
) -> Visit:
    """The caller holds the round's lock."""
    round = posting.campaign.round
    earlier = round.participants.filter(annotator=annotator, visit__finished_at__isnull=False)
    participant = start_visit(round=round, annotator=annotator, reservation=reservation)
    # Someone who does a hundred HITs consents, and reads the guidelines, once.
    participant.guidelines_seen = earlier.aggregate(seen=Max("guidelines_seen", default=0))["seen"]
    participant.language = earlier.values_list("language", flat=True).last() or ""
    participant.save(update_fields=["guidelines_seen", "language"])
    if consent := Admission.objects.filter(participant__in=earlier).first():
        Admission.objects.create(participant=participant, consented_at=consent.consented_at)
    visit, _ = posting.visits.update_or_create(
        remote_id=remote_id,
        annotator=annotator,
        defaults={"participant": participant, "started_at": timezone.now()},
    )
    return visit


def to_work(visit: Visit) -> HttpResponse:
    assert visit.participant is not None
    secret = issue_link(participant=visit.participant, days=LINK_DAYS)
    return HttpResponseRedirect(link_path(secret), status=303)


def visit_of(participant: Participant) -> Visit | None:
    visits = Visit.objects.select_related("posting__campaign__round")
    return visits.filter(participant=participant).first()


def last_page(request: WorkRequest) -> HttpResponse:
    visit = visit_of(request.participant)
    assert visit is not None
    if visit.finished_at is None:
        if request.participant.is_visit and request.participant.finished:
            return notice_page(request, Notice.OVER)
        visit.finished_at = timezone.now()
        Visit.objects.filter(pk=visit.pk, finished_at=None).update(finished_at=visit.finished_at)
    try:
        return channel_of(visit.posting.campaign).leave(request, visit)
    except TurnedAway as refusal:
        return notice_page(request, refusal.notice)


def visit_ending(request: WorkRequest, idle: Idle) -> HttpResponse | None:
    participant = request.participant
    if participant.is_visit:
        return last_page(request) if visit_of(participant) else None
    if idle is Idle.PAUSED or (visit := visit_of(participant)) is None:
        return None
    if hasattr(visit, "submission") or tasks_answered(participant):
        return last_page(request)
    if idle is Idle.NOTHING_FREE:
        # A task may yet come free, and a code would tell them to leave.
        return None
    admission = Admission.objects.filter(participant=participant).first()
    if participant.answered or (admission and (idle is Idle.CLOSED or admission.answers.exists())):
        return last_page(request)
    if idle is Idle.FINISHED and not participant.assignments.exists():
        return notice_page(request, Notice.CLOSED if participant.finished else Notice.NO_WORK)
    return None


def let_marketplace_frame(request: WorkRequest, response: HttpResponse) -> None:
    if request.participant.is_visit and (visit := visit_of(request.participant)):
        allow_framing(response, channel_of(visit.posting.campaign).frame_origins())


def allow_framing(response: HttpResponse, origins: tuple[str, ...]) -> None:
    if origins:
        sources = " ".join(origins)
        policy = {"frame-ancestors": sources, "form-action": f"'self' {sources}"}
        vars(response).update(csp=policy, xframe_options_exempt=True)
