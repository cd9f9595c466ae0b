"""Asking for a new dataset: sentences from books, likely metaphors, or target words."""

from collections.abc import Mapping
from typing import Any

from django.db import transaction
from django.utils.translation import gettext as _

from generation.mining.apps import BUILD, DRAW, MINE
from generation.mining.options import BuildOptions, DrawOptions, MineOptions
from generation.modelling.options import Options, parse_options
from generation.runs.generator_choice import manifest_of
from generation.runs.references import check_references
from metaphorum.corpora.models import Dataset
from metaphorum.errors import InputError
from metaphorum.jobs.models import Job
from metaphorum.jobs.queue import job_under_way, submit_job
from metaphorum.projects.audit import audit
from metaphorum.projects.models import Project, User
from metaphorum.projects.names import check_name

IDENTIFIERS = ("nominal", "cmc-classifier")


def start_building(
    *,
    project: Project,
    name: str,
    options: Mapping[str, Any],
    user: User | None = None,
    operator: bool = False,
) -> Job:
    """Turn books into the new dataset `name`, of clean, distinct sentences."""
    parsed = parse_options(BuildOptions, options)
    checked = check_references(parsed, project=project, operator=operator)
    return _submit(project, BUILD, _("Build the corpus %(name)s"), name, checked, user)


def start_mining(
    *,
    dataset: Dataset,
    name: str,
    options: Mapping[str, Any],
    user: User | None = None,
    operator: bool = False,
) -> Job:
    """Copy the dataset's likeliest metaphors into the new dataset `name`."""
    project = dataset.project
    parsed = parse_options(MineOptions, options)
    checked = check_references(parsed, project=project, operator=operator)
    manifest = manifest_of(checked.model, project=project, operator=operator)
    if manifest is None or manifest.generator not in IDENTIFIERS:
        raise InputError(
            _("%(name)s cannot identify metaphors. Use a nominal or cmc-classifier checkpoint.")
            % {"name": parsed.model}
        )
    facts = {
        "source": dataset.name,
        "generator": manifest.generator,
        "identifier_data_hash": manifest.data_hash,
    }
    return _submit(project, MINE, _("Mine metaphors into %(name)s"), name, checked, user, **facts)


def start_drawing(
    *, dataset: Dataset, name: str, options: Mapping[str, Any], user: User | None = None
) -> Job:
    """Draw target words from the dataset's metaphors into the new dataset `name`."""
    title, checked = _("Draw target words into %(name)s"), parse_options(DrawOptions, options)
    return _submit(dataset.project, DRAW, title, name, checked, user, source=dataset.name)


def refuse_taken_name(project: Project, name: str) -> None:
    if Dataset.objects.filter(project=project, name=name).exists():
        raise InputError(
            _("The project already has a dataset named %(name)s. Choose a new name.")
            % {"name": name}
        )


@transaction.atomic
def _submit(
    project: Project,
    kind: str,
    title: str,
    name: str,
    options: Options,
    user: User | None,
    **facts: str,
) -> Job:
    params = {"name": check_name(name), "options": options.model_dump(mode="json"), **facts}
    project.lock()
    refuse_taken_name(project, name)
    jobs = Job.objects.filter(project=project, kind__in=(BUILD, MINE, DRAW))
    if job := job_under_way(jobs, params, name_in="name"):
        return job
    audit(kind, project=project, user=user, dataset=name)
    title %= {"name": name}
    return submit_job(project=project, kind=kind, title=title, params=params, user=user)
