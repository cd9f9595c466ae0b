"""Every route, by every method, as each role, as a member of another project and as a stranger."""

import re
from copy import deepcopy
from dataclasses import dataclass
from urllib.parse import urlsplit

import lxml.html
import pytest
from django.db import connection
from django.test import Client
from django.urls import resolve

from metaphorum.corpora.models import Item
from metaphorum.corpora.writing import writing_to
from metaphorum.projects.models import Membership, Project
from metaphorum.tables.records import ItemRecord
from tests.routes.conftest import MARK
from tests.routes.site import SYSTEMS, Site
from tests.routes.table import ANYONE, METHODS, STAFF, known_routes, served_patterns

_SECRET_PARTS = {"token", "secret"}


@dataclass
class Visit:
    response: object
    body: bytes
    wrote: bool

    @property
    def status(self):
        return self.response.status_code

    @property
    def refused(self):
        to_sign_in = self.response.headers.get("Location", "").startswith("/sign-in/?next=")
        return self.status in (401, 403, 404, 405) or to_sign_in

    @property
    def shows_users_text(self):
        return b"unescaped" in self.body


@pytest.fixture(scope="module")
def visit(marked_site):
    client, sessions = Client(), {}
    for name, user in marked_site.users.items():
        client.force_login(user)
        sessions[name], client.cookies = client.cookies, type(client.cookies)()

    def send(who, route, method, *, csrf_checks=False, **changes):
        client.cookies = deepcopy(sessions.get(who, type(client.cookies)()))
        client.handler.enforce_csrf_checks = csrf_checks
        options, statements = {}, []
        if route.is_api and who in marked_site.bearers:
            options["headers"] = {"Authorization": f"Bearer {marked_site.bearers[who]}"}
        if method != "get":
            options["data"] = route.data
            options |= {"content_type": "application/json"} if route.is_api else {}

        def note(execute, sql, *rest):
            statements.append(sql)
            return execute(sql, *rest)

        with marked_site.undoing(), connection.execute_wrapper(note):
            response = getattr(client, method)(route.url(marked_site, **changes), **options)
            body = response.getvalue()
        writes = [sql for sql in statements if sql.startswith(("INSERT", "UPDATE", "DELETE"))]
        # A wrong link or token is counted.
        return Visit(response, body, any("projects_attempt" not in sql for sql in writes))

    return send


def test_every_route_is_known():
    served, known = set(served_patterns()), {route.pattern for route in known_routes()}
    unknown, gone = ("\n".join(sorted(each)) for each in (served - known, known - served))
    assert not unknown, f"Say in tests/routes/areas/ who may use these routes:\n{unknown}"
    assert not gone, f"These routes are gone:\n{gone}"


@pytest.mark.django_db
@pytest.mark.usefixtures("offline")
@pytest.mark.parametrize("route", known_routes(), ids=lambda route: route.pattern)
def test_a_route_lets_in_whom_it_should(route, marked_site, visit):
    reached = resolve(route.pattern.format(**route.filled(marked_site))).kwargs
    assert reached.keys() >= set(route.parts), "The address leads to another route."
    faults = []
    for who in sorted(ANYONE if route.is_api else ANYONE - {"link holder"}):
        reading = None
        for method in METHODS if route.is_api else ("get", "post"):
            seen = visit(who, route, method)
            reading = reading or seen
            found = [
                *_access_faults(route, who, method, seen, reading),
                *_page_faults(route, who, seen),
            ]
            faults += [f"{method} as {who} ({seen.status}): {fault}" for fault in found]
    faults += _address_faults(route, marked_site, visit)
    assert not faults, "\n".join(faults)


def _access_faults(route, who, method, seen, reading):
    if seen.status >= 500:
        yield "a server error"
    elif who in route.allowed.get(method, ()):
        if seen.refused or (method == "get" and seen.status != (302 if route.redirects else 200)):
            yield "not let in"
    elif seen.refused:
        if seen.wrote or seen.shows_users_text:
            yield "refused, but it wrote or showed something"
        is_outside = who in ("outsider", "administrator") and "project" in route.parts
        if is_outside and seen.status == 403:
            yield "learnt that the project exists"
    else:
        # Many pages answer a POST as they would a GET.
        ignores_method = method not in route.allowed and who in route.allowed.get("get", ())
        if not (ignores_method and seen.status == 200 and seen.wrote <= reading.wrote):
            yield "let in"


def _page_faults(route, who, seen):
    headers = seen.response.headers
    sees_results = who in STAFF or route.pattern.startswith("/shared/")
    if not sees_results and any(name.encode() in seen.body for name in SYSTEMS):
        yield "saw a system's name"
    if headers.get("Content-Type", "").startswith(("text/html", "image/svg")):
        if MARK.encode() in seen.body:
            yield "users' text is not escaped"
        if "script-src 'self';" not in headers["Content-Security-Policy"]:
            yield "scripts are not restricted"


def _address_faults(route, site, visit):
    """Requests that someone who is let in could be tricked into, or could try for themselves."""
    things = [part for part in route.parts if part in site.values and part != "project"]
    secrets = _SECRET_PARTS & set(route.parts)
    for method, allowed in route.allowed.items():
        if "project" in route.parts and things:
            seen = visit("outsider", route, method, project="elsewhere")
            if seen.status == 200 or seen.wrote or seen.shows_users_text:
                yield f"{method} reached this project's {things} through another project"
        for part in secrets:
            if visit("stranger", route, method, **{part: "0" * 32}).status != 404:
                yield f"{method} took a wrong {part}"
        is_form = method == "post" and not route.is_api and allowed != ANYONE
        if is_form and visit(min(allowed), route, method, csrf_checks=True).status != 403:
            yield "post needs no CSRF token"


# What only some roles can do, as the first word of an instruction.
_CONTRIBUTING = "import|upload|score|compute"
_MANAGING = "invite|add|launch|close|reopen|pause|train|generate|name|exclude|delete|rename|raise"
_OBJECTS = "a|an|the|one|some|them|these|it|more|again|annotators|outputs|items|scores|automatic"
_INSTRUCTION = r"(?:^|[.:;?] |\b(?:or|and|first|you|you can) )({}) (?:" + _OBJECTS + r")\b"


@pytest.mark.slow
@pytest.mark.django_db
@pytest.mark.usefixtures("offline")
def test_no_page_offers_or_advises_what_its_reader_cannot_do(marked_site):
    """In a full project and in empty ones. The readers share the reports that the first stores."""
    faults = []
    with marked_site.undoing():
        _add_empty_projects(marked_site.users)
        for who in ("annotator", "researcher", "allowed researcher", "manager"):
            faults += [f"{who}: {fault}" for fault in _walk_as(who, marked_site)]
    assert not faults, "\n".join(faults)


def _walk_as(who, site):
    """Follows every link and presses every button."""
    client, user = Client(), site.users[who.split()[-1]]
    client.force_login(user)
    user.memberships.update(contributes="allowed" in who)
    barred = _MANAGING if "allowed" in who else f"{_MANAGING}|{_CONTRIBUTING}"
    instruction = re.compile(_INSTRUCTION.format(barred), re.IGNORECASE)
    waiting, seen = ["/"], set()
    while waiting:
        response = client.get(url := waiting.pop(), follow=True)
        if response.status_code != 200:
            yield f"A link leads to {url} ({response.status_code})."
        elif not response.streaming and response["Content-Type"].startswith("text/html"):
            page = lxml.html.fromstring(response.content, base_url=url)
            page.make_links_absolute(url)
            waiting += _new(page.xpath("//a/@href"), seen, "get")
            if who == "manager":
                continue  # They may press every button of a project.
            for form in page.xpath("//main//form[@method='post']"):
                buttons = form.xpath(".//button[not(@type='button' or @disabled)]")
                targets = [each.get("formaction") or form.action or url for each in buttons]
                for target in _new(targets, seen, "post"):
                    with site.undoing():
                        status = client.post(target).status_code
                    if status in (403, 404, 405):
                        yield f"{url} has a button for {target}."
            texts = (" ".join(p.text_content().split()) for p in page.xpath("//main//p"))
            yield from (f"{url} says: {text}" for text in texts if instruction.search(text))
    assert len(seen) > (3 if who == "annotator" else 60)


def _add_empty_projects(users):
    """One with nothing, and one whose datasets have no items or scores, and round no answers."""
    for name in ("bare", "begun"):
        project = Project.objects.create(name=name)
        for role in ("annotator", "researcher", "manager"):
            Membership.objects.create(project=project, user=users[role], role=role)
    with writing_to(project, "nothing"):
        pass
    with writing_to(project, "test") as writer:
        writer.add_items([ItemRecord("1", "A sentence.")])
        item = writer.visible(Item).get(dataset=writer.dataset)
        writer.add_outputs((writer.system(name).pk, item.pk, 1, name) for name in SYSTEMS)
    Site(project, {}, "").add_round("pilot")


def _new(urls, seen, method):
    """Each route once for each of a few things. Downloads are left to the test above."""
    for url in urls:
        path, query = urlsplit(url)[2:4]
        if not url.startswith("/") or re.search("format=|/export/.|/download", url):
            continue
        match = resolve(path)
        named = {k: v for k, v in match.kwargs.items() if k in ("project", "round", "dataset")}
        if named.get("round", "pilot") not in ("pilot", "draft") and match.url_name != "overview":
            del named["round"]
        key = (method, match.route, *named.values(), match.kwargs.get("job"), "show=" in query)
        if key not in seen:
            seen.add(key)
            yield url
