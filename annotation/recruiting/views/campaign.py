"""One campaign: its quote while it is a draft, and then its submissions and pay."""

from typing import Any, Literal, get_origin

from django.contrib import messages
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache

from annotation.recruiting import bonuses, campaigns, reviews
from annotation.recruiting.channel import channel_of
from annotation.recruiting.downloads import submissions_file
from annotation.recruiting.fair_pay import pay_of, quote_top_up, top_up
from annotation.recruiting.forms import CHOICE_LABELS, ExtendForm
from annotation.recruiting.ledger import spending_of
from annotation.recruiting.listings import (
    advice_on,
    campaigns_of,
    listed_shortfalls,
    listed_submissions,
    public_url,
)
from annotation.recruiting.models import Bonus, Campaign
from annotation.recruiting.remote import Status
from annotation.recruiting.sync import sync_soon
from annotation.rounds.models import Round
from annotation.rounds.views.base import round_view
from metaphorum.errors import InputError
from metaphorum.jobs.presence import SCHEDULER, is_served
from metaphorum.projects.access import MANAGERS, ProjectRequest
from metaphorum.projects.credentials import new_secret
from metaphorum.ui.responses import page_of
from metaphorum.ui.stale_forms import require_as_seen


@never_cache
@round_view(read=MANAGERS)
def campaign_page(request: ProjectRequest, round: Round, campaign: str) -> HttpResponseBase:
    found = get_object_or_404(campaigns_of(round), name=campaign)
    refusal = None
    if request.method == "POST":
        try:
            return _act(request, found)
        except InputError as error:
            # The page is drawn again with what was ticked and typed.
            refusal, found = error, get_object_or_404(campaigns_of(round), name=campaign)
    elif format := request.GET.get("format"):
        return submissions_file(found, format)
    channel = channel_of(found)
    shown = campaigns.default_settings(round, found.channel, found.purpose)
    context = {
        "round": round,
        "campaign": found,
        "channel": channel,
        "refusal": refusal,
        "spending": spending_of(round),
        "settings": [
            (_(field.title or name), _shown(getattr(channel.settings, name), field.annotation))
            for name, field in channel.settings_type.model_fields.items()
            if name in shown and name != "places"
        ],
    }
    context |= _quote(found) if found.is_draft else _progress(request, found)
    template = "recruiting/quote.html" if found.is_draft else "recruiting/campaign.html"
    return render(request, template, context, status=400 if refusal else 200)


@round_view(read=MANAGERS)
def top_up_page(request: ProjectRequest, round: Round, campaign: str) -> HttpResponse:
    found = get_object_or_404(round.campaigns, name=campaign)
    if request.method == "POST":
        total = request.POST.get("total", "")
        top_up(campaign=found, confirmed_total=total, user=request.user)
        return _done(request, found)
    context: dict[str, Any] = {"round": round, "campaign": found, "spending": spending_of(round)}
    try:
        quote = quote_top_up(found)
    except InputError as error:
        context["obstacle"] = error
    else:
        shortfalls = listed_shortfalls(found, quote.pay)
        context |= {"quote": quote, "shortfalls": shortfalls, "channel": channel_of(found)}
    return render(request, "recruiting/top_up.html", context)


def _quote(campaign: Campaign) -> dict[str, Any]:
    try:
        quote = campaigns.quote_campaign(campaign)
    except InputError as error:
        return {"obstacle": error}
    return {"quote": quote, "advice": list(advice_on(campaign, quote))}


def _progress(request: ProjectRequest, campaign: Campaign) -> dict[str, Any]:
    status = Status.SUBMITTED if request.GET.get("show") == "waiting" else ""
    unsettled = bonuses.bonuses_of(campaign).filter(state__in=Bonus.UNSETTLED)
    extension = request.POST if request.POST.get("do") == "extend" else None
    return {
        "url": public_url(campaign),
        "open_postings": campaign.postings.filter(closed=False).exclude(remote_id="").count(),
        "pay": pay_of(campaign),
        "page": page_of(request, listed_submissions(campaign, status)),
        "only_waiting": bool(status),
        "bonuses": unsettled.select_related("submission__annotator").order_by("-state", "id")[:100],
        "extend_form": ExtendForm(extension, initial={"places": campaign.places}),
        "ticked": set(map(_number, request.POST.getlist("submission"))),
        "matching": len(reviews.matching_ids(campaign)),
        "is_neglected": campaign.sync_due and not is_served(SCHEDULER),
        "key": request.POST.get("key") or new_secret(),
    }


def _act(request: ProjectRequest, campaign: Campaign) -> HttpResponse:
    form = request.POST
    require_as_seen(request, campaign.pk)  # A deleted draft's name is given out again.
    who: dict[str, Any] = {"campaign": campaign, "user": request.user}
    ids, reason = list(map(_number, form.getlist("submission"))), form.get("reason", "")
    match form.get("do"):
        case "delete":
            campaigns.delete_campaign(**who)
            return redirect("recruiting:overview", request.project.name, campaign.round.name)
        case "publish":
            campaigns.publish_campaign(**who, confirmed_total=form.get("total", ""))
        case "pause":
            campaigns.pause_campaign(**who)
        case "resume":
            campaigns.resume_campaign(**who)
        case "stop":
            campaigns.stop_campaign(**who)
        case "extend":
            if not (extension := ExtendForm(form)).is_valid():
                raise InputError(_("Give the places and the days as whole numbers."))
            campaigns.extend_campaign(**who, **extension.cleaned_data)
        case "approve":
            reviews.approve_submissions(**who, ids=ids)
        case "approve-matching":
            reviews.approve_submissions(**who, ids=reviews.matching_ids(campaign))
        case "reject":
            reviews.reject_submissions(**who, ids=ids, reason=reason)
        case "ask-return":
            reviews.ask_for_return(**who, ids=ids, reason=reason)
        case "bonus":
            amount, key = form.get("amount", ""), form.get("key", "")
            bonuses.grant_bonus(**who, ids=ids, amount=amount, reason=reason, key=key)
        case "resend-bonus":
            bonuses.resend_bonus(**who, bonus_id=_number(form.get("bonus", "")))
        case "cancel-bonus":
            bonuses.cancel_bonus(**who, bonus_id=_number(form.get("bonus", "")))
        case "sync":
            pass
        case _:
            raise InputError(_("The form named no action."))
    return _done(request, campaign)


def _done(request: ProjectRequest, campaign: Campaign) -> HttpResponse:
    sync_soon(campaign=campaign, user=request.user)
    if channel_of(campaign).is_marketplace:
        messages.success(request, _("Saved. The marketplace is told in a moment."))
    return redirect(campaign)


def _shown(setting: object, kind: object) -> object:
    if get_origin(kind) is Literal:
        return CHOICE_LABELS.get(str(setting), setting)
    if setting in ("", []):
        return "–"
    return ", ".join(setting) if isinstance(setting, list) else setting


def _number(written: str) -> int:
    return int(written) if written.isdecimal() and len(written) < 19 else 0
