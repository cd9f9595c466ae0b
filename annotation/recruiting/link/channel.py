"""An open link: people get a seat and a personal code, and the manager pays them by hand."""

import json
import secrets
from contextlib import suppress
from datetime import timedelta
from decimal import Decimal

from django.conf import settings as site_settings
from django.db import transaction
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import render
from django.utils import timezone
from django.utils.translation import gettext_lazy

from annotation.recruiting import demand, pace
from annotation.recruiting.bonuses import mark_paid, mark_sent
from annotation.recruiting.channel import Channel
from annotation.recruiting.ledger import budget_of, within_budget
from annotation.recruiting.link.settings import LinkSettings
from annotation.recruiting.models import Bonus, Posting, Submission, Visit
from annotation.recruiting.money import ZERO, Quote, QuoteLine
from annotation.recruiting.remote import Status
from annotation.recruiting.screening.pools import has_passed, pool_of
from annotation.recruiting.submissions import (
    close_posting,
    match_again,
    record_status,
    turned_away,
)
from annotation.recruiting.visits import LINK_DAYS, Notice, TurnedAway, count_arrival
from annotation.rounds.engine.locks import lock_round
from annotation.rounds.models import Annotator, Assignment, Link, Participant
from annotation.rounds.people import (
    create_annotators,
    find_link,
    issue_link,
    link_path,
    seat_newcomer,
)
from metaphorum import sql
from metaphorum.errors import InputError
from metaphorum.projects.credentials import digest_of, new_secret

_COOKIE = "seat"
_SEATS_REMEMBERED = 30
_LONGEST_ID = 200


class OpenLink(Channel[LinkSettings]):
    label = gettext_lazy("Open link")
    summary = gettext_lazy(
        "One address for a class or any other panel. Each person gets a completion code, and "
        "you pay them yourself."
    )
    settings_type = LinkSettings
    is_marketplace = False

    @classmethod
    def connection(cls) -> tuple[str, bool]:
        return "", False

    @property
    def source(self) -> str:
        return f"link {self.settings.panel}".strip()

    def quote(self) -> Quote:
        people, usual = demand.places_left(self.campaign), self.settings.seconds_per_task
        free = demand.free_places(self.round)
        cap = self.round.protocol.max_tasks_per_annotator
        tasks = min(cap, len(free)) if cap else sum(free.values()) / max(people, 1)
        seconds = pace.screening_seconds(self.round, usual)
        seconds += round(tasks * pace.seconds_per_real_task(self.round, usual))
        line = QuoteLine(people, self.settings.reward, ZERO)
        return Quote(budget_of(self.round).currency, (line,), seconds)

    def fee(self, amount: Decimal, *, places: int = 1) -> Decimal:
        return ZERO

    def arrive(self, request: HttpRequest, posting: Posting) -> HttpResponse:
        """Only the button takes a place, so that a chat's preview of the link takes none."""
        given = request.POST.get("worker") or request.GET.get(self.settings.worker_parameter, "")
        worker = " ".join(given.split())
        if len(worker) > _LONGEST_ID or not worker.isprintable():
            raise TurnedAway(Notice.BAD_ADDRESS)
        needs_id = self.settings.require_worker_id and not worker
        held = request.COOKIES.get(_COOKIE, "").split(".")[:_SEATS_REMEMBERED]
        own, earlier = ("", None) if needs_id else self._own_seat(held, posting, worker)
        secret, button = _secret_for(request, posting, worker), request.POST.get("do")
        # Without an ID, only the person at a shared computer knows whose seat its cookie names.
        if earlier is not None and (worker or button == "return" or own == secret):
            return HttpResponseRedirect(link_path(own), status=303)
        # A tab that was opened before the seat was taken has not asked them yet.
        if request.method != "POST" or needs_id or (earlier is not None and button != "new"):
            context = {
                "round": self.round,
                "needs_id": needs_id,
                "longest": _LONGEST_ID,
                "earlier": earlier,
                "ticket": new_secret(),
            }
            return render(request, "recruiting/work/welcome.html", context)
        self._seat(request, posting, worker, secret)
        response = HttpResponseRedirect(link_path(secret), status=303)
        response.set_cookie(
            _COOKIE,
            ".".join(filter(None, [secret, *held[: _SEATS_REMEMBERED - 1]])),
            max_age=timedelta(days=LINK_DAYS),
            path=request.path,
            secure=site_settings.BEHIND_TLS,
            httponly=True,
            samesite="Lax",
        )
        return response

    def leave(self, request: HttpRequest, visit: Visit) -> HttpResponse:
        if not visit.posting.closed:
            self._hand_in(visit)
        match_again(channel=self)
        submission = Submission.objects.filter(visit=visit).first()
        if submission is None:
            raise TurnedAway(Notice.CLOSED)
        pool = pool_of(self.round)
        context = {
            "round": self.round,
            "code": visit.receipt,
            "url": self.settings.completion_url.replace("{code}", visit.receipt),
            "failed": pool is not None and has_passed(pool, visit.annotator_id) is False,
            "submission": submission,
        }
        return render(request, "recruiting/work/code.html", context)

    def pays_if_turned_away(self, visit: Visit) -> bool:
        return not self._refused_unpaid(visit.posting).filter(pk=visit.pk).exists()

    def collect(self) -> None:
        """There is nobody to ask: `leave` records each submission."""

    def review(self, submission: Submission) -> Status:
        is_approved = submission.decision == Submission.Decision.APPROVE
        return Status.APPROVED if is_approved else Status.REJECTED

    def pay(self, bonus: Bonus) -> None:
        """The manager pays by hand, so this only enters the bonus in the ledger."""
        mark_sent(bonus)
        if bonus.state == Bonus.State.SENT:
            mark_paid(bonus)

    def steer(self) -> None:
        """A campaign has one posting for good, so that its address never changes."""
        posting, places = self.campaign.postings.first(), self._places()
        if not self.campaign.is_stopped:
            if posting is None or posting.closed or posting.places != places:
                with within_budget(self.round):
                    if posting is None:
                        self.new_posting(places=places, fee=ZERO)
                    else:
                        posting.store(places=places, closed=False)
        elif posting is not None and not posting.closed:
            self._close_when_quiet(posting)

    def _places(self) -> int:
        """Those who were turned away do no task, so their rewards come on top."""
        refused = turned_away(self.campaign).exclude(status=Status.REJECTED)
        return (self.campaign.places or 0) + refused.count()

    def _refused_unpaid(self, posting: Posting) -> QuerySet[Visit]:
        """Without an ID, one person could be turned away again and again, and be paid each time."""
        if not posting.reward_cents:
            return posting.visits.none()
        refused = self.round.replies.filter(turned_away=True).values("annotator")
        return posting.visits.filter(
            annotator__in=refused, annotator__identities__isnull=True, submission=None
        )

    def _own_seat(self, held: list[str], posting: Posting, worker: str) -> tuple[str, Visit | None]:
        """Anyone can type a worker's ID, so only the browser that took a seat can return to it.

        `held` has that browser's secrets, the latest first.
        """
        for secret in filter(None, held if worker else held[:1]):
            link, visits = find_link(secret), posting.visits.all()
            if worker:
                visits = visits.filter(annotator__identities__external_id=worker)
            visit = link and link.is_valid and visits.filter(participant=link.participant).first()
            if visit:
                return secret, visit
        return "", None

    @transaction.atomic
    def _seat(self, request: HttpRequest, posting: Posting, worker: str, secret: str) -> None:
        """Does nothing if there is a link with this secret already."""
        count_arrival(request)
        annotator = self._annotator(worker)
        lock_round(self.round)
        visits, is_new, is_repeat = self._read_again(posting, annotator, secret)
        if is_repeat:
            # Without an ID, another annotator has just been made for them.
            transaction.set_rollback(True)
            return
        places = 0 if posting.closed else min(posting.places, self.campaign.places or 0)
        # Others wait meanwhile, so who has left is worked out only once places may be short.
        earlier = None
        if is_new and visits < places:
            self._admit(annotator, has_place=True)
        else:
            earlier = self._make_room(posting, annotator, is_new)
        if earlier is not None:
            posting.visits.filter(pk=earlier.pk).update(started_at=timezone.now())
            participant = _reset_seat(earlier, finished=False)
        else:
            participant = seat_newcomer(round=self.round, annotator=annotator)
            code = secrets.token_hex(6).upper()
            visit = Visit(posting=posting, remote_id=code, receipt=code)
            visit.annotator, visit.participant = annotator, participant
            sql.unlock_before_flush(sql.insert(visit))
        issue_link(participant=participant, secret=secret)

    def _read_again(
        self, posting: Posting, annotator: Annotator, secret: str
    ) -> tuple[int, bool, bool]:
        """What the round's lock guards.

        Returns the number of visits, whether they are new, and whether the secret has a link.
        """
        campaign = self.campaign
        campaign.state, campaign.places, ends_at, posting.places, closed, *counts = sql.first(
            "SELECT c.state, c.places, c.ends_at, p.places, p.closed,"
            " (SELECT COUNT(*) FROM recruiting_visit WHERE posting_id = p.id),"
            " (SELECT COUNT(*) FROM rounds_participant"
            " WHERE round_id = c.round_id AND annotator_id = %s),"
            " (SELECT COUNT(*) FROM rounds_link WHERE digest = %s)"
            " FROM recruiting_posting p JOIN recruiting_campaign c ON c.id = p.campaign_id"
            " WHERE p.id = %s",
            *(annotator.pk, digest_of(secret), posting.pk),
        )
        campaign.ends_at, posting.closed = ends_at and sql.aware(ends_at), bool(closed)
        visits, seats, links = counts
        return visits, not seats, bool(links)

    def _admit(self, annotator: Annotator, *, has_place: bool) -> None:
        if not (has_place and self.campaign.is_live and demand.lacks_answers(self.round)):
            raise TurnedAway(Notice.CLOSED)
        if (pool := pool_of(self.round)) and has_passed(pool, annotator) is False:
            raise TurnedAway(Notice.NOT_QUALIFIED)

    def _make_room(self, posting: Posting, annotator: Annotator, is_new: bool) -> Visit | None:
        """Returns the visit that they abandoned earlier, if any."""
        if self.campaign.is_live:
            # The next sync tells the manager if the budget has no room for another place.
            with suppress(InputError):
                self.steer()
        posting.refresh_from_db()
        abandoned = self._abandoned(posting)
        earlier = abandoned.filter(annotator=annotator).first()
        if earlier is None and not is_new:
            raise TurnedAway(Notice.ID_IN_USE)
        taken = posting.visits.exclude(submission__status=Status.REJECTED).exclude(pk__in=abandoned)
        free = posting.places - taken.exclude(pk__in=self._refused_unpaid(posting)).count()
        self._admit(annotator, has_place=not posting.closed and free > 0)
        # End the visits whose places are given away, or more people could finish than are paid for.
        idle = abandoned.filter(participant__finished=False).exclude(annotator=annotator)
        for visit in idle.order_by("-started_at")[free - 1 :]:
            _reset_seat(visit, finished=True)
        return earlier

    def _abandoned(self, posting: Posting) -> QuerySet[Visit]:
        """Those who pressed Start, answered nothing, and have left or lost their place."""
        unanswered = posting.visits.filter(submission=None, participant__answered=0)
        in_test = posting.visits.filter(participant__admission__answers__isnull=False)
        on_a_task = posting.visits.filter(
            participant__assignments__state=Assignment.State.LEASED,
            participant__assignments__expires_at__gt=timezone.now(),
        )
        is_present = self._is_recent() | Q(pk__in=on_a_task)
        unanswered = unanswered.exclude(pk__in=self._refused_unpaid(posting))
        return unanswered.exclude(pk__in=in_test).filter(
            ~is_present | Q(participant__finished=True)
        )

    def _is_recent(self) -> Q:
        since = timezone.now() - timedelta(minutes=self.round.protocol.lease_minutes)
        return Q(started_at__gt=since) | Q(participant__last_active_at__gt=since)

    def _annotator(self, worker: str) -> Annotator:
        if worker:
            return self.annotator_of(worker)
        return create_annotators(project=self.round.project, count=1)[0]

    @transaction.atomic
    def _hand_in(self, visit: Visit) -> None:
        lock_round(self.round)
        if not self.pays_if_turned_away(visit):
            return
        posting = visit.posting
        submission, is_new = posting.submissions.get_or_create(
            remote_id=visit.remote_id,
            defaults={
                "annotator_id": visit.annotator_id,
                "amount_cents": posting.reward_cents,
                "fee_cents": 0,
            },
        )
        if is_new:
            # Unpaid work has no payment to wait for.
            status = Status.SUBMITTED if posting.reward_cents else Status.APPROVED
            record_status(channel=self, submission=submission, status=status, receipt=visit.receipt)

    @transaction.atomic
    def _close_when_quiet(self, posting: Posting) -> None:
        """What people began and left is handed in for them, so that it can still be paid."""
        lock_round(self.round)
        unfinished = posting.visits.filter(submission=None)
        at_work = unfinished.filter(self._is_recent())
        if self.round.status != self.round.Status.CLOSED and at_work.exists():
            return
        Participant.objects.filter(visit__in=unfinished).update(finished=True)
        began = (
            Q(participant__answered__gt=0)
            | Q(participant__admission__answers__isnull=False)
            | (Q(participant__admission__isnull=False) & self._is_recent())
        )
        for visit in unfinished.filter(began).distinct():
            self._hand_in(visit)
        close_posting(posting=posting)


def _secret_for(request: HttpRequest, posting: Posting, worker: str) -> str:
    """One welcome page always gives the same link, so sending it again takes no second place.

    The cookie cannot tell: a second click, or a lost connection, drops the reply that sets it.
    """
    ticket = request.POST.get("ticket") or new_secret()
    return digest_of(json.dumps([ticket, posting.token, worker]))[:32]


def _reset_seat(visit: Visit, *, finished: bool) -> Participant:
    """Its links stop working, so the way back in is the Start button, which counts the places."""
    participant = visit.participant
    assert participant is not None
    Link.objects.filter(participant=participant).delete()
    participant.finished = finished
    participant.save(update_fields=["finished"])
    return participant
