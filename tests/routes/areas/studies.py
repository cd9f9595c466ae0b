"""Studies run from a file."""

from metaphorum.studies.starting import start_study
from tests.routes.table import ACCOUNTS, MANAGERS, STAFF, route

PAGE, API = "/p/{project}/studies/", "/api/v1/projects/{project}/studies/"

ROUTES = [
    route(PAGE, get=STAFF, post=MANAGERS),
    route(PAGE + "{study}/", get=STAFF),
    route(PAGE + "{study}/run/", post=MANAGERS),
    route(PAGE + "{study}/stop/", post=MANAGERS),
    route("/p/{project}/tour/", get=STAFF, redirects=True),
    route("/api/v1/recipes/", get=ACCOUNTS),
    route(API, get=STAFF, post=MANAGERS),
    route(API + "{study}/", get=STAFF),
]

STUDY = """name = "whole"
steps = [
  {do = "targets", name = "words", dataset = "sentences"},
  {do = "round", name = "words", dataset = "words", preset = "cmc-labelling"},
]
"""


def populate(site):
    text = f"{STUDY}# {site.mark!r}"
    site.values["study"] = start_study(project=site.project, text=text).name
