"""What a job's function is given."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.db.models.functions import Now

from metaphorum.jobs.models import Job, LogLine
from metaphorum.jobs.queue import submit_job
from metaphorum.projects.models import Project, User

_SECONDS_BETWEEN_PROGRESS_WRITES = 0.5

# Set when this process is asked to exit: the job goes back to its queue at its next `progress`.
shutting_down = threading.Event()


class JobStopped(BaseException):
    """This attempt must end: it was cancelled or superseded, or must wait, or its worker exits.

    Like `KeyboardInterrupt`, it passes through `except Exception`.
    """


class RunningJob:
    """One attempt at a job. Every write through it checks that the attempt is still the current."""

    def __init__(self, row: Job, on_change: Callable[[], None] = lambda: None) -> None:
        self.row = row
        self.id: int = row.pk
        self.attempt: int = row.attempt
        self.project: Project = row.project
        self.user: User | None = row.created_by
        self.params: dict[str, Any] = row.params
        self.state: dict[str, Any] = row.state
        self._on_change = on_change
        self._last_attempt, self._began_anew = (row.done, row.total), False
        self._written_at = float("-inf")
        self._stage_start: tuple[float, int] | None = None

    def current(self) -> QuerySet[Job]:
        """The job's row while this attempt owns it, and nothing afterwards."""
        return Job.objects.filter(pk=self.id, attempt=self.attempt, status=Job.Status.RUNNING)

    def progress(self, done: int, total: int | None = None, message: str = "") -> None:
        """Report progress, or raise `JobStopped`. It costs a query, so call it once a batch."""
        if shutting_down.is_set():
            raise JobStopped
        now, row = time.monotonic(), self.row
        if self._stage_start is None or total != row.total or done < row.done:
            self._stage_start = (now, done)
        elif done != total and now - self._written_at < _SECONDS_BETWEEN_PROGRESS_WRITES:
            if not self.current().exists():
                raise JobStopped
            return
        # The pace is that of this attempt and stage: resumed work would make it look too fast.
        since, first = self._stage_start
        left = None
        if total and first < done <= total:
            left = round((total - done) * (now - since) / (done - first))
        if self._has_advanced(done, total):
            row.interruptions = 0
        self._write(
            done=done,
            total=total,
            message=message,
            seconds_left=left,
            interruptions=row.interruptions,
        )
        row.done, row.total, self._written_at = done, total, now
        self._on_change()

    def _has_advanced(self, done: int, total: int | None) -> bool:
        """Whether it has passed the last attempt; by a quarter, if it had to start again."""
        last_done, last_total = self._last_attempt
        if total != last_total:
            return False
        self._began_anew = self._began_anew or done < last_done / 2
        return done > last_done * (1.25 if self._began_anew else 1)

    def log(self, text: str) -> None:
        # PostgreSQL refuses NUL, and a log line must never be what fails a job.
        LogLine.objects.create(job_id=self.id, attempt=self.attempt, text=text.replace("\0", ""))
        self._on_change()

    @contextmanager
    def fenced(self) -> Iterator[None]:
        """A transaction that commits only for the current attempt. Keep it short."""
        with transaction.atomic():
            self._write()  # Locks the row, so neither a cancel nor a takeover can slip in.
            yield
            self._write()

    def save_state(self, **values: Any) -> None:
        """Merge JSON values into `state`. Inside `fenced`, they commit with the work they count."""
        self._write(state={**self.state, **values})
        self.state.update(values)

    def submit(
        self, *, kind: str, title: str, params: Mapping[str, Any], after: Iterable[Job] = ()
    ) -> Job:
        """Submit a job that is cancelled with this one."""
        with self.fenced():
            return submit_job(
                project=self.project,
                kind=kind,
                title=title,
                params=params,
                user=self.user,
                after=after,
                parent=self.row,
            )

    def wait_for(self, *jobs: Job) -> None:
        """Return if these jobs have succeeded; otherwise free the worker until they have.

        The function then starts again from its top, so it keeps its place in `state`.
        """
        awaited = Job.objects.filter(pk__in=[job.pk for job in jobs])
        with self.fenced():
            self.row.waits_for.add(*jobs)
        if awaited.exclude(status=Job.Status.SUCCEEDED).exists():
            raise JobStopped

    def _write(self, **fields: Any) -> None:
        if not self.current().update(heartbeat_at=Now(), **fields):
            raise JobStopped
