"""Tabs and panels, which higher apps add to the pages of lower ones."""

from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass
from itertools import groupby
from typing import Any, Literal

from django.template import Context, Library
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.html import format_html_join
from django.utils.safestring import SafeString
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy
from django_stubs_ext import StrOrPromise

from metaphorum.projects.access import STAFF, ProjectRequest
from metaphorum.projects.models import Role

register = Library()

Scope = Literal["project", "dataset", "round"]
Panel = Callable[[ProjectRequest, Any], str]
Stage = Literal["overview", "rounds", "data", "people", "review", "results", "publish", "settings"]

# In the order of the tabs.
_STAGES: dict[Stage, StrOrPromise] = {
    "overview": _("Overview"),
    "rounds": _("Rounds"),
    "data": _("Data"),
    "people": pgettext_lazy("tab", "People"),
    "review": _("Review"),
    "results": _("Results"),
    "publish": _("Publish"),
    "settings": _("Settings"),
}


@dataclass(frozen=True)
class _Page:
    order: int
    label: StrOrPromise
    route: str
    stage: Stage | None
    roles: Collection[Role]
    when: Callable[[Any], bool] | None
    used: Callable[[Any], bool] | None
    also: tuple[str, ...]


@dataclass(frozen=True)
class Link:
    """A view may give `page_parts`, a list of these, to stand for its tab's first page."""

    label: StrOrPromise
    url: str
    current: bool = False
    used: bool = True


_pages: dict[Scope, list[_Page]] = defaultdict(list)
_panels: dict[str, list[tuple[int, Panel | str, Collection[Role]]]] = defaultdict(list)


def register_tab(
    scope: Scope,
    label: StrOrPromise,
    route: str,
    *,
    order: int,
    stage: Stage | None = None,
    roles: Collection[Role] = STAFF,
    when: Callable[[Any], bool] | None = None,
    used: Callable[[Any], bool] | None = None,
    also: tuple[str, ...] = (),
) -> None:
    """`route` takes the project's name, then the dataset's or round's.

    The pages of one `stage` share a tab. `when` and `used` get the project, dataset or round:
    a page is absent unless `when` holds, and waits under "More" until `used` does.
    It is marked as open at the addresses below its own, and below those of the routes in `also`.
    """
    _pages[scope].append(_Page(order, label, route, stage, roles, when, used, also))
    places = {stage: place for place, stage in enumerate([None, *_STAGES])}
    _pages[scope].sort(key=lambda page: (places[page.stage], page.order))


def register_panel(
    slot: str, panel: Panel | str, *, order: int = 50, roles: Collection[Role] = STAFF
) -> None:
    """`panel` is a template, which sees the page's context, or gets the request and the subject."""
    _panels[slot].append((order, panel, roles))
    _panels[slot].sort(key=lambda entry: entry[0])


@register.inclusion_tag("ui/tabs.html", takes_context=True)
def tabs(context: Context, scope: Scope, subject: Any) -> dict[str, Any]:
    request = context["request"]
    names = [request.project.name] if scope == "project" else [request.project.name, subject.name]
    urls = {
        page: reverse(page.route, args=names)
        for page in _pages[scope]
        if request.role in page.roles and (page.when is None or page.when(subject))
    }
    owners = {url: url for url in urls.values()}
    owners |= {reverse(route, args=names): urls[page] for page in urls for route in page.also}
    here = owners.get(max(filter(request.path.startswith, owners), key=len, default=""))
    first_row: list[Link] = []
    second_row: list[Link] = []
    for _tab, group in groupby(urls, key=lambda page: page.stage or page.route):
        pages = list(group)
        is_open = any(urls[page] == here for page in pages)
        first_row.append(Link(_tab_label(scope, pages, request.role), urls[pages[0]], is_open))
        for page in pages if is_open else ():
            if page == pages[0] and context.get("page_parts"):
                second_row += context["page_parts"]
            else:
                is_used = page.used is None or page.used(subject)
                second_row.append(Link(page.label, urls[page], urls[page] == here, is_used))
    return {
        "scope": scope,
        "tabs": first_row,
        "pages": [link for link in second_row if link.used],
        "more": [link for link in second_row if not link.used],
        "is_more_open": any(link.current and not link.used for link in second_row),
    }


def _tab_label(scope: Scope, pages: list[_Page], role: Role) -> StrOrPromise:
    """Someone who may open only a side page of a stage is given that page's name."""
    first = pages[0]
    main = next(page for page in _pages[scope] if page.stage == first.stage)
    if first.stage is None or (len(pages) == 1 and role not in main.roles):
        return first.label
    return _STAGES[first.stage]


@register.simple_tag(takes_context=True)
def panels(context: Context, slot: str, subject: Any) -> SafeString:
    request = context["request"]
    seen: Any = context.flatten()
    shown = (
        [render_to_string(panel, seen) if isinstance(panel, str) else panel(request, subject)]
        for _order, panel, roles in _panels[slot]
        if request.role in roles
    )
    return format_html_join("", "{}", shown)
