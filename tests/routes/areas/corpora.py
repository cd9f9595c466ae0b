"""Datasets and imports."""

from django.core.files.base import ContentFile

from metaphorum.corpora.importing.uploads import store_upload
from metaphorum.corpora.models import Item
from tests.routes.table import MANAGERS, STAFF, route

PAGE, API = "/p/{project}", "/api/v1/projects/{project}"
DATASET = API + "/datasets/{dataset}"

ROUTES = [
    route(PAGE + "/datasets/", get=STAFF),
    route(PAGE + "/datasets/{dataset}/", get=STAFF),
    route(PAGE + "/datasets/{dataset}/export/", get=STAFF),
    route(PAGE + "/datasets/{dataset}/items/{item}/", get=MANAGERS, post=MANAGERS),
    route(PAGE + "/rounds/{round}/dataset/", get=MANAGERS, post=MANAGERS),
    route(PAGE + "/upload/", get=MANAGERS, post=MANAGERS),
    route(PAGE + "/upload/{upload}/{kind}/", get=MANAGERS, post=MANAGERS, kind="items"),
    route(API + "/datasets/", get=STAFF),
    route(DATASET + "/", get=STAFF, delete=MANAGERS),
    route(DATASET + "/items/", get=STAFF),
    route(DATASET + "/systems/", get=STAFF),
    route(DATASET + "/outputs/", get=STAFF),
    route(DATASET + "/export/{table}/", get=STAFF, table="outputs"),
    route(DATASET + "/corrections/", post=MANAGERS),
    route(API + "/rounds/{round}/dataset/", post=MANAGERS),
    route(DATASET + "/import/items/", post=MANAGERS),
    route(DATASET + "/import/outputs/", post=MANAGERS),
    route(DATASET + "/import/scores/", post=MANAGERS),
    route(API + "/rounds/{round}/import/judgments/", post=MANAGERS),
]


def populate(site):
    rows = f"item,text,source{site.mark}\n1,The river sang.{site.mark},poem\n2,月亮像小船。,essay\n"
    file = ContentFile(rows.encode(), "sentences.csv")
    upload = store_upload(project=site.project, user=site.users["manager"], file=file)
    site.values["upload"] = upload.pk
    items = Item.objects.filter(dataset__project=site.project, dataset__name=site.values["dataset"])
    site.values["item"] = items.first().pk
