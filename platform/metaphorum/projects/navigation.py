"""Tabs and panels, which higher apps add to the pages of lower ones."""

from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any, Literal

from django.template import Context, Library
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.html import format_html_join
from django.utils.safestring import SafeString
from django_stubs_ext import StrOrPromise

from metaphorum.projects.access import STAFF, ProjectRequest
from metaphorum.projects.models import Role

register = Library()

Scope = Literal["project", "dataset", "round"]
Panel = Callable[[ProjectRequest, Any], str]


@dataclass(frozen=True)
class _Tab:
    order: int
    label: StrOrPromise
    route: str
    roles: Collection[Role]
    when: Callable[[Any], bool] | None


_tabs: dict[Scope, list[_Tab]] = defaultdict(list)
_panels: dict[str, list[tuple[int, Panel | str, Collection[Role]]]] = defaultdict(list)


def register_tab(
    scope: Scope,
    label: StrOrPromise,
    route: str,
    *,
    order: int,
    roles: Collection[Role] = STAFF,
    when: Callable[[Any], bool] | None = None,
) -> None:
    """`route` takes the project's name, then the dataset's or round's. `when` gets that object."""
    _tabs[scope].append(_Tab(order, label, route, roles, when))
    _tabs[scope].sort(key=lambda tab: tab.order)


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
    links = [
        (tab.label, reverse(tab.route, args=names))
        for tab in _tabs[scope]
        if request.role in tab.roles and (tab.when is None or tab.when(subject))
    ]
    current = max((url for _, url in links if request.path.startswith(url)), key=len, default=None)
    shown = [{"label": label, "url": url, "current": url == current} for label, url in links]
    return {"tabs": shown, "scope": scope}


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
