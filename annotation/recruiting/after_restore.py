"""Holding a restored backup's campaigns, whose marketplaces have gone on without it.

This runs in the restore's transaction, so that no sync can come first. The tables are then still
those of the backup's release. So, like a migration, it spells out its fields and values, and
imports nothing that today's models could change.
"""

from datetime import datetime
from typing import Any

from django.apps.registry import Apps
from django.db.models import Q, QuerySet

_UNSETTLED_CAMPAIGN = Q(sync_due=True) | Q(syncing_until__isnull=False)
_UNPAID = Q(state__in=["pending", "sent", "unconfirmed"])
_PAID_OR_ON_ITS_WAY = Q(state="paid") | (_UNPAID & Q(alike_before__isnull=False))


def hold_campaigns(*, apps: Apps, taken_at: datetime) -> list[str]:
    """No sync then publishes, rejects new work or sends a waiting bonus until a manager says so.

    `apps` has the models of the backup's release. Returns each campaign as commands name it.
    """
    campaigns = apps.get_model("recruiting", "Campaign").objects.exclude(endpoint="")
    bonuses = apps.get_model("recruiting", "Bonus").objects
    held = []
    for campaign in campaigns.filter(_UNSETTLED_CAMPAIGN).select_related("round__project"):
        if campaign.state == "running":
            campaign.state = "paused"
        if campaign.settings["review"] == "automatic":
            # Work done since has no receipt here, and would be rejected as forged.
            campaign.settings["review"] = "approve-only"
        campaign.save(update_fields=["state", "settings"])
        _doubt_postings(campaign.postings.filter(closed=False), taken_at)
        _doubt_bonuses(bonuses.filter(submission__posting__campaign=campaign), taken_at)
        held.append(f"{campaign.round.project.name}/{campaign.round.name} {campaign.name}")
    # A campaign's first sync asks the marketplace for every bonus that it has paid.
    campaigns.update(synced_at=None)
    return held


def _doubt_postings(postings: QuerySet[Any], taken_at: datetime) -> None:
    """Since the backup, a waiting posting may have been published, and an open one taken down."""
    postings.filter(remote_id="", first_sent_at=None).update(first_sent_at=taken_at)
    postings.update(withdrawn=True)


def _doubt_bonuses(bonuses: QuerySet[Any], taken_at: datetime) -> None:
    """An unpaid bonus may have been sent since the backup, so a sync only looks for it."""
    for bonus in bonuses.filter(_UNPAID).order_by("id"):
        bonus.state, bonus.sent_at = "unconfirmed", bonus.sent_at or taken_at
        if bonus.alike_before is None:
            twins = bonuses.filter(submission=bonus.submission_id, amount_cents=bonus.amount_cents)
            bonus.alike_before = twins.filter(_PAID_OR_ON_ITS_WAY).count()
        bonus.save(update_fields=["state", "sent_at", "alike_before"])
