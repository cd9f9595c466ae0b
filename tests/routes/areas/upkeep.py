"""Renaming, archiving and deleting."""

from metaphorum.corpora.models import System
from metaphorum.operations.upkeep.deletion import delete
from tests.routes.table import ACCOUNTS, ADMINISTRATORS, MANAGERS, route

PAGE, API = "/p/{project}", "/api/v1/projects/{project}"
SYSTEM = API + "/datasets/{dataset}/systems/{system}"
THINGS = (API, API + "/datasets/{dataset}", SYSTEM, API + "/rounds/{round}")
BOTH = {"get": MANAGERS, "post": MANAGERS}
RENAME = {"do": "rename", "name": "renamed"}

ROUTES = [
    route(PAGE + "/settings/", **BOTH, data=RENAME),
    route(PAGE + "/datasets/{dataset}/settings/", **BOTH, data=RENAME),
    route(PAGE + "/datasets/{dataset}/settings/{system}/", **BOTH, data=RENAME),
    route(PAGE + "/rounds/{round}/settings/", **BOTH, data={"do": "delete", "confirm": "pilot"}),
    route("/deleted/", get=ACCOUNTS),
    route("/deleted/{deletion}/restore/", post=MANAGERS | ADMINISTRATORS),
    route("/deleted/{deletion}/purge/", post=ADMINISTRATORS),
    route(SYSTEM + "/", delete=MANAGERS),
    *(route(thing + "/rename/", post=MANAGERS, data={"name": "renamed"}) for thing in THINGS),
    *(route(thing + "/archive/", post=MANAGERS, delete=MANAGERS) for thing in THINGS),
    *(route(thing + "/losses/", get=MANAGERS) for thing in THINGS),
    route("/api/v1/deletions/", get=ACCOUNTS),
    route("/api/v1/deletions/{deletion}/restore/", post=MANAGERS | ADMINISTRATORS),
    route("/api/v1/deletions/{deletion}/purge/", post=ADMINISTRATORS),
]


def populate(site):
    mistake = site.add_round("mistake", launch=False)
    del site.rounds["mistake"]
    site.values |= {
        "system": System.objects.filter(dataset=site.datasets["test"]).first().pk,
        "deletion": delete(subject=mistake, user=site.users["manager"]).pk,
    }
