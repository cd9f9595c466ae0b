"""Removing what ties an annotator to a marketplace account. The ledger keeps its amounts."""

from datetime import timedelta

from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext as _

from annotation.recruiting.models import Bonus, Campaign, RemoteGroup, Standing, Submission, Visit
from annotation.rounds.models import Annotator
from metaphorum.errors import InputError
from metaphorum.projects.credentials import digest_of

_ERASED = "[erased]"
_TIME_TO_HAND_IN = timedelta(days=1)


def erase_marketplace_ids(*, annotator: Annotator) -> None:
    """Submissions' IDs become digests, so that a later sync does not store them again as new."""
    visits = Visit.objects.filter(annotator=annotator)
    submissions = Submission.objects.filter(annotator=annotator)
    if _is_owed_money(annotator):
        raise InputError(
            _("%(name)s has work or a bonus that is not settled, and could then not be paid.")
            % {"name": annotator.pseudonym}
        )
    if annotator.identities.exists():
        for rows in (visits, submissions):
            for pk, remote_id in list(rows.values_list("pk", "remote_id")):
                rows.filter(pk=pk).update(remote_id=digest_of(remote_id))
        # The marketplace has a copy of each receipt, which would link the visit to the worker.
        visits.update(receipt="")
    submissions.exclude(reason="").update(reason=_ERASED)
    Bonus.objects.filter(submission__annotator=annotator).update(reason=_ERASED)
    overruled = Standing.objects.filter(annotator=annotator).exclude(manager_reason="")
    overruled.update(manager_reason=_ERASED)
    RemoteGroup.members.through.objects.filter(annotator=annotator).delete()
    # A marketplace's refusal may have named them.
    Campaign.objects.filter(round__project=annotator.project_id).update(problems=[])


def _is_owed_money(annotator: Annotator) -> bool:
    unsettled = Submission.UNSETTLED | Q(bonuses__state__in=Bonus.UNSETTLED)
    since = timezone.now() - _TIME_TO_HAND_IN
    recent = Q(started_at__gt=since) | Q(participant__last_active_at__gt=since)
    not_yet_seen = Visit.objects.filter(
        Q(finished_at__gt=since) | (recent & Q(participant__finished=False)),
        annotator=annotator,
        submission=None,
        posting__closed=False,
        posting__reward_cents__gt=0,
    )
    theirs = Submission.objects.filter(annotator=annotator)
    return theirs.filter(unsettled).exists() or not_yet_seen.exists()
