from django.utils import timezone

from metaphorum.jobs.attempt import RunningJob
from metaphorum.jobs.execution import claim_job, run_attempt
from metaphorum.jobs.models import Presence
from tests.jobs.kinds import submit


def test_pages_say_when_no_worker_serves_a_waiting_job(project, manager, client_of):
    client, job = client_of(manager), submit(project, "count_on_gpu")
    Presence.objects.create(name="one", serves="default", seen_at=timezone.now())
    for page in (job.get_absolute_url(), "/p/study/members/"):
        assert "No worker serves the <code>gpu</code> queue" in client.get(page).text
    Presence.objects.create(name="two", serves="gpu", seen_at=timezone.now())
    assert "No worker serves" not in client.get(job.get_absolute_url()).text


def test_researchers_steer_only_their_own_jobs(project, manager, researcher, api_of):
    api, own, other = api_of(researcher), submit(project, user=researcher), submit(project)
    path = "/api/v1/projects/study/jobs/{}/{}/".format
    assert api.post(path(other.pk, "cancel")).status_code == 403
    assert api.post(path(own.pk, "cancel")).json()["status"] == "cancelled"
    assert api.post(path(own.pk, "cancel")).status_code == 400
    retried = api_of(manager).post(path(own.pk, "retry")).json()
    assert (retried["status"], retried["queue_is_served"]) == ("queued", False)
    run_attempt(own.pk)
    assert [line["text"] for line in api.get(path(own.pk, "log")).json()["results"]] == ["Counted."]


def test_the_page_follows_a_job_through_cancel_and_retry(project, manager, sign_in):
    job, page = submit(project), sign_in(manager)
    page.goto(job.get_absolute_url())
    attempt = RunningJob(claim_job(job_id=job.pk))
    attempt.progress(1200, 4000, "Reading <rows>")
    page.get_by_text("1,200 of 4,000").wait_for()
    assert page.get_by_text("Reading <rows>").is_visible()
    page.get_by_role("button", name="Cancel job").click()
    page.get_by_role("button", name="Retry").click()
    page.get_by_text("Queued", exact=True).wait_for()
    run_attempt(job.pk)
    page.get_by_text("The job is done.").wait_for()
    assert "Counted." in page.locator("pre").inner_text()
