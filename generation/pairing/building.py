"""Starting a build, and describing a dataset of pairs."""

from collections.abc import Mapping
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from generation.modelling.options import parse_options
from generation.pairs.builders import BUILDERS
from generation.pairs.records import summarise
from generation.runs.references import check_references
from generation.runs.resolving import stream_items
from metaphorum.corpora.models import Dataset, Item
from metaphorum.errors import InputError
from metaphorum.jobs.models import Job
from metaphorum.jobs.queue import job_under_way, submit_job
from metaphorum.projects.audit import audit
from metaphorum.projects.models import Project, User
from metaphorum.projects.names import check_name


def start_build(
    *,
    project: Project,
    builder: str,
    dataset: str,
    options: Mapping[str, Any],
    append: bool = False,
    user: User | None = None,
    operator: bool = False,
) -> Job:
    """Submit the job that builds pairs into `dataset`. Asking again returns the job under way."""
    parsed = parse_options(BUILDERS.get(builder).options, options)
    checked = check_references(parsed, project=project, operator=operator)
    params = {
        "builder": builder,
        "dataset": check_name(dataset),
        "append": append,
        "options": checked.model_dump(mode="json"),
    }
    with transaction.atomic():
        project.lock()
        check_destination(project, dataset, append=append)
        jobs = Job.objects.filter(project=project, kind="pairing.build")
        if job := job_under_way(jobs, params, name_in="dataset"):
            return job
        audit("pairs.requested", project=project, user=user, builder=builder, dataset=dataset)
        title = _("Build the pairs %(name)s") % {"name": dataset}
        return submit_job(
            project=project, kind="pairing.build", title=title, params=params, user=user
        )


def check_destination(project: Project, dataset: str, *, append: bool) -> None:
    if not append and Dataset.objects.filter(project=project, name=dataset).exists():
        raise InputError(
            _("The dataset “%(name)s” exists. Use another name, or choose to append to it.")
            % {"name": dataset}
        )


def summarise_items(items: QuerySet[Item]) -> dict[str, int | float]:
    return summarise(example for _id, example in stream_items(items.exclude(reference="")))


def pair_summary(dataset: Dataset) -> dict[str, Any]:
    """Table 1, for built and imported pairs alike. A build's own is reused while it is current."""
    items = Item.objects.filter(dataset=dataset)
    count = items.exclude(reference="").count()
    if not count:
        raise InputError(
            _("“%(name)s” has no pairs. A pair is an item whose reference is its text's metaphor.")
            % {"name": dataset.name}
        )
    if dataset.summary.get("pairs") == count:
        return {name: dataset.summary[name] for name in summarise([])}
    return summarise_items(items)
