"""The planner and the check before launch."""

from tests.routes.table import MANAGERS, STAFF, route

ROUTES = [
    route("/p/{project}/planner/", get=STAFF),
    route("/p/{project}/planner/", get=STAFF, query="draft=draft&noise_sd=0.8"),
    route("/p/{project}/planner/plot/", get=STAFF),
    route("/p/{project}/planner/export/", get=STAFF, query="format=md"),
    route("/p/{project}/rounds/{round}/primary/", post=MANAGERS, round="draft"),
    route("/p/{project}/rounds/{round}/detokenise/", post=MANAGERS, round="draft"),
    route("/p/{project}/rounds/{round}/display/", post=MANAGERS, round="draft"),
    route("/api/v1/projects/{project}/plan/", get=STAFF),
    route("/api/v1/projects/{project}/rounds/{round}/check/", get=STAFF, round="draft"),
]
