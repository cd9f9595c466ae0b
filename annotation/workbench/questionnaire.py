"""The questionnaire on annotators' pages and in their API.

The questions before the work are a page of their own. Those after it stand under the last page's
code or button, so that nobody has to answer them to be paid.
"""

from collections.abc import Mapping
from typing import Any

from django.http import HttpResponse, HttpResponseRedirect
from django.shortcuts import render
from django.template.loader import render_to_string
from django.utils.translation import gettext as _

from annotation.protocol.answers import FaultyAnswers
from annotation.protocol.drafts import Button, Draft
from annotation.protocol.questionnaire import NOTHING_SHOWN, When
from annotation.protocol.screens import screen_context, sent_answers
from annotation.recruiting.channel import channel_of
from annotation.recruiting.screening.gate import closed_page
from annotation.recruiting.visits import last_page, visit_of
from annotation.rounds.models import Round
from annotation.rounds.people import WorkRequest, draft_key
from annotation.rounds.questionnaire import (
    is_due,
    keep_reply_draft,
    questions_at,
    reply_of,
    send_reply,
    stored_draft,
)

FIELD = "questionnaire"


def entry_page(request: WorkRequest) -> HttpResponse | None:
    """None for somebody who has answered, and meets the conditions of entry."""
    participant = request.participant
    if participant.round.is_draft or not questions_at(participant.round, "before"):
        return None
    if (reply := reply_of(participant, "before")) is not None:
        return _turned_away(request, reply.participant_id) if reply.turned_away else None
    if (page := closed_page(request)) is not None:
        return page
    if isinstance(faults := receive(request, "before"), HttpResponse):
        return faults
    context = _context(request, "before", faults)
    return render(request, "workbench/questionnaire.html", context, status=400 if faults else 200)


def closing_form(request: WorkRequest, faults: Mapping[str, str]) -> str:
    if not is_due(request.participant, "after"):
        return ""
    context = _context(request, "after", faults)
    return render_to_string("workbench/questionnaire_form.html", context, request)


def receive(request: WorkRequest, when: When) -> HttpResponse | Mapping[str, str]:
    """The response to a form that was sent, or else the faults to show in the form."""
    participant, form = request.participant, request.POST
    if FIELD not in form:
        return {}
    if form[FIELD] != when or not is_due(participant, when):
        return HttpResponseRedirect(request.work_url, status=303)
    draft = Draft(sent_answers(questions_at(participant.round, when), form))
    keep_reply_draft(participant=participant, when=when, draft=draft)
    if form.get("do") == Button.DRAFT:
        return HttpResponse(status=204)
    try:
        send_reply(participant=participant, when=when, sent=draft.sent)
    except FaultyAnswers as error:
        return error.faults
    query = "?notice=replied" if when == "after" else ""
    return HttpResponseRedirect(request.work_url + query, status=303)


def form_context(round: Round, when: When, **filled: Any) -> dict[str, Any]:
    screen = screen_context(round.protocol, questions_at(round, when), NOTHING_SHOWN, **filled)
    return screen | {"round": round, "when": when}


def _context(request: WorkRequest, when: When, faults: Mapping[str, str]) -> dict[str, Any]:
    participant = request.participant
    values = stored_draft(participant, when).sent
    context = form_context(participant.round, when, values=values, faults=faults)
    return context | {"draft_key": draft_key(participant, when)}


def _turned_away(request: WorkRequest, answered_in: int | None) -> HttpResponse:
    """As after a failed test, the visit in which they answered is paid, and no later one."""
    participant = request.participant
    message = _("This study is looking for other participants, so it has no tasks for you.")
    visit = visit_of(participant) if answered_in == participant.pk else None
    if visit is not None and channel_of(visit.posting.campaign).pays_if_turned_away(visit):
        request.notice = message
        return last_page(request)
    context = {"round": participant.round, "message": message}
    return render(request, "workbench/turned_away.html", context)
