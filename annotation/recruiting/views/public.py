"""Addresses that need no account."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_http_methods, require_safe

from annotation.recruiting.address import proof_for
from annotation.recruiting.channel import channel_of
from annotation.recruiting.models import Campaign, Posting
from annotation.recruiting.visits import TurnedAway, allow_framing, notice_page
from annotation.rounds.models import Round
from metaphorum import sql
from metaphorum.projects.models import Project
from metaphorum.ui.languages import chosen_language, speak


@csrf_exempt
@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
def join(request: HttpRequest, token: str) -> HttpResponse:
    speak(request, language := chosen_language(request))
    if (posting := _posting_at(token)) is None:
        return render(request, "workbench/bad_link.html", status=404)
    channel = channel_of(posting.campaign)
    try:
        response = channel.arrive(request, posting)
    except TurnedAway as refusal:
        response = notice_page(request, refusal.notice, posting)
    if language and response.get("Location", "").startswith("/w/"):
        response["Location"] += f"?lang={language}"
    allow_framing(response, channel.frame_origins())
    return response


def _posting_at(token: str) -> Posting | None:
    found = sql.instances(
        (Posting, Campaign, Round, Project),
        "recruiting_posting JOIN recruiting_campaign ON recruiting_campaign.id = campaign_id"
        " JOIN rounds_round ON rounds_round.id = round_id"
        " JOIN projects_project ON projects_project.id = project_id"
        " WHERE token = %s AND rounds_round.deleted_at IS NULL",
        token,
    )
    if not found:
        return None
    posting: Posting = found[0][0]
    posting.campaign, posting.campaign.round, posting.campaign.round.project = found[0][1:]
    return posting


@never_cache
@require_safe
def proof(request: HttpRequest, challenge: str) -> HttpResponse:
    return HttpResponse(proof_for(challenge), content_type="text/plain")
