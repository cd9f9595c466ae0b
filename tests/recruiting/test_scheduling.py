import pkgutil
from datetime import timedelta

import pytest
from django.db.models import F
from django.utils import timezone

from annotation.recruiting.models import Campaign
from metaphorum.jobs.kinds import PERIODIC_TASKS
from metaphorum.jobs.models import Job, Presence
from metaphorum.site.celery import app
from tests.recruiting.working import do_hits


def tick():
    pkgutil.resolve_name(PERIODIC_TASKS["recruiting.sync"].run)()


@pytest.fixture
def queue(db):
    """The real broker's `default` queue, whose worker is alive but takes nothing."""
    Presence.objects.create(name="busy", serves="default", seen_at=timezone.now() + timedelta(1))
    with app.connection_for_read() as broker, broker.SimpleQueue("default") as messages:
        messages.clear()
        yield messages
        messages.clear()


@pytest.fixture
def work(mturk, make_round, publish):
    publish(make_round(1), "mturk")
    return do_hits(mturk, [mturk.add_worker()])[0]


def test_the_scheduler_hands_a_due_campaign_to_a_worker_without_a_job(work, queue):
    tick()
    message = queue.get_nowait()
    message.ack()
    assert work.status == "Submitted" and message.headers["expires"]
    task = app.tasks[message.headers["task"]]
    assert task.__module__ in app.conf.imports
    task(*message.payload[0])
    assert work.status == "Approved" and not Job.objects.exists()


def test_pay_does_not_wait_long_for_a_busy_worker(work, queue):
    Campaign.objects.update(synced_at=F("synced_at") - timedelta(minutes=3))
    tick()
    assert work.status == "Approved" and queue.qsize() == 0
