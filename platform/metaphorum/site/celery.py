"""The Celery app. A message carries a job's or a campaign's ID; the rest is in the database."""

from typing import Any

from celery import Celery, signals
from django.conf import settings

from metaphorum.jobs.attempt import shutting_down
from metaphorum.jobs.execution import run_attempt
from metaphorum.jobs.queue import RUN_JOB_TASK


def _broker() -> dict[str, Any]:
    if settings.REDIS_URL:
        options = {
            "socket_connect_timeout": 2,
            "socket_timeout": 10,
            # The scheduler resends what is lost, so Redis need not: no visibility timeout applies,
            # and no failed acknowledgement can leave a worker waiting for ever.
            "ack_emulation": False,
            "max_retries": 0,  # A page that submits a job must not wait for a broker that is down.
        }
        return {"broker_url": settings.REDIS_URL, "broker_transport_options": options}
    folder = settings.HOME / "broker"
    folder.mkdir(exist_ok=True)
    return {
        "broker_url": "filesystem://localhost",
        "broker_transport": "metaphorum.jobs.file_broker:Transport",
        "broker_transport_options": {"folder": str(folder), "polling_interval": 0.25},
    }


app = Celery("metaphorum")
app.conf.update(
    **_broker(),
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    imports=("annotation.recruiting.sync_schedule",),
    task_default_queue="default",
    task_ignore_result=True,
    # One job at a time in the worker's own process: nothing forks, before or after CUDA starts.
    worker_pool="solo",
    worker_concurrency=1,
    worker_prefetch_multiplier=1,
    worker_enable_remote_control=False,
    worker_redirect_stdouts=False,
)


def _run_job(job_id: int) -> None:
    if not shutting_down.is_set():
        run_attempt(job_id)


app.task(name=RUN_JOB_TASK)(_run_job)
signals.worker_shutting_down.connect(lambda **_: shutting_down.set(), weak=False)
# Any receiver stops Celery from replacing the site's logging with its own.
signals.setup_logging.connect(lambda **_: None, weak=False)
