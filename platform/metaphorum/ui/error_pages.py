"""Error pages. An annotator has no projects to go to, and may read no English."""

import re

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views import defaults

from metaphorum.ui.languages import speak

ANNOTATORS_ADDRESS = re.compile(r"/(w|join)/[\w-]+/")


def annotators_error(request: HttpRequest, status: int) -> HttpResponse | None:
    """None for any other address. It asks nothing of the database, which may be what failed."""
    if (link := ANNOTATORS_ADDRESS.match(request.path)) is None:
        return None
    participant = getattr(request, "participant", None)
    speak(request, participant.language if participant else "")
    # A marketplace names its worker in the query of the address that they arrive at.
    back = request.get_full_path() if link[1] == "join" else link[0]
    return render(request, "workbench/error.html", {"status": status, "back": back}, status=status)


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    return annotators_error(request, 400) or defaults.bad_request(request, exception)


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return annotators_error(request, 404) or defaults.page_not_found(request, exception)


def server_error(request: HttpRequest) -> HttpResponse:
    return annotators_error(request, 500) or defaults.server_error(request)
