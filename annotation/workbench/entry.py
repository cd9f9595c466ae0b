"""Coming in by a personal link.

The link's secret is the whole credential. The pages use no cookie, so they work in a marketplace's
frame, and a request from another site cannot be forged without the secret.
"""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.conf import settings
from django.http import HttpResponse
from django.shortcuts import render
from django.utils import translation
from django.views.decorators.csrf import csrf_exempt

from annotation.rounds.engine import sql
from annotation.rounds.models import Link, Participant, Round
from annotation.rounds.people import link_path
from annotation.workbench import hooks
from metaphorum.errors import InputError
from metaphorum.projects.credentials import digest_of

View = Callable[..., HttpResponse]


def find_link(secret: str) -> Link | None:
    found = sql.instances(
        (Link, Participant, Round),
        "rounds_link JOIN rounds_participant ON rounds_participant.id = participant_id"
        " JOIN rounds_round ON rounds_round.id = round_id WHERE digest = %s",
        digest_of(secret),
    )
    if found is None:
        return None
    link: Link = found[0]
    link.participant, link.participant.round = found[1:]
    return link


def through_link(view: View) -> View:
    """Guard a page whose route has `<token>`; the view gets a `WorkRequest`."""

    @csrf_exempt
    @wraps(view)
    def entered(request: Any, token: str, **arguments: Any) -> HttpResponse:
        link = find_link(token)
        if link is None or not link.is_valid:
            return render(request, "workbench/bad_link.html", {"link": link}, status=404)
        request.participant, request.work_url = link.participant, link_path(token)
        _speak_their_language(request)
        try:
            response = view(request, **arguments)
        except InputError as error:
            response = render(request, "workbench/refused.html", {"cause": error}, status=400)
        response["Cache-Control"] = "no-store"
        for finish in hooks.finishers:
            finish(request, response)
        return response

    return entered


def admit(request: hooks.WorkRequest) -> HttpResponse | None:
    """The page of the first gate that still stands in the way."""
    participant = request.participant
    if participant.admitted:
        return None
    for gate in hooks.gates:
        if (response := gate(request)) is not None:
            return response
    # A draft may yet be given a screening test.
    if not participant.round.is_draft:
        participant.admitted = True
        participant.save(update_fields=["admitted"])
    return None


def note_guidelines_seen(participant: Participant, version: int) -> None:
    version = min(version, participant.round.guidelines_version)
    if version > participant.guidelines_seen:
        participant.guidelines_seen = version
        participant.save(update_fields=["guidelines_seen"])


def _speak_their_language(request: hooks.WorkRequest) -> None:
    participant = request.participant
    if (chosen := request.GET.get("lang")) in dict(settings.LANGUAGES):
        participant.language = str(chosen)
        participant.save(update_fields=["language"])
    if participant.language:
        translation.activate(participant.language)
