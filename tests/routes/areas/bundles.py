"""Publishing and repeating a study."""

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage

from annotation.bundles.models import StoredBundle
from tests.routes.table import MANAGERS, STAFF, route

PAGE, API = "/p/{project}/rounds/{round}/publish", "/api/v1/projects/{project}/rounds/{round}"

ROUTES = [
    route(PAGE + "/", get=STAFF, post=STAFF),
    route(PAGE + "/bundle/", get=STAFF, round="labels"),
    route(PAGE + "/methods/", get=STAFF),
    route(PAGE + "/datasheet/", get=STAFF, query="format=html"),
    route("/p/{project}/repeat/", get=MANAGERS, post=MANAGERS),
    route(API + "/bundle/", get=STAFF, post=STAFF, round="labels"),
    route(API + "/write-up/", get=STAFF),
    route("/api/v1/projects/{project}/repetitions/", post=MANAGERS),
]


def populate(site):
    for name in ("pilot", "labels"):
        path = default_storage.save("bundles/stand-in.zip", ContentFile(b"zip"))
        StoredBundle.objects.create(
            round=site.rounds[name], path=path, fingerprint="0f" * 32, redactions=2
        )
