"""Real processes: `serve`, and workers on both brokers."""

import os
import re
import signal
import socket
import subprocess
import time

import httpx
import pytest
import redis
from celery import Celery

from metaphorum.jobs.models import Job, PeriodicRun, Presence
from metaphorum.jobs.presence import is_served
from metaphorum.jobs.queue import RUN_JOB_TASK, cancel_job
from metaphorum.site.home import last_served_address
from tests.jobs.kinds import steps_of, submit
from tests.servers import wait_until

pytestmark = pytest.mark.usefixtures("shared_site")


def reaches(job, **fields):
    wait_until(Job.objects.filter(pk=job.pk, **fields).exists)
    job.refresh_from_db()
    return job


def holding(project, gate, kind="count"):
    return reaches(submit(project, kind, hold_at=1, gate=str(gate)), message="Holding")


def pid_of(job):
    return int(job.worker.rpartition(":")[2])


def living(*selection):
    found = subprocess.run(["pgrep", "-r", "D,R,S", *map(str, selection)], capture_output=True)
    return [int(pid) for pid in found.stdout.split()]


def test_serve_runs_the_site_and_restarts_what_crashes(start, project, tmp_path, browser):
    server = start("serve", "--port", 0, "--processes", 2)
    address = wait_until(lambda: re.search(r"Serving at (\S+)", server.log.read_text()))[1]
    link = re.search(r"Manager link.*: (\S+)", server.log.read_text())[1]
    assert address.startswith("http://127.0.0.1:")
    assert httpx.get(f"{address}healthz").json() == {"status": "ok"}
    with browser.new_page() as page:
        page.goto(link)
        page.get_by_role("button", name="Sign in as admin").click()
        assert page.get_by_role("heading", level=1).inner_text() == "Projects"

    # A long job holds up neither the other queue nor periodic tasks.
    job = holding(project, tmp_path / "gate")
    reaches(submit(project, "count_on_gpu"), status="succeeded")
    ticked = PeriodicRun.objects.get(name="test.tick").started_at
    wait_until(PeriodicRun.objects.filter(name="test.tick", started_at__gt=ticked).exists)

    os.kill(pid_of(job), signal.SIGKILL)
    (tmp_path / "gate").touch()
    assert (reaches(job, status="succeeded").attempt, steps_of(job)) == (2, [0, 1, 2])

    others = {int(name.split(":")[-1]) for name in Presence.objects.values_list("name", flat=True)}
    web = set(living("-P", server.pid, "-f", "spawn_main")) - others
    assert len(web) == 2
    for pid in web:
        os.kill(pid, signal.SIGKILL)
    assert httpx.get(f"{address}healthz", timeout=90).status_code == 200

    # Stopping hands a running job back, for the next start.
    job = holding(project, tmp_path / "never")
    server.terminate()
    assert server.wait(60) == 0
    assert reaches(job, status="queued").state == {"next": 2}
    assert not Presence.objects.exists()
    assert "Traceback" not in server.log.read_text()


def test_a_second_server_is_refused_and_nothing_outlives_a_killed_one(start, cli, settings):
    server = start("serve", "--port", 0, "--processes", 1)
    address = wait_until(lambda: re.search(r"Serving at (\S+)", server.log.read_text()))[1]
    for command in ("serve", "web"):
        assert f"already being served at {address}" in cli(command, "--port", 0, ok=False).stderr
    assert f"{last_served_address(settings.HOME)}/" == address

    wait_until(lambda: Presence.objects.count() == 3)
    assert len(living("-g", server.pid)) >= 5
    server.kill()
    server.wait()
    wait_until(lambda: not living("-g", server.pid))

    # Its lock went with it. Ctrl-C reaches all of a terminal's processes at once.
    server = start("serve", "--port", 0, "--processes", 1)
    wait_until(lambda: "Serving at" in server.log.read_text())
    os.killpg(server.pid, signal.SIGINT)
    assert server.wait(60) == 0
    wait_until(lambda: not living("-g", server.pid))
    assert "Traceback" not in server.log.read_text()


def test_a_port_in_use_is_named(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = cli("serve", "--port", taken.getsockname()[1], ok=False)
    assert "already in use" in result.stderr
    assert "--port" in result.stderr


def test_workers_on_redis(start, project, tmp_path, redis_server):
    timeout = 6
    on_redis = {"REDIS_URL": redis_server.url(), "METAPHORUM_HEARTBEAT_TIMEOUT": str(timeout)}
    start("scheduler", **on_redis)
    workers = [start("worker", "--queue", "default", **on_redis) for _ in range(2)]
    wait_until(lambda: Presence.objects.filter(serves="default").count() == 2)
    assert not is_served("gpu")

    # It outlasts the heartbeat timeout, and its message is sent again, to the idle worker.
    job = holding(project, tmp_path / "gate")
    time.sleep(timeout + 1)
    with redis.Redis.from_url(redis_server.url()) as broker:
        assert not broker.keys("unacked*"), "a visibility timeout would send these again"
    with Celery(broker=redis_server.url(), set_as_current=False, fixups=[]) as sender:
        sender.send_task(RUN_JOB_TASK, [job.pk], queue="default")
    reaches(submit(project), status="succeeded")
    assert (reaches(job, status="running").attempt, steps_of(job)) == (1, [0, 1])
    assert not living("-P", pid_of(job)), "a worker must not fork"

    # Neither the broker's death nor the worker's loses it.
    redis_server.kill()
    queued_meanwhile = submit(project)
    os.kill(pid_of(job), signal.SIGKILL)
    redis_server.start()
    (tmp_path / "gate").touch()
    reaches(queued_meanwhile, status="succeeded")
    assert (reaches(job, status="succeeded").attempt, steps_of(job)) == (2, [0, 1, 2])

    cancelled = holding(project, tmp_path / "never")
    cancel_job(job=cancelled)
    reaches(submit(project), status="succeeded")
    assert steps_of(cancelled) == [0, 1]
    assert sorted(worker.poll() is None for worker in workers) == [False, True]


def test_an_interrupted_command_cancels_its_job_and_a_retry_resumes_it(
    start, cli, project, tmp_path
):
    job = submit(project, hold_at=1, gate=str(tmp_path / "gate"))
    # A shell's background job ignores SIGINT, and its children would too.
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    waiting = start("job", "wait", job.pk)
    signal.signal(signal.SIGINT, inherited)
    assert pid_of(reaches(job, message="Holding")) == waiting.pid
    waiting.send_signal(signal.SIGINT)
    assert waiting.wait(60) == 1
    assert f"metaphorum job retry {job.pk}" in waiting.log.read_text()
    (tmp_path / "gate").touch()
    cli("job", "retry", job.pk)
    assert steps_of(reaches(job, status="succeeded")) == [0, 1, 2]
