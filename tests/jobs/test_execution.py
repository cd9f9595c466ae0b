import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import OperationalError, connection
from django.utils import timezone

from metaphorum.cli.waiting import wait_for_job
from metaphorum.errors import InputError
from metaphorum.jobs import recovery
from metaphorum.jobs.attempt import JobStopped, RunningJob
from metaphorum.jobs.execution import claim_job, run_attempt
from metaphorum.jobs.kinds import Periodic
from metaphorum.jobs.models import Job, PeriodicRun, Presence
from metaphorum.jobs.queue import cancel_job, retry_job
from metaphorum.jobs.scheduler import StaleJobWatch, claim_periodic
from tests.jobs import kinds
from tests.jobs.inline import run_job
from tests.jobs.kinds import steps_of, submit


def go_silent(job):
    Job.objects.filter(pk=job.pk).update(heartbeat_at=timezone.now() - timedelta(minutes=5))


def test_a_job_runs_to_its_result(project):
    job = run_job(submit(project))
    assert (job.status, job.result, job.done, job.total) == ("succeeded", {"steps": 3}, 3, 3)
    assert [line.text for line in job.log_lines.all()] == ["Counted."]


def test_a_message_that_comes_twice_runs_the_job_once(project):
    job = submit(project)
    run_attempt(job.pk)
    run_attempt(job.pk)
    job.refresh_from_db()
    assert (job.attempt, steps_of(job)) == (1, [0, 1, 2])


@pytest.mark.django_db(transaction=True)
def test_one_of_many_workers_claims_a_job(project):
    job, start = submit(project), threading.Barrier(6)

    def claim(_):
        start.wait()
        try:
            return claim_job(job_id=job.pk)
        finally:
            connection.close()

    with ThreadPoolExecutor(6) as pool:
        assert sum(row is not None for row in pool.map(claim, range(6))) == 1


def test_bad_input_fails_the_job_with_its_message_and_no_traceback(project):
    job = submit(project, "refuse")
    run_attempt(job.pk)
    job.refresh_from_db()
    assert (job.status, job.error) == ("failed", "The file has no column “text”.")
    assert not job.log_lines.exists()


def test_a_retry_resumes_without_duplicates(project):
    job = submit(project, break_at=2)
    with pytest.raises(RuntimeError):
        run_job(job)
    job.refresh_from_db()
    assert "The disk is on fire" in job.error
    assert "Traceback" in job.log_lines.get().text
    retry_job(job=job)
    assert (run_job(job).status, job.error, steps_of(job)) == ("succeeded", "", [0, 1, 2])


def test_a_superseded_attempt_can_write_nothing(project):
    job = submit(project)
    old = RunningJob(claim_job(job_id=job.pk))
    go_silent(job)
    recovery.requeue_stale_jobs()
    claim_job(job_id=job.pk)
    for write in (lambda: kinds.count(old), lambda: old.progress(1), old.save_state):
        with pytest.raises(JobStopped):
            write()
    assert steps_of(job) == []


def test_a_cancel_is_felt_at_the_very_next_progress(project):
    job = submit(project)
    attempt = RunningJob(claim_job(job_id=job.pk))
    attempt.progress(1, 10)
    cancel_job(job=job)
    with pytest.raises(JobStopped):
        attempt.progress(2, 10)


def test_an_ended_job_cannot_be_cancelled_nor_a_good_one_retried(project):
    job = run_job(submit(project))
    for action in (cancel_job, retry_job):
        with pytest.raises(InputError):
            action(job=job)
    assert Job.objects.get().status == "succeeded"


def test_time_left_follows_the_pace_of_this_attempt(project, monkeypatch):
    attempt = RunningJob(claim_job(job_id=submit(project).pk))
    for clock, done in ((0, 900), (20, 910)):
        with monkeypatch.context() as patch:
            patch.setattr("metaphorum.jobs.attempt.time.monotonic", lambda clock=clock: clock)
            attempt.progress(done, 1000)
    assert Job.objects.get().seconds_left == 180


def test_a_job_with_a_fresh_heartbeat_is_left_alone(project):
    claim_job(job_id=submit(project).pk)
    recovery.requeue_stale_jobs()
    assert Job.objects.get().status == "running"


def test_a_scheduler_that_has_just_woken_gives_workers_time_to_speak(project):
    go_silent(claim_job(job_id=submit(project).pk))
    StaleJobWatch().look()
    assert Job.objects.get().status == "running"


def test_a_job_that_keeps_killing_its_worker_fails(project):
    job = submit(project)
    while row := claim_job(job_id=job.pk):
        recovery.forget_process(name=row.worker)
    job.refresh_from_db()
    assert (job.status, job.attempt) == ("failed", recovery.MAX_INTERRUPTIONS)
    assert "memory" in job.error


def test_a_job_that_advances_survives_any_number_of_interruptions(project):
    job = submit(project)
    for step in range(3 * recovery.MAX_INTERRUPTIONS):
        attempt = RunningJob(claim_job(job_id=job.pk))
        attempt.progress(step + 1, 100)
        recovery.forget_process(name=attempt.row.worker)
    assert Job.objects.get().status == "queued"


def test_losing_the_database_requeues_the_job(project, monkeypatch):
    def lose(job):
        raise OperationalError("server closed the connection unexpectedly")

    monkeypatch.setattr(kinds, "count", lose)
    run_attempt(submit(project).pk)
    assert Job.objects.get().status == "queued"


def test_a_result_that_is_not_json_fails_the_job(project, monkeypatch):
    monkeypatch.setattr(kinds, "count", lambda job: {"loss": float("nan")})
    run_attempt(submit(project).pk)
    assert Job.objects.get().status == "failed"


def test_a_waiting_job_holds_no_worker(project):
    job = submit(project, "fan_out")
    run_attempt(job.pk)
    job.refresh_from_db()
    assert (job.status, job.worker) == ("waiting", "")
    assert (run_job(job).result, job.children.count()) == ({"steps": 6}, 2)


def test_a_failure_reaches_the_waiting_job_and_one_retry_mends_both(project):
    first = submit(project, break_at=1)
    second = submit(project, after=[first])
    assert second.status == "waiting"
    run_attempt(first.pk)
    second.refresh_from_db()
    assert second.status == "failed"
    assert "The disk is on fire" in second.error
    retry_job(job=second)
    assert (run_job(second).status, steps_of(first)) == ("succeeded", [0, 1, 2])


def test_children_are_cancelled_and_retried_with_their_parent(project):
    job = submit(project, "fan_out")
    run_attempt(job.pk)
    cancel_job(job=job)
    assert set(Job.objects.values_list("status", flat=True)) == {"cancelled"}
    retry_job(job=job)
    assert run_job(job).result == {"steps": 6}


def test_jobs_are_resent_only_to_idle_workers(project, monkeypatch):
    first, second, _third = (submit(project) for _ in range(3))
    sent = []
    monkeypatch.setattr(recovery, "wake_worker", lambda job: sent.append(job.pk))
    busy = claim_job(job_id=first.pk).worker
    Presence.objects.create(name=busy, serves="default", seen_at=timezone.now())
    recovery.resend_unclaimed_jobs()
    assert sent == []
    Presence.objects.create(name="idle", serves="default", seen_at=timezone.now())
    recovery.resend_unclaimed_jobs()
    assert sent == [second.pk]


def test_a_periodic_task_is_claimed_once_a_period(db):
    task = Periodic("sweep", 60, "builtins:dict")
    assert [claim_periodic(task=task) for _ in range(2)] == [True, False]
    PeriodicRun.objects.update(started_at=timezone.now() - timedelta(seconds=61))
    assert claim_periodic(task=task)


def test_a_waiting_command_with_no_worker_runs_its_own_job_only(project, capsys):
    other, job = submit(project), submit(project, "fan_out")
    assert wait_for_job(job).result == {"steps": 6}
    assert Job.objects.get(pk=other.pk).status == "queued"
    assert capsys.readouterr()[:2] == ("", "Counted.\nCounted.\n")


def test_a_waiting_command_fails_with_its_job(project):
    with pytest.raises(InputError, match="no column"):
        wait_for_job(submit(project, "refuse"))


def test_a_job_that_starts_anew_and_dies_at_the_same_place_fails(project, monkeypatch):
    monkeypatch.setattr("metaphorum.jobs.attempt._SECONDS_BETWEEN_PROGRESS_WRITES", 0)
    job = submit(project)
    for number in range(recovery.MAX_INTERRUPTIONS):
        attempt = RunningJob(claim_job(job_id=job.pk))
        for done in (0, 10, 50 + number):
            attempt.progress(done, 100)
        recovery.forget_process(name=attempt.row.worker)
    assert Job.objects.get().status == "failed"
