"""Coming in by a personal link.

The link's secret is the whole credential. The pages use no cookie, so they work in a marketplace's
frame, and a request from another site cannot be forged without the secret.
"""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.csrf import csrf_exempt

from annotation.recruiting.screening.gate import screening_gate
from annotation.recruiting.visits import let_marketplace_frame
from annotation.rounds.people import WorkRequest, find_link, link_path
from annotation.workbench.questionnaire import entry_page
from metaphorum import sql
from metaphorum.errors import InputError
from metaphorum.ui.languages import chosen_language, speak

View = Callable[..., HttpResponse]


def through_link(view: View) -> View:
    """Guard a page whose route has `<token>`; the view gets a `WorkRequest`."""

    @csrf_exempt
    @wraps(view)
    def entered(request: Any, token: str, **arguments: Any) -> HttpResponse:
        link = find_link(token)
        if link is None or not link.is_valid:
            speak(request, chosen_language(request) or (link.participant.language if link else ""))
            return render(request, "workbench/bad_link.html", {"link": link}, status=404)
        request.participant, request.work_url = link.participant, link_path(token)
        _speak_their_language(request)
        try:
            response = view(request, **arguments)
        except InputError as error:
            response = render(request, "workbench/refused.html", {"cause": error}, status=400)
        response["Cache-Control"] = "no-store"
        let_marketplace_frame(request, response)
        return response

    return entered


def admit(request: WorkRequest) -> HttpResponse | None:
    """The page of consent, the questionnaire, practice or the test that still stands in the way."""
    participant = request.participant
    if participant.admitted:
        return None
    if (response := screening_gate(request, after_consent=entry_page)) is not None:
        return response
    # A draft may yet be given a screening test.
    if not participant.round.is_draft:
        sql.store(participant, admitted=True)
    return None


def _speak_their_language(request: WorkRequest) -> None:
    participant = request.participant
    if chosen := chosen_language(request):
        participant.language = chosen
        participant.save(update_fields=["language"])
    speak(request, participant.language)
