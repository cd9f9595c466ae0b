"""Reporting each training step as progress, and storing its losses for the plot."""

import math
from collections import defaultdict
from statistics import fmean

from generation.runs.models import Checkpoint, LossPoint
from generation.training.run import Progress
from metaphorum.jobs.attempt import RunningJob

# For each phase, since one can be a thousand times as long as another.
_POINTS_IN_PHASE = 300


class LossRecorder:
    def __init__(self, job: RunningJob, checkpoint: Checkpoint) -> None:
        self._job = job
        self._checkpoint = checkpoint
        self._latest: Progress | None = None
        self._pending: dict[str, list[float]] = defaultdict(list)

    def __call__(self, progress: Progress) -> None:
        if self._latest is None:
            with self._job.fenced():
                self._checkpoint.loss_points.filter(step__gte=progress.step).delete()
        elif self._latest.phase != progress.phase:
            self._store(self._latest)
        self._latest = progress
        for name, value in progress.losses.items():
            self._pending[name].append(value)
        spacing = math.ceil(progress.phase_length / _POINTS_IN_PHASE)
        if progress.step % spacing == 0 or progress.step == progress.total:
            self._store(progress)
        losses = ", ".join(f"{name} {value:.3f}" for name, value in progress.losses.items())
        self._job.progress(progress.step, progress.total, f"{progress.phase} ({losses})")

    def _store(self, progress: Progress) -> None:
        if not self._pending:
            return
        means = {name: fmean(values) for name, values in self._pending.items()}
        with self._job.fenced():
            LossPoint.objects.create(
                checkpoint=self._checkpoint, step=progress.step, phase=progress.phase, losses=means
            )
        self._pending.clear()
