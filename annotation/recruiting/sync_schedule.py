"""The scheduled sync, as a Celery task. It leaves no job: the campaign's row is its record."""

import logging
from datetime import timedelta

from celery import shared_task
from django.conf import settings
from django.utils import timezone
from django.utils.module_loading import import_string
from kombu.exceptions import KombuError

from annotation.recruiting.apps import SECONDS_BETWEEN_SYNCS
from annotation.recruiting.models import Campaign
from annotation.recruiting.sync import sync_campaign
from metaphorum.jobs.attempt import shutting_down
from metaphorum.jobs.presence import is_served

SYNC_TASK = "metaphorum.sync_campaign"

logger = logging.getLogger(__name__)
_QUEUE = "default"
_LONGEST_WAIT = timedelta(minutes=2)


def sync_due_campaigns() -> None:
    """Hand each due campaign to a worker, and sync here those that no worker takes.

    A worker does one thing at a time, so people's pay would otherwise wait for a long import.
    """
    now = timezone.now()
    due = Campaign.objects.filter(Campaign.UNSETTLED).exclude(syncing_until__gt=now)
    untaken = []
    for campaign_id, synced_at in list(due.values_list("id", "synced_at")):
        has_waited = synced_at is None or synced_at < now - _LONGEST_WAIT
        if has_waited or not _hand_to_worker(campaign_id):
            untaken.append(campaign_id)
    for campaign_id in untaken:
        logger.info("The scheduler syncs campaign %d, since no worker has.", campaign_id)
        _sync_if_due(campaign_id)


def _hand_to_worker(campaign_id: int) -> bool:
    if not is_served(_QUEUE):
        return False
    try:
        # A message expires when the next is sent, so a busy worker comes back to no backlog.
        import_string(settings.CELERY_APP).send_task(
            SYNC_TASK, args=(campaign_id,), queue=_QUEUE, expires=SECONDS_BETWEEN_SYNCS, retry=False
        )
    except (KombuError, OSError) as error:
        logger.warning("The broker did not take campaign %d: %s", campaign_id, error)
        return False
    return True


def _sync_if_due(campaign_id: int) -> None:
    campaign = Campaign.objects.filter(Campaign.UNSETTLED, pk=campaign_id).first()
    if campaign is None or shutting_down.is_set():
        return
    try:
        sync_campaign(campaign=campaign)
    except Exception:
        # One campaign's fault must not keep other campaigns' workers waiting for their pay.
        logger.exception("Campaign %d could not be synced.", campaign_id)


shared_task(name=SYNC_TASK)(_sync_if_due)
