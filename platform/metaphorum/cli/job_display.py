"""A job's progress and log on standard error."""

import time
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from metaphorum.jobs.execution import needed_by
from metaphorum.jobs.models import Job, LogLine

_SECONDS_BETWEEN_PLAIN_LINES = 10


class JobDisplay(Progress):
    """A bar on a terminal; an occasional plain line in a log file."""

    def __init__(self, job: Job) -> None:
        console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
        super().__init__(
            BarColumn(bar_width=24),
            TextColumn("{task.description}", markup=False),
            console=console,
            transient=True,
            disable=not console.is_terminal,
        )
        self._job = job
        self._bar = self.add_task(job.title, total=None)
        self._seen = {job.pk}
        self._last_line = job.log_lines.values_list("pk", flat=True).last() or 0
        self._printed_at = time.monotonic()
        self._printed: tuple[object, ...] = ()

    def show(self) -> None:
        jobs = list(needed_by(self._job))
        self._seen.update(job.pk for job in jobs)
        for line in LogLine.objects.filter(job__in=self._seen, pk__gt=self._last_line):
            self.console.print(line.text)
            self._last_line = line.pk
        job = next((job for job in jobs if job.status == Job.Status.RUNNING), jobs[0])
        parts = [job.message or job.get_status_display().lower()]
        if job.total:
            parts.append(f"{job.done:,} of {job.total:,}")
        if job.seconds_left:
            parts.append(f"{timedelta(seconds=job.seconds_left)} left")
        text = f"{job.title}: {', '.join(parts)}"
        self.update(self._bar, description=text, completed=job.done, total=job.total)
        is_due = time.monotonic() - self._printed_at > _SECONDS_BETWEEN_PLAIN_LINES
        if self.disable and is_due and (job.pk, job.message, job.done) != self._printed:
            self.console.print(text)
            self._printed_at, self._printed = time.monotonic(), (job.pk, job.message, job.done)
