"""A Celery worker that announces the queues it serves."""

import os
import signal
import warnings
from collections.abc import Sequence

from celery.exceptions import SecurityWarning
from celery.signals import worker_ready

from metaphorum.jobs.presence import process_name, serving
from metaphorum.site.celery import app


def run_worker(*, queues: Sequence[str]) -> None:
    os.environ["CELERY_SKIP_CHECKS"] = "1"  # Django's checks would import every view.
    warnings.simplefilter("ignore", SecurityWarning)  # `doctor` reports running as root.
    if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
        # `serve` acts on Ctrl-C. Celery's own handler would invite a second, and then abort jobs.
        worker_ready.connect(lambda **_: signal.signal(signal.SIGINT, signal.SIG_IGN), weak=False)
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
