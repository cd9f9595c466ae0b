"""Model judges. The one here is imported, and its verdicts are made up."""

import io
import json

from annotation.imports.verdicts import import_verdicts
from annotation.judges.models import judges_of
from metaphorum.corpora.importing.base import Import
from metaphorum.tables import open_table
from tests.routes.site import SYSTEMS
from tests.routes.table import MANAGERS, STAFF, route

PAGE, API = "/p/{project}/rounds/{round}", "/api/v1/projects/{project}/rounds/{round}"

ROUTES = [
    route(PAGE + "/judges/", get=STAFF),
    route(PAGE + "/judges/new/", get=MANAGERS, post=MANAGERS),
    route(PAGE + "/judges/{judge}/", get=STAFF, post=MANAGERS),
    route(PAGE + "/export/verdicts/", get=STAFF),
    route(API + "/judges/", get=STAFF, post=MANAGERS),
    route(API + "/judges/{judge}/", get=STAFF, delete=MANAGERS),
    route(API + "/verdicts/", get=STAFF),
    route(API + "/import/verdicts/", post=MANAGERS),
]


def populate(site):
    rows = [
        {
            "item": n,
            "system": system + site.mark,
            "judge": "made-up" + site.mark,
            "fluency": 1 + n % 4,
        }
        for n in range(1, 7)
        for system in SYSTEMS
    ]
    table = open_table(io.BytesIO(json.dumps(rows).encode()), name="verdicts.json")
    import_verdicts(request=Import(site.project, "pilot", table))
    site.values["judge"] = judges_of(site.rounds["pilot"]).get().pk
