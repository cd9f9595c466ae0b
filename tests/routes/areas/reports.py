"""Results."""

from annotation.reports.sharing.links import share_results
from annotation.reports.storing import request_report
from annotation.stats.options import ReportOptions
from tests.routes.table import ANYONE, MANAGERS, STAFF, route

PAGE, API = "/p/{project}/rounds/{round}", "/api/v1/projects/{project}/rounds/{round}"

ROUTES = [
    route(PAGE + "/results/", get=STAFF),
    route(PAGE + "/results/{section}/", get=STAFF, section="agreement"),
    route(PAGE + "/results/judgments/", get=STAFF),
    route(PAGE + "/results/plot/", get=STAFF),
    route(PAGE + "/results/export/", get=STAFF),
    route(PAGE + "/results/export/labels/", get=STAFF, round="labels"),
    route(
        PAGE + "/results/export/competence/", get=STAFF, round="labels", query="aggregation=mace"
    ),
    route(PAGE + "/metrics/", get=STAFF),
    route(PAGE + "/results/links/", get=MANAGERS, post=MANAGERS),
    route(PAGE + "/results/links/{link}/revoke/", post=MANAGERS),
    route("/shared/{secret}/", get=ANYONE, secret="shared"),
    route("/shared/{secret}/{section}/", get=ANYONE, secret="shared", section="agreement"),
    route("/shared/{secret}/plot/", get=ANYONE, secret="shared"),
    route("/shared/{secret}/export/", get=ANYONE, secret="shared"),
    route(API + "/shared-links/", get=MANAGERS, post=MANAGERS),
    route(API + "/shared-links/{link}/", delete=MANAGERS),
    route(API + "/report/", get=STAFF),
    route(API + "/aggregated-labels/", get=STAFF, round="labels"),
    route(API + "/competence/", get=STAFF, round="labels", query="aggregation=mace"),
    route(API + "/correlations/", get=STAFF),
]


def populate(site):
    request_report(round=site.rounds["pilot"], options=ReportOptions())
    link, url = share_results(
        round=site.rounds["pilot"], options=ReportOptions(), label=f"Co-author{site.mark}"
    )
    site.values |= {"link": link.pk, "shared": url.split("/")[-2]}
