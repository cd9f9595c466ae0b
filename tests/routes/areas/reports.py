"""Results."""

from annotation.reports.storing import request_report
from annotation.stats.options import ReportOptions
from tests.routes.table import STAFF, route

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
    route(API + "/report/", get=STAFF),
    route(API + "/aggregated-labels/", get=STAFF, round="labels"),
    route(API + "/competence/", get=STAFF, round="labels", query="aggregation=mace"),
    route(API + "/correlations/", get=STAFF),
]


def populate(site):
    request_report(round=site.rounds["pilot"], options=ReportOptions())
