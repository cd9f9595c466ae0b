"""Addresses that need no account."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_http_methods, require_safe

from annotation.recruiting.address import proof_for
from annotation.recruiting.channel import channel_of
from annotation.recruiting.models import Posting
from annotation.recruiting.visits import TurnedAway, allow_framing, notice_page
from metaphorum.ui.languages import chosen_language, speak


@csrf_exempt
@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
def join(request: HttpRequest, token: str) -> HttpResponse:
    speak(request, language := chosen_language(request))
    postings = Posting.objects.filter(token=token, campaign__round__deleted_at=None)
    posting = postings.select_related("campaign__round__project").first()
    if posting is None:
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


@never_cache
@require_safe
def proof(request: HttpRequest, challenge: str) -> HttpResponse:
    return HttpResponse(proof_for(challenge), content_type="text/plain")
