"""Asking for a dataset's outputs to be scored."""

from collections.abc import Mapping, Sequence
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from generation.metrics.catalogue import make_plan
from generation.runs.references import check_references
from generation.scoring.apps import SCORE
from metaphorum.corpora.models import Dataset, Output
from metaphorum.errors import InputError
from metaphorum.jobs.models import Job
from metaphorum.jobs.queue import submit_job
from metaphorum.projects.audit import audit
from metaphorum.projects.models import User


def start_scoring(
    *,
    dataset: Dataset,
    metrics: Sequence[str],
    options: Mapping[str, Mapping[str, Any]] | None = None,
    language: str = "auto",
    detokenise: bool = False,
    user: User | None = None,
    operator: bool = False,
) -> Job:
    """Submit the job, or return the one that is already doing the same. Options are by family."""
    project, plan = dataset.project, make_plan(metrics, options, language, detokenise)
    if not Output.objects.filter(system__dataset=dataset).exists():
        raise InputError(_("The dataset has no outputs to score. Import or generate some first."))
    checked = {
        family: check_references(given, project=project, operator=operator).model_dump(mode="json")
        for family, given in plan.options.items()
    }
    names = [metric.name for metric in plan.metrics]
    request = {
        "names": names,
        "options": checked,
        "language": plan.language,
        "detokenise": detokenise,
    }
    params = {"dataset": dataset.pk, "plan": request}
    with transaction.atomic():
        Dataset.with_hidden.select_for_update().get(pk=dataset.pk)
        for job in scoring_jobs(dataset).filter(status__in=Job.ACTIVE):
            if job.params == params:
                return job
        audit("scores.requested", project=project, user=user, dataset=dataset.name, metrics=names)
        title = _("Score the outputs of %(dataset)s") % {"dataset": dataset}
        return submit_job(project=project, kind=SCORE, title=title, params=params, user=user)


def scoring_jobs(dataset: Dataset) -> QuerySet[Job]:
    return Job.objects.filter(project=dataset.project, kind=SCORE, params__dataset=dataset.pk)
