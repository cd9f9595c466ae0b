"""A manager's decisions on submissions. The next sync carries them out."""

from collections.abc import Collection

from django.db import transaction
from django.utils.translation import gettext as _

from annotation.recruiting.channel import channel_of
from annotation.recruiting.ledger import require_room
from annotation.recruiting.models import Campaign, Submission
from annotation.recruiting.money import ZERO
from annotation.recruiting.remote import Status
from annotation.recruiting.submissions import paid_as_late, submissions_of
from annotation.rounds.engine.locks import lock_round
from metaphorum.errors import InputError
from metaphorum.projects.audit import audit
from metaphorum.projects.models import User

_LONGEST_MESSAGE = 900


def find_submissions(campaign: Campaign, ids: Collection[int]) -> list[Submission]:
    if not ids:
        raise InputError(_("Choose at least one submission."))
    found = list(submissions_of(campaign).filter(pk__in=[n for n in ids if 0 < n < 2**63]))
    if missing := set(ids) - {submission.pk for submission in found}:
        raise InputError(_("The campaign has no submission %(id)d.") % {"id": min(missing)})
    return found


def matching_ids(campaign: Campaign) -> list[int]:
    """The submissions that wait for review and match our receipts."""
    waiting = submissions_of(campaign).filter(status=Status.SUBMITTED, decision="")
    waiting = waiting.exclude(pk__in=paid_as_late(campaign))
    return list(waiting.filter(match=Submission.Match.COMPLETE).values_list("id", flat=True))


def require_reachable(campaign: Campaign, submissions: list[Submission]) -> None:
    channel, annotators = channel_of(campaign), {each.annotator_id for each in submissions}
    if channel.is_marketplace and annotators - channel.worker_ids(annotators).keys():
        raise InputError(_("A worker whose ID has been erased cannot be paid."))


def check_message(reason: str) -> str:
    """Workers read this, and MTurk takes no control characters in it."""
    reason = " ".join(reason.split())
    if not 0 < len(reason) <= _LONGEST_MESSAGE or not reason.isprintable():
        raise InputError(
            _("Give a reason that the worker can read, in at most %(most)d characters.")
            % {"most": _LONGEST_MESSAGE}
        )
    return reason


@transaction.atomic
def approve_submissions(
    *, campaign: Campaign, ids: Collection[int], user: User | None = None
) -> None:
    """This also overturns a rejection."""
    lock_round(campaign.round)
    found = [s for s in find_submissions(campaign, ids) if s.status != Status.APPROVED]
    require_reachable(campaign, found)
    if paid := paid_as_late(campaign).filter(pk__in=[s.pk for s in found]).first():
        raise InputError(
            _("Submission %(id)d gets its reward as a bonus. Approving it would pay it twice.")
            % {"id": paid.pk}
        )
    overturned = [s for s in found if s.status == Status.REJECTED]
    if costs := [s.amount + s.fee for s in overturned if not s.decision]:
        require_room(campaign.round, sum(costs, ZERO))
    _require_submitted([submission for submission in found if submission not in overturned])
    _decide(campaign, found, Submission.Decision.APPROVE, "", user)


@transaction.atomic
def reject_submissions(
    *, campaign: Campaign, ids: Collection[int], reason: str, user: User | None = None
) -> None:
    """The work is not paid, its answers stop counting, and its places reopen."""
    lock_round(campaign.round)
    found = [s for s in find_submissions(campaign, ids) if s.status != Status.REJECTED]
    _require_submitted(found)
    # This takes back an approval that the marketplace refuses, as MTurk does after 30 days.
    submissions_of(campaign).filter(pk__in=ids, status=Status.REJECTED).update(decision="")
    _decide(campaign, found, Submission.Decision.REJECT, check_message(reason), user)


@transaction.atomic
def ask_for_return(
    *, campaign: Campaign, ids: Collection[int], reason: str, user: User | None = None
) -> None:
    """Unlike a rejection, a return is no mark against the worker. It is theirs to make."""
    if not channel_of(campaign).can_ask_for_return:
        raise InputError(_("Only Prolific's participants can be asked to return their work."))
    lock_round(campaign.round)
    found = find_submissions(campaign, ids)
    _require_submitted(found)
    require_reachable(campaign, found)
    _decide(campaign, found, Submission.Decision.RETURN, check_message(reason), user)


def _require_submitted(submissions: list[Submission]) -> None:
    for submission in submissions:
        if submission.status != Status.SUBMITTED:
            raise InputError(
                _("Submission %(id)d is not waiting for review. Its status: %(status)s.")
                % {"id": submission.pk, "status": submission.get_status_display()}
            )


def _decide(
    campaign: Campaign, found: list[Submission], decision: str, reason: str, user: User | None
) -> None:
    ids = [submission.pk for submission in found]
    Submission.objects.filter(pk__in=ids).update(decision=decision, reason=reason)
    Campaign.objects.filter(pk=campaign.pk).update(sync_due=True)
    round = campaign.round
    audit(f"submissions.{decision}", project=round.project, user=user, round=round.name, ids=ids)
