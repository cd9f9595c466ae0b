"""Accounts, members, jobs and the site as a whole."""

from metaphorum.jobs.models import Job
from metaphorum.jobs.queue import submit_job
from metaphorum.projects.members import invite_member
from metaphorum.projects.tokens import create_api_token
from tests.routes.table import ACCOUNTS, ADMINISTRATORS, ANYONE, MANAGERS, MEMBERS, STAFF, route

PAGE, API = "/p/{project}", "/api/v1/projects/{project}"
FOUNDERS = ACCOUNTS - {"annotator", "researcher"}

ROUTES = [
    route("/", get=ACCOUNTS, post=FOUNDERS),
    route("/language/", get=ANYONE, post=ANYONE, redirects=True),
    route("/sign-in/", get=ANYONE, post=ANYONE),
    route("/sign-in/{secret}/", get=ANYONE, post=ANYONE),
    route("/sign-out/", post=ANYONE),
    route("/account/", get=ACCOUNTS, post=ACCOUNTS),
    route("/account/tokens/{token_id}/revoke/", post={"manager"}),  # Its owner.
    route("/site/accounts/", get=ADMINISTRATORS, post=ADMINISTRATORS),
    route("/site/accounts/{account}/link/", post=ADMINISTRATORS),
    route("/site/accounts/{account}/active/", post=ADMINISTRATORS),
    route("/site/audit/", get=ADMINISTRATORS),
    route("/site/health/", get=ADMINISTRATORS),
    route("/site/backups/", post=ADMINISTRATORS),
    route(PAGE + "/audit/", get=MANAGERS),
    route(PAGE + "/privacy/", get=MANAGERS, post=MANAGERS),
    route(PAGE + "/members/", get=STAFF, post=MANAGERS),
    route(PAGE + "/members/{member}/role/", post=MANAGERS, data={"role": "manager"}),
    route(PAGE + "/members/{member}/allow/", post=MANAGERS, data={"allowed": "yes"}),
    route(PAGE + "/members/{member}/remove/", post=MANAGERS),
    route(PAGE + "/members/{member}/link/", post=MANAGERS),
    route(PAGE + "/jobs/", get=STAFF),
    route(PAGE + "/jobs/{job}/", get=STAFF),
    route(PAGE + "/jobs/{job}/log/", get=STAFF),
    route(PAGE + "/jobs/{job}/cancel/", post=STAFF),  # The researcher's own job.
    route(PAGE + "/jobs/{job}/retry/", post=MANAGERS, job="failed_job"),
    route("/api/v1/schema/", get=ANYONE),
    route("/api/v1/account/", get=ACCOUNTS),
    route("/api/v1/account/tokens/", get=ACCOUNTS, post=ACCOUNTS),
    route("/api/v1/account/tokens/{token_id}/", delete={"manager"}),
    route("/api/v1/site/accounts/", get=ADMINISTRATORS, post=ADMINISTRATORS),
    route("/api/v1/site/accounts/{account}/", put=ADMINISTRATORS),
    route("/api/v1/site/accounts/{account}/link/", post=ADMINISTRATORS),
    route("/api/v1/site/audit/", get=ADMINISTRATORS),
    route("/api/v1/site/health/", get=ADMINISTRATORS),
    route("/api/v1/site/backups/", get=ADMINISTRATORS, post=ADMINISTRATORS),
    route("/api/v1/projects/", get=ACCOUNTS, post=FOUNDERS),
    route(API + "/", get=MEMBERS, delete=MANAGERS),
    route(API + "/audit/", get=MANAGERS),
    route(API + "/erasures/", post=MANAGERS),
    route(API + "/members/", get=STAFF, post=MANAGERS),
    route(API + "/members/{member}/", put=MANAGERS, delete=MANAGERS, data={"role": "manager"}),
    route(API + "/members/{member}/link/", post=MANAGERS),
    route(API + "/jobs/", get=STAFF),
    route(API + "/jobs/{job}/", get=STAFF),
    route(API + "/jobs/{job}/log/", get=STAFF),
    route(API + "/jobs/{job}/cancel/", post=STAFF),
    route(API + "/jobs/{job}/retry/", post=MANAGERS, job="failed_job"),
]


def populate(site):
    manager = site.users["manager"]
    invited, link = invite_member(
        project=site.project, username="newcomer", role="researcher", by=manager
    )
    running = _job(site, "researcher", status="running", done=4000, total=9000, seconds_left=75)
    running.log_lines.create(attempt=1, text=f"Read 9,000 rows.{site.mark}")
    failed = _job(site, "manager", status="failed", error=f"No column “text”.{site.mark}")
    site.values |= {
        "member": invited.pk,
        "account": invited.user_id,
        "secret": link.split("/")[-2],
        "token_id": create_api_token(user=manager, label=f"Notebook{site.mark}")[0].pk,
        "job": running.pk,
        "failed_job": failed.pk,
    }


def _job(site, who, **state):
    title, user = f"Import sentences.csv{site.mark}", site.users[who]
    job = submit_job(project=site.project, kind="corpora.import", title=title, params={}, user=user)
    Job.objects.filter(pk=job.pk).update(attempt=1, **state)
    return job
