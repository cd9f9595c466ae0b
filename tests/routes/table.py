"""Who may use each route, written apart from the views' own guards.

Each file in `areas/` has a list `ROUTES` and, if its routes need rows, a function `populate(site)`.
A pattern may be listed several times, to reach several states of its page.
"""

import re
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pathlib import Path

from django.urls import URLResolver, get_resolver

# The outsider manages another project. The administrator belongs to none. The link holder sends
# an annotator's link as a bearer token, and has no account.
MANAGERS = frozenset({"manager"})
STAFF = MANAGERS | {"researcher"}
MEMBERS = STAFF | {"annotator"}
ADMINISTRATORS = frozenset({"administrator"})
ACCOUNTS = MEMBERS | ADMINISTRATORS | {"outsider"}
LINK_HOLDERS = frozenset({"link holder"})
ANYONE = ACCOUNTS | LINK_HOLDERS | {"stranger"}

METHODS = ("get", "post", "put", "patch", "delete")


@dataclass(frozen=True)
class Route:
    pattern: str
    allowed: dict
    values: dict
    query: str
    data: dict
    redirects: bool

    @property
    def parts(self):
        return re.findall(r"\{(\w+)\}", self.pattern)

    @property
    def is_api(self):
        return self.pattern.startswith("/api/")

    def filled(self, site, **changes):
        """A value for each part of the pattern."""
        own = {part: site.values.get(value, value) for part, value in self.values.items()}
        values = site.values | own | changes
        return {part: values[part] for part in self.parts}

    def url(self, site, **changes):
        path = self.pattern.format(**self.filled(site, **changes))
        return f"{path}?{self.query.format(**site.values)}" if self.query else path


def route(pattern, *, query="", data=None, redirects=False, **given):
    """Each method names who may use it, and any other keyword fills that part of the pattern.

    A part is otherwise filled from `site.values`, and `job="trial"` takes another of those values.
    Writes send `data`, or nothing: whoever is told that a form is incomplete has been let in.
    With `redirects`, a GET leads elsewhere instead of showing a page.
    """
    allowed = {method: frozenset(given.pop(method)) for method in METHODS if method in given}
    return Route(pattern, allowed, given, query, data or {}, redirects)


@cache
def areas():
    names = sorted(path.stem for path in Path(__file__).with_name("areas").glob("*.py"))
    return [import_module(f"tests.routes.areas.{name}") for name in names]


def known_routes():
    return [each for area in areas() for each in area.ROUTES]


def served_patterns(entries=None, prefix="/"):
    for entry in get_resolver().url_patterns if entries is None else entries:
        pattern = prefix + re.sub(r"<(?:\w+:)?(\w+)>", r"{\1}", str(entry.pattern))
        if isinstance(entry, URLResolver):
            yield from served_patterns(entry.url_patterns, pattern)
        else:
            yield pattern
