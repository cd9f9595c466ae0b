"""A Celery worker that announces the queues it serves."""

import os
import warnings
from collections.abc import Sequence

from celery.exceptions import SecurityWarning

from metaphorum.jobs.presence import process_name, serving
from metaphorum.site.celery import app


def run_worker(*, queues: Sequence[str]) -> None:
    os.environ["CELERY_SKIP_CHECKS"] = "1"  # Django's checks would import every view.
    warnings.simplefilter("ignore", SecurityWarning)  # `doctor` reports running as root.
    worker = app.Worker(
        hostname=process_name(),
        queues=list(queues),
        quiet=True,
        without_gossip=True,
        without_heartbeat=True,
        without_mingle=True,
    )
    with serving(queues):
        worker.start()
    raise SystemExit(worker.exitcode)
