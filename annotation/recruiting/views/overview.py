"""A round's budget, campaigns and ledger."""

from django.contrib import messages
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_safe

from annotation.recruiting.campaigns import draft_campaign
from annotation.recruiting.channel import channel_type
from annotation.recruiting.downloads import ledger_file
from annotation.recruiting.forms import BudgetForm, CampaignForm
from annotation.recruiting.ledger import set_budget, spending_of
from annotation.recruiting.listings import campaigns_of, channel_entries, ledger_entries
from annotation.recruiting.models import Campaign
from annotation.recruiting.screening.pools import has_test
from annotation.rounds.models import Round
from annotation.rounds.views.base import round_view
from metaphorum.projects.access import MANAGERS, ProjectRequest
from metaphorum.ui.forms import errors_into
from metaphorum.ui.responses import page_of


@round_view(read=MANAGERS)
def overview(request: ProjectRequest, round: Round) -> HttpResponse:
    spending = spending_of(round)
    form = BudgetForm(request.POST if request.method == "POST" else None, initial=vars(spending))
    if form.is_valid():
        with errors_into(form):
            set_budget(round=round, user=request.user, **form.cleaned_data)
            messages.success(request, _("The budget is saved."))
            return redirect(request.path)
    context = {
        "round": round,
        "spending": spending,
        "form": form,
        "campaigns": [(each, channel_type(each.channel).label) for each in campaigns_of(round)],
        "channels": list(channel_entries()),
        "has_test": has_test(round),
    }
    return render(request, "recruiting/overview.html", context)


@round_view(read=MANAGERS)
def new_campaign(request: ProjectRequest, round: Round, channel: str) -> HttpResponse:
    purpose = request.GET.get("purpose", Campaign.Purpose.RATING)
    data = request.POST if request.method == "POST" else None
    form = CampaignForm(data, round=round, channel=channel, purpose=purpose)
    if form.is_valid():
        with errors_into(form):
            return redirect(
                draft_campaign(
                    round=round,
                    channel=channel,
                    purpose=purpose,
                    settings=form.cleaned_data,
                    user=request.user,
                )
            )
    entry = next(entry for entry in channel_entries() if entry.name == channel)
    context = {"round": round, "form": form, "channel": entry, "purpose": Campaign.Purpose(purpose)}
    return render(request, "recruiting/new.html", context)


@round_view(read=MANAGERS)
@require_safe
def ledger(request: ProjectRequest, round: Round) -> HttpResponseBase:
    if format := request.GET.get("format"):
        return ledger_file(round, format)
    context = {"round": round, "spending": spending_of(round)}
    context["page"] = page_of(request, ledger_entries(round).reverse())
    return render(request, "recruiting/ledger.html", context)
