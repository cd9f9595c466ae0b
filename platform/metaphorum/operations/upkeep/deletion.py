"""Deleting and restoring. A deletion hides its subject and frees its name; `purge` removes rows."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django_stubs_ext import StrOrPromise

from annotation.judges.models import Verdict
from annotation.recruiting.ledger import spending_of
from annotation.recruiting.models import Campaign, GoldAnswer, LedgerEntry, Submission
from annotation.recruiting.screening import pools
from annotation.rounds.models import Judgment, QuestionnaireReply, Round
from generation.runs.models import Checkpoint, Resource
from metaphorum.corpora.models import Dataset, Item, Output, Score, System
from metaphorum.errors import InputError
from metaphorum.jobs.models import Job
from metaphorum.operations.models import Deletion
from metaphorum.operations.upkeep.kept_texts import bring_texts_back
from metaphorum.operations.upkeep.names import (
    give_name,
    placeholder,
    require_settled_marketplaces,
    store_name,
)
from metaphorum.operations.upkeep.subjects import (
    Kind,
    Subject,
    jobs_about,
    kind_of,
    live_rounds,
    lock,
    log_change,
    project_of,
    require_idle,
    require_undeleted,
    rounds_with,
    subject_of,
)
from metaphorum.projects.models import Project, Role, User
from metaphorum.projects.names import require_right_to_name
from metaphorum.tables.findings import listing

KEPT_FOR = timedelta(days=30)

LABELS: dict[str, StrOrPromise] = {
    "rounds": gettext_lazy("Rounds"),
    "judgments": gettext_lazy("Judgments"),
    "screening_answers": gettext_lazy("Answers to screening tests"),
    "questionnaire_replies": gettext_lazy("Replies to questionnaires"),
    "verdicts": gettext_lazy("Verdicts of model judges"),
    "payments": gettext_lazy("Records of payments"),
    "datasets": gettext_lazy("Datasets"),
    "items": gettext_lazy("Items"),
    "systems": gettext_lazy("Systems"),
    "outputs": gettext_lazy("Outputs"),
    "scores": gettext_lazy("Scores"),
    "checkpoints": gettext_lazy("Checkpoints"),
    "files": gettext_lazy("Files"),
    "jobs": gettext_lazy("Jobs"),
}


@dataclass(frozen=True)
class Losses:
    counts: dict[str, int]
    """By the keys of `LABELS`, without those of which there is none."""
    needs_name: bool
    refusal: str
    """Why it cannot be deleted now, or nothing."""


def losses_of(subject: Subject, user: User | None = None) -> Losses:
    counts = {name: rows.count() for name, rows in (_answers(subject) | _contents(subject)).items()}
    refusal = ""
    try:
        _require_deletable(subject, user)
    except InputError as error:
        refusal = str(error)
    return Losses(
        {name: counts[name] for name in LABELS if counts.get(name)}, _has_answers(subject), refusal
    )


@transaction.atomic
def delete(*, subject: Subject, confirm: str = "", user: User | None = None) -> Deletion:
    """`confirm` must be its name if answers would be lost."""
    lock(subject)
    require_undeleted(subject)
    _require_deletable(subject, user)
    name, now = subject.name, timezone.now()
    if confirm.strip() != name.strip() and _has_answers(subject):
        raise InputError(
            _("Answers would be lost. To confirm, give the name “%(name)s”.") % {"name": name}
        )
    log_change(subject, "deleted", user, name=name, **_payments(subject))
    jobs = Job.objects.filter(pk__in=list(jobs_about(subject).values_list("id", flat=True)))
    store_name(subject, placeholder())
    jobs.update(deleted_at=now)
    if isinstance(subject, Round):
        pools.set_standings_aside(subject)
    _hide_rounds(subject, now)
    subject.deleted_at = now
    subject.save(update_fields=["deleted_at"])
    return Deletion.objects.create(
        project=project_of(subject),
        kind=kind_of(subject),
        subject_id=subject.pk,
        name=name,
        user=user,
        deleted_at=now,
        purge_at=now + KEPT_FOR,
    )


@transaction.atomic
def restore(*, deletion: Deletion, name: str = "", user: User | None = None) -> Subject:
    """As it was, or under `name` if another has taken its own."""
    # This one statement decides between a restore and a purge that begin together.
    if not Deletion.objects.filter(pk=deletion.pk, purging=False).delete()[0]:
        raise InputError(_("It has been restored already, or its purge has begun."))
    subject = subject_of(deletion)
    lock(subject)
    if isinstance(subject, Round):
        bring_texts_back(subject)
    _require_restorable(subject)
    hidden_with_it = {"project": deletion.project_id, "deleted_at": deletion.deleted_at}
    Job.with_hidden.filter(**hidden_with_it).update(deleted_at=None)
    if isinstance(subject, Project):
        Round.with_hidden.filter(**hidden_with_it).update(deleted_at=None)
    elif isinstance(subject, Round):
        pools.bring_standings_back(subject)
    subject.deleted_at = None
    subject.save(update_fields=["deleted_at"])
    give_name(subject, name.strip() or deletion.name, formerly=deletion.name, user=user)
    log_change(subject, "restored", user, name=subject.name)
    return subject


def deletions_for(user: User | None) -> QuerySet[Deletion]:
    """Those of the projects that they manage; for an administrator or a command, all."""
    # What was deleted in a project before the project itself comes back into view with it.
    deletions = Deletion.objects.filter(Q(project__deleted_at=None) | Q(kind=Kind.PROJECT))
    if user and not user.is_superuser:
        managed = user.memberships.filter(role=Role.MANAGER).values("project")
        deletions = deletions.filter(project__in=managed, purging=False)
    return deletions.select_related("project", "user")


def require_unused(subject: Subject) -> None:
    if isinstance(subject, Dataset | System) and (rounds := live_rounds(subject)):
        raise InputError(
            _("These rounds use it: %(names)s. Delete them first, or archive it instead.")
            % {"names": listing([round.name for round in rounds], 10)}
        )


def _require_deletable(subject: Subject, user: User | None) -> None:
    require_unused(subject)
    for round in (rounds := live_rounds(subject)):
        _require_paid_up(round)
    require_settled_marketplaces(rounds)
    if isinstance(subject, Project):
        require_right_to_name(subject.name, user)
    if isinstance(subject, Round) and (relying := pools.rounds_relying_on(subject)):
        raise InputError(
            _("Its test admitted the annotators of %(names)s. Archive it instead.")
            % {"names": listing([round.name for round in relying], 10)}
        )
    require_idle(subject)


def _require_paid_up(round: Round) -> None:
    spending = spending_of(round)
    unsettled = Submission.objects.filter(Submission.UNSETTLED, posting__campaign__round=round)
    owed = unsettled.filter(Q(posting__reward_cents__gt=0) | Q(due_cents__gt=0))
    if spending.held or owed.exists():
        raise InputError(
            _(
                "The round “%(name)s” holds or owes money. Stop its campaigns, review the work, "
                "and wait until everyone is paid."
            )
            % {"name": round}
        )
    ended = (Campaign.State.DRAFT, Campaign.State.FINISHED)
    if campaign := round.campaigns.exclude(state__in=ended).first():
        raise InputError(
            _("The campaign “%(campaign)s” of “%(round)s” has not finished. Stop it first.")
            % {"campaign": campaign.name, "round": round}
        )


def _require_restorable(subject: Subject) -> None:
    needed: list[Subject] = [] if isinstance(subject, Project) else [project_of(subject)]
    if isinstance(subject, System | Round) and subject.dataset:
        needed.append(subject.dataset)
    if isinstance(subject, Round):
        rated = subject.protocol.systems
        needed += System.with_hidden.filter(dataset=subject.dataset, name__in=rated)
    for each in needed:
        if each.deleted_at:
            first = Deletion.objects.get(kind=kind_of(each), subject_id=each.pk)
            raise InputError(_("It needs “%(name)s”. Restore that first.") % {"name": first.name})


def _hide_rounds(subject: Subject, now: datetime) -> None:
    """Links and the scheduler reach a round without passing its project."""
    rounds = [round for round in rounds_with(subject) if not round.deleted_at]
    Campaign.objects.filter(round__in=rounds).update(sync_due=False, syncing_until=None)
    for round in rounds:
        # With no writer, a launch or an import that is under way stops.
        round.deleted_at, round.writer = now, ""
        if isinstance(subject, Dataset | System):
            # Only an unfinished import is left here. The next one of that name starts afresh.
            round.name = placeholder()
        round.save(update_fields=["deleted_at", "writer", "name"])


def _has_answers(subject: Subject) -> bool:
    return any(rows.exists() for rows in _answers(subject).values())


def _answers(subject: Subject) -> dict[str, QuerySet[Any]]:
    if isinstance(subject, Dataset | System):
        return {}
    rounds = live_rounds(subject)
    return {
        "judgments": Judgment.objects.filter(
            assignment__participant__round__in=rounds, current=True
        ),
        "screening_answers": GoldAnswer.objects.filter(item__round__in=rounds),
        "questionnaire_replies": QuestionnaireReply.objects.filter(
            round__in=rounds, submitted_at__isnull=False
        ),
        "verdicts": Verdict.objects.filter(judge__round__in=rounds),
        "payments": LedgerEntry.objects.filter(round__in=rounds),
    }


def _contents(subject: Subject) -> dict[str, QuerySet[Any]]:
    contents: dict[str, QuerySet[Any]] = {"jobs": jobs_about(subject).filter(deleted_at=None)}
    if isinstance(subject, Round):
        return contents
    if isinstance(subject, System):
        systems = System.objects.filter(pk=subject.pk)
    else:
        datasets = Dataset.objects.filter(pk=subject.pk)
        if isinstance(subject, Project):
            datasets = contents["datasets"] = Dataset.objects.filter(project=subject)
            contents["rounds"] = Round.objects.filter(pk__in=[r.pk for r in live_rounds(subject)])
            contents["checkpoints"] = Checkpoint.objects.filter(project=subject)
            contents["files"] = Resource.objects.filter(project=subject)
        systems = contents["systems"] = System.objects.filter(dataset__in=datasets)
        contents["items"] = Item.objects.filter(dataset__in=datasets)
    contents["outputs"] = Output.objects.filter(system__in=systems)
    contents["scores"] = Score.objects.filter(system__in=systems)
    return contents


def _payments(subject: Subject) -> dict[str, dict[str, str]]:
    """What each round cost, for the audit log, which outlasts the ledger."""
    spent = {round.name: spending_of(round) for round in live_rounds(subject)}
    paid = {
        name: f"{each.paid} + {each.fees} {each.currency}"
        for name, each in spent.items()
        if each.spent
    }
    return {"paid_and_fees": paid} if paid else {}
