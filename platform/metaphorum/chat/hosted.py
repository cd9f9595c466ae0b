"""Many calls to an endpoint at once: each stored before it is sent, and its reply on arrival.

Threads only speak HTTP. The job's own thread decides what is sent, and does all the writing.
"""

import random
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from queue import Empty, SimpleQueue
from threading import Thread

from django.db import transaction
from django.db.models import Q
from django.db.models.functions import Now
from django.utils import translation
from django.utils.translation import gettext as _

from metaphorum.chat.calls import ANSWERED, Caller, Model, tokens_used
from metaphorum.chat.client import CallFailed, Cause, Client
from metaphorum.chat.endpoints import find_model
from metaphorum.chat.messages import Ending, Reply, Request
from metaphorum.chat.models import ModelCall
from metaphorum.errors import InputError
from metaphorum.jobs.attempt import JobStopped, RunningJob
from metaphorum.jobs.models import Job
from metaphorum.jobs.presence import seconds_ago

FIRST_WAIT, LONGEST_WAIT = 0.5, 60
"""Seconds before a retry, where the server names none. They double with each failure."""
TRIES = {Cause.UNAVAILABLE: 7, Cause.BROKEN: 6, Cause.LOST: 3, Cause.REJECTED: 1, Cause.FATAL: 1}
PATIENCE = 1800
"""Seconds for which a server may throttle every call."""
_REJECTIONS_IN_A_ROW = 8
_SECONDS_TO_LAND = 5
_TICK = 0.25


@dataclass(eq=False)
class _Call:
    digest: str
    request: Request
    is_mine: bool = False
    is_flying: bool = False
    not_before: float = 0
    throttled: int = 0
    failures: int = 0
    was_lost: bool = False


class HostedCaller(Caller):
    def __init__(self, job: RunningJob, model: Model, token_cap: int) -> None:
        super().__init__(job, model, token_cap)
        self._endpoint, self._served = find_model(model.name, job.project.name)
        self._arrived: SimpleQueue[tuple[_Call, Reply | Exception]] = SimpleQueue()
        self._open: list[_Call] = []
        self._width = float(self._endpoint.concurrency)
        self._paused_until = self._last_answer = time.monotonic()
        self._stopped_by: Exception | None = None
        self._lost = 0
        # Since the last answer, those that may be a fault of every request.
        self._rejections: list[CallFailed] = []
        self._spent = sum(tokens_used(job).values())

    def send(self, missing: Iterator[tuple[str, Request]]) -> None:
        client = Client(self._endpoint)
        try:
            while self._flying or (self._stopped_by is None and self._refill(missing)):
                if self._stopped_by is None:
                    self._refill(missing)
                    self._dispatch(client)
                self._collect()
                is_paused = time.monotonic() < self._paused_until
                self.report_progress(_("Waiting, as the server asks") if is_paused else "")
        except (JobStopped, KeyboardInterrupt):
            deadline = time.monotonic() + _SECONDS_TO_LAND
            while self._flying and time.monotonic() < deadline:
                self._collect()
            raise
        finally:
            client.close()
            self._wind_up()
        if self._stopped_by:
            raise self._stopped_by

    @property
    def _flying(self) -> list[_Call]:
        return [call for call in self._open if call.is_flying]

    def _refill(self, missing: Iterator[tuple[str, Request]]) -> bool:
        """A call that waits for a retry keeps its place, so a dead server is sent few."""
        while len(self._open) < self._endpoint.concurrency and (found := next(missing, None)):
            self._open.append(_Call(*found))
        return bool(self._open)

    def _dispatch(self, client: Client) -> None:
        now, flying, due = time.monotonic(), self._flying, list[_Call]()
        if len(self._rejections) >= _REJECTIONS_IN_A_ROW:
            # A rejection comes sooner than a reply, so the calls in flight have the last word.
            if not flying:
                self._stop(self._rejections[-1])
            return
        room = self.token_cap - self._spent - sum(call.request.most_tokens for call in flying)
        for call in self._open:
            if call.is_flying or now < max(call.not_before, self._paused_until):
                continue
            room -= call.request.most_tokens
            if room < 0 and not (flying or due):
                self._stopped_by = self._at_cap(call.request)
            if room < 0 or len(flying) + len(due) >= int(self._width):
                break
            due.append(call)
        self._claim([call for call in due if not call.is_mine])
        for call in due:
            if call.is_mine:
                call.is_flying = True
                # A daemon, so that a server that hangs cannot keep the process from ending.
                arguments = (client, call, translation.get_language())
                Thread(target=self._fly, args=arguments, daemon=True).start()

    def _claim(self, calls: list[_Call]) -> None:
        """Stores the intent. A request that another job has in flight is left to that job."""
        if not calls:
            return
        rows = self.calls(call.digest for call in calls)
        others = Job.objects.filter(status=Job.Status.RUNNING).exclude(pk=self.job.id)
        held = Q(ending="", job__in=others, created_at__gt=seconds_ago(self._endpoint.timeout))
        with self.job.fenced():
            ModelCall.objects.bulk_create(
                [ModelCall(project=self.job.project, digest=call.digest) for call in calls],
                ignore_conflicts=True,
            )
            free = rows.exclude(ending__in=ANSWERED).exclude(held)
            free.update(job=self.job.id, ending="", text="", created_at=Now())
            found = {row[0]: row[1:] for row in rows.values_list("digest", "ending", "job")}
        for call in calls:
            ending, job_id = found.get(call.digest, ("", None))
            if ending in ANSWERED:
                self._open.remove(call)
                self.done, self.has_answers = self.done + 1, True
            elif job_id == self.job.id:
                call.is_mine = True
            else:
                call.not_before = time.monotonic() + _TICK

    def _fly(self, client: Client, call: _Call, language: str) -> None:
        try:
            with translation.override(language):
                self._arrived.put((call, client.complete(self._served, call.request)))
        except Exception as error:  # Raised again in the job's thread.
            self._arrived.put((call, error))

    def _collect(self) -> None:
        arrived, replies = [], {}
        with suppress(Empty):
            arrived.append(self._arrived.get(timeout=_TICK))
            while True:
                arrived.append(self._arrived.get_nowait())
        for call, outcome in arrived:
            call.is_flying = False
            if isinstance(outcome, Reply):
                self._note_answer(outcome)
                replies[call.digest] = outcome
            elif not isinstance(outcome, CallFailed):
                self._stopped_by = outcome
            elif rejection := self._note_failure(call, outcome):
                replies[call.digest] = rejection
        if replies:
            with transaction.atomic():
                self.store(replies)
            self._open = [call for call in self._open if call.digest not in replies]

    def _note_answer(self, reply: Reply) -> None:
        self._spent += reply.input_tokens + reply.output_tokens
        self._last_answer, self._rejections, self.has_answers = time.monotonic(), [], True
        self._width = min(self._width + 1 / self._width, self._endpoint.concurrency)

    def _note_failure(self, call: _Call, failure: CallFailed) -> Reply | None:
        """Plans a retry, gives the request up, or stops the job."""
        now, cause = time.monotonic(), failure.cause
        if cause is Cause.THROTTLED:
            call.throttled += 1
        else:
            call.failures += 1
        if cause is Cause.LOST:
            call.was_lost, self._lost = True, self._lost + 1
            self._spent += call.request.most_tokens
        doubled = FIRST_WAIT * 2 ** min(call.failures + call.throttled - 1, 10)
        wait = failure.wait or min(doubled, LONGEST_WAIT) * random.uniform(0.75, 1)
        call.not_before = now + wait
        if cause is Cause.THROTTLED or (failure.wait and cause is Cause.UNAVAILABLE):
            # The calls of one burst are refused together, which is one reason to slow down.
            if now >= self._paused_until:
                self._width = max(self._width * 0.75, 1)
            self._paused_until = max(self._paused_until, now + wait)
        waited = now - self._last_answer if cause is Cause.THROTTLED else 0
        if waited + wait > PATIENCE:
            self._stop(failure)
            return None
        if cause is Cause.THROTTLED or call.failures < TRIES[cause]:
            return None
        if cause in (Cause.FATAL, Cause.UNAVAILABLE):
            self._stop(failure)
            return None
        if cause is not Cause.REJECTED or not self.has_answers:
            self._rejections.append(failure)
        return Reply(str(failure), Ending.REJECTED)

    def _stop(self, failure: CallFailed) -> None:
        message = _(
            "%(model)s failed. %(cause)s\nThe replies so far are stored. Run it again to go on."
        )
        self._stopped_by = InputError(message % {"model": self.model.name, "cause": failure})

    def _at_cap(self, request: Request) -> InputError:
        message = _(
            "The job stopped at its cap of %(cap)s tokens: it has used %(spent)s, and the next "
            "call could take %(next)s. The replies so far are stored. Start it again, with a "
            "higher token_cap, to go on."
        )
        counts = {"cap": self.token_cap, "spent": self._spent, "next": request.most_tokens}
        return InputError(message % {name: f"{count:,}" for name, count in counts.items()})

    def _wind_up(self) -> None:
        """A call that the server turned away cost nothing, and must not look as if it might."""
        unbilled = (c.digest for c in self._open if c.is_mine and not (c.is_flying or c.was_lost))
        self.calls(unbilled).filter(job=self.job.id, ending="").delete()
        if self._lost:
            note = _("Calls that got no reply, and may have been billed: %(count)d.")
            self.job.log(note % {"count": self._lost})
        self._open, self._lost = [], 0
