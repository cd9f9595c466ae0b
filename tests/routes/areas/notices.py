"""Notices, and notes on annotators."""

from annotation.rounds.people import set_note
from metaphorum.notices.events import record_events
from tests.routes.table import ADMINISTRATORS, MANAGERS, route

PAGE, API = "/p/{project}", "/api/v1/projects/{project}"
ADDRESS = {"address": "newcomer@example.org"}

ROUTES = [
    route(PAGE + "/notices/", get=MANAGERS, post=MANAGERS),
    route(PAGE + "/notices/test/", post=MANAGERS),
    route("/site/accounts/{account}/address/", post=ADMINISTRATORS, data=ADDRESS),
    route(API + "/notices/", get=MANAGERS),
    route(API + "/notices/subscription/", get=MANAGERS, put=MANAGERS, data={"events": []}),
    route(API + "/notices/test/", post=MANAGERS),
    route(
        "/api/v1/site/accounts/{account}/address/",
        get=ADMINISTRATORS,
        put=ADMINISTRATORS,
        data=ADDRESS,
    ),
    route(API + "/rounds/{round}/annotators/{pseudonym}/note/", put=MANAGERS, data={"note": "Ada"}),
]


def populate(site):
    set_note(project=site.project, pseudonym=site.values["pseudonym"], note=f"Ada{site.mark}")
    record_events()
