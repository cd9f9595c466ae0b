"""A manager's list of links, and the pages that a link opens."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django import forms
from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.text import slugify
from django.utils.translation import gettext_lazy as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe

from annotation.reports.document import Document
from annotation.reports.downloads import file_name
from annotation.reports.formats import FORMATS, format_named, write_document
from annotation.reports.forms import options_from
from annotation.reports.models import SharedLink
from annotation.reports.section_links import links_beside_report
from annotation.reports.sharing import links as shared
from annotation.reports.showing import picture_response, shown_block
from annotation.reports.storing import last_report, options_query, request_report
from annotation.rounds.models import Round
from annotation.rounds.views.base import round_view
from annotation.stats.options import ReportOptions
from metaphorum.errors import InputError
from metaphorum.projects.access import MANAGERS, ProjectRequest, View
from metaphorum.ui.forms import errors_into
from metaphorum.ui.receipts import show_once, shown_once
from metaphorum.ui.responses import download


class LinkForm(forms.Form):
    label = forms.CharField(
        label=_("Who it is for"), max_length=shared.LONGEST_LABEL, required=False
    )
    days = forms.IntegerField(
        label=_("Days until it expires"),
        min_value=1,
        max_value=shared.MOST_DAYS,
        initial=shared.DEFAULT_DAYS,
    )


@never_cache
@round_view(read=MANAGERS)
def links(request: ProjectRequest, round: Round) -> HttpResponse:
    options = options_from(request.GET)
    form = LinkForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        with errors_into(form):
            _link, url = shared.share_results(
                round=round, options=options, user=request.user, **form.cleaned_data
            )
            return show_once(request, request.path, url=url)
    context = {"round": round, "form": form, "links": shared.links_of(round)}
    context |= {"query": options_query(options), "page_parts": links_beside_report(round)}
    return render(request, "reports/links.html", context | shown_once(request))


@round_view()
@require_POST
def revoke(request: ProjectRequest, round: Round, link: int) -> HttpResponse:
    shared.revoke_link(round=round, link=link, user=request.user)
    messages.success(request, _("The link no longer works."))
    return redirect("reports:links", request.project.name, round.name)


def _through_link(view: Callable[..., HttpResponseBase]) -> View:
    """The view gets the link. One that is wrong, expired or revoked gets the same answer."""

    @never_cache
    @require_safe
    @wraps(view)
    def entered(request: HttpRequest, secret: str, **arguments: Any) -> Any:
        if (link := shared.find_link(secret)) is None:
            return render(request, "reports/link_gone.html", status=404)
        response = view(request, link, reverse("reports:shared", args=[secret]), **arguments)
        response["X-Robots-Tag"] = "noindex, nofollow"
        return response

    return entered


def _document(report: dict[str, Any] | None) -> Document | None:
    from annotation.reports.sections.selecting import has_answers

    document = shared.shared_document(report) if report and has_answers(report) else None
    return document if document and document.sections else None


@_through_link
def results(request: HttpRequest, link: SharedLink, home: str, section: str = "") -> HttpResponse:
    """With the link's options only, so that a reader cannot keep the workers busy.

    It is the report that the link's maker would see, so it shows them no votes ahead of them.
    """
    from annotation.reports.sections.papers import concerns

    options = ReportOptions(**link.options)
    outcome = request_report(round=link.round, options=options, user=link.created_by)
    context: dict[str, Any] = {"home": home, "outcome": outcome, "expires_at": link.expires_at}
    if document := _document(outcome.report):
        found = next((each for each in document.sections if section in ("", each.key)), None)
        if found is None:
            return redirect(home)
        context |= {
            "document": document,
            "sections": [s for s in document.sections if concerns(s, link.round.protocol.preset)],
            "section": found,
            "blocks": [shown_block(block) for block in found.blocks],
            "plot": f"{home}plot/",
            "export": f"{home}export/",
        }
    return render(request, "reports/shared.html", context)


def _part(request: HttpRequest, link: SharedLink) -> Document:
    document = _document(last_report(link.round, ReportOptions(**link.options), link.created_by))
    if document is None:
        raise Http404
    return document.only(only) if (only := request.GET.get("only")) else document


@_through_link
def plot(request: HttpRequest, link: SharedLink, home: str) -> HttpResponse:
    try:
        return picture_response(_part(request, link))
    except InputError as error:
        raise Http404 from error


@_through_link
def export(request: HttpRequest, link: SharedLink, home: str) -> HttpResponseBase:
    format = format_named(request.GET.get("format", "html"))
    if format == "json":  # It holds everything.
        raise Http404
    document = _part(request, link)
    what = slugify(request.GET.get("only", ""), allow_unicode=True) or "results"
    response = download(
        file_name(link.round, what, FORMATS[format].extension),
        lambda stream: write_document(stream, document, format),
    )
    response["Content-Type"] = FORMATS[format].content_type
    return response
