"""Holding a restored backup's campaigns, whose marketplaces have gone on without it."""

from datetime import datetime
from typing import Any

from django.apps.registry import Apps
from django.db.models import QuerySet

from annotation.recruiting.bonuses import alike_sent
from annotation.recruiting.models import Bonus, Campaign


def hold_campaigns(*, apps: Apps, taken_at: datetime) -> list[str]:
    """No sync then publishes, rejects new work or sends a waiting bonus until a manager says so.

    It runs in the restore's transaction, so that no sync can come first. `apps` therefore has the
    models of the backup's release. Returns each campaign as commands name it.
    """
    campaigns = apps.get_model("recruiting", "Campaign").objects.exclude(endpoint="")
    bonuses = apps.get_model("recruiting", "Bonus").objects
    held = []
    for campaign in campaigns.filter(Campaign.UNSETTLED).select_related("round__project"):
        if campaign.state == Campaign.State.RUNNING:
            campaign.state = Campaign.State.PAUSED
        if campaign.settings["review"] == "automatic":
            # Work done since has no receipt here, and would be rejected as forged.
            campaign.settings["review"] = "approve-only"
        campaign.save(update_fields=["state", "settings"])
        _doubt_postings(campaign.postings.filter(closed=False), taken_at)
        _doubt_bonuses(bonuses.filter(submission__posting__campaign=campaign), taken_at)
        held.append(f"{campaign.round.project.name}/{campaign.round.name} {campaign.name}")
    return held


def _doubt_postings(postings: QuerySet[Any], taken_at: datetime) -> None:
    """One that was waiting may have been published since, and an open one taken down."""
    postings.filter(remote_id="", first_sent_at=None).update(first_sent_at=taken_at)
    postings.update(withdrawn=True)


def _doubt_bonuses(bonuses: QuerySet[Any], taken_at: datetime) -> None:
    """Any unpaid one may have been sent since, so a sync only looks for it."""
    for bonus in bonuses.filter(state__in=Bonus.UNSETTLED).order_by("id"):
        bonus.state, bonus.sent_at = Bonus.State.UNCONFIRMED, bonus.sent_at or taken_at
        if bonus.alike_before is None:
            bonus.alike_before = alike_sent(bonus)
        bonus.save(update_fields=["state", "sent_at", "alike_before"])
