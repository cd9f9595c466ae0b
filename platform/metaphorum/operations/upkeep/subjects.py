"""The four kinds of thing that can be renamed or deleted, and the work that depends on each."""

import json
import re
from typing import Any

from django.apps import apps
from django.db.models import Q, QuerySet
from django.utils.translation import gettext as _

from annotation.rounds.models import Round
from metaphorum.corpora.models import Dataset, System
from metaphorum.errors import InputError
from metaphorum.jobs.models import Job
from metaphorum.operations.models import Deletion
from metaphorum.projects.audit import audit
from metaphorum.projects.models import Project, User

Subject = Project | Dataset | System | Round
Kind = Deletion.Kind

_IMPORTS_TO_DATASETS = ("items", "outputs", "scores")

MODELS: dict[str, type[Subject]] = {
    Kind.PROJECT: Project,
    Kind.DATASET: Dataset,
    Kind.SYSTEM: System,
    Kind.ROUND: Round,
}


def kind_of(subject: Subject) -> str:
    return next(str(kind) for kind, model in MODELS.items() if isinstance(subject, model))


def project_of(subject: Subject) -> Project:
    if isinstance(subject, System):
        return subject.dataset.project
    return subject if isinstance(subject, Project) else subject.project


def subject_of(deletion: Deletion) -> Subject:
    return MODELS[deletion.kind].with_hidden.get(pk=deletion.subject_id)


def lock(subject: Subject) -> None:
    """Read it afresh. The project is locked before its rounds, as when annotators are invited."""
    project_of(subject).lock()
    rounds = Round.with_hidden.filter(pk__in=[round.pk for round in rounds_with(subject)])
    list(rounds.select_for_update(no_key=True).order_by("id").values_list("id"))
    subject.refresh_from_db()


def require_undeleted(subject: Subject) -> None:
    if subject.deleted_at or project_of(subject).deleted_at:
        raise InputError(_("It has been deleted meanwhile."))


def rounds_with(subject: Subject) -> list[Round]:
    """The rounds that it is, holds or is rated in. Deleted ones too."""
    rounds = Round.with_hidden.select_related("project").order_by("id")
    if isinstance(subject, Round):
        return list(rounds.filter(pk=subject.pk))
    if isinstance(subject, Project):
        return list(rounds.filter(project=subject))
    if isinstance(subject, Dataset):
        return list(rounds.filter(dataset=subject))
    of_dataset = rounds.filter(dataset=subject.dataset_id)
    return [round for round in of_dataset if subject.name in round.settings.get("systems", [])]


def live_rounds(subject: Subject) -> list[Round]:
    """Those that managers can see: neither deleted, nor left by an import that did not finish."""
    return [
        round
        for round in rounds_with(subject)
        if not round.deleted_at and not (round.imported and round.is_draft)
    ]


def pages_of(subject: Project | Dataset | Round) -> str:
    """What the addresses of its pages begin with."""
    if isinstance(subject, Project):
        return subject.get_absolute_url().removesuffix("rounds/")
    return subject.get_absolute_url()


def jobs_about(subject: Subject) -> QuerySet[Job]:
    """The jobs that made it or add to it. One that only read it, as training does, is not."""
    jobs = Job.with_hidden.filter(project=project_of(subject))
    if isinstance(subject, Project):
        return jobs
    if isinstance(subject, System):
        of_dataset = jobs.filter(params__dataset=subject.dataset_id).values_list("id", "params")
        return jobs.filter(
            pk__in=[id for id, own in of_dataset if own.get("system") == subject.name]
        )
    keys: dict[str, list[Any]]
    if isinstance(subject, Round):
        campaigns = list(subject.campaigns.values_list("id", flat=True))
        keys = {"round": [subject.pk], "campaign": campaigns}
    else:
        keys = {"dataset": [subject.pk, subject.name]}
    pages = pages_of(subject)
    listed = jobs.values_list("id", "params", "result")
    return jobs.filter(
        pk__in=[
            id
            for id, params, result in listed
            if any(params.get(key) in values for key, values in keys.items())
            or any(str(each.get("url")).startswith(pages) for each in (params, result))
            or _imports_into(params, subject)
        ]
    )


def _imports_into(params: dict[str, Any], subject: Dataset | Round) -> bool:
    if "upload" not in params or params.get("name") != subject.name:
        return False
    return isinstance(subject, Dataset) == (params.get("kind") in _IMPORTS_TO_DATASETS)


def require_idle(subject: Subject) -> None:
    """Jobs find what they work on by name, and would fail or make it anew."""
    active = Job.objects.filter(project=project_of(subject), status__in=Job.ACTIVE).order_by("id")
    if not active.exists():
        return
    holder = subject.dataset if isinstance(subject, System) else subject
    named = re.compile(rf'["/:]{re.escape(holder.name)}"')
    # A study's later steps have no job yet.
    steps = apps.get_model("studies", "StudyStep").objects.filter(study__job__in=active)
    plans = [*active.values_list("id", "params"), *steps.values_list("study__job", "settings")]
    naming = [id for id, plan in plans if named.search(json.dumps(plan))]
    using = Q(pk__in=jobs_about(holder)) | Q(pk__in=naming)
    if isinstance(subject, System):
        # A judge or an import would store its rows under the name that it read at its start.
        for round in live_rounds(subject):
            using |= Q(pk__in=jobs_about(round))
    if job := active.filter(using).first():
        raise InputError(
            _("Job %(id)s, “%(title)s”, is using it. Wait for that job, or cancel it.")
            % {"id": job.pk, "title": job.title}
        )


def log_change(subject: Subject, action: str, user: User | None, **details: Any) -> None:
    """A project's own log goes with it, so the site's log has its events too."""
    if isinstance(subject, System):
        details["dataset"] = subject.dataset.name
    event = f"{kind_of(subject)}.{action}"
    audit(event, project=project_of(subject), user=user, **details)
    if isinstance(subject, Project):
        audit(event, project=None, user=user, **details)
