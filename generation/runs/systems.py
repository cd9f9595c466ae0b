"""Asking for a generator's outputs as a new system of a dataset."""

from collections.abc import Mapping
from itertools import islice
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from generation.generators import get_generator
from generation.generators.base import Generator
from generation.modelling.options import Options, Reference, named_references
from generation.runs.apps import GENERATE
from generation.runs.chat import requests_for
from generation.runs.generator_choice import (
    choose_generator,
    manifest_of,
    queue_for,
    stored_options,
)
from generation.runs.references import contents_of
from generation.runs.resolving import ITEMS_CHECKED_AT_ONCE, stream_items
from metaphorum.chat.calls import Expected, expected, hosted_model
from metaphorum.corpora.models import Dataset, Item, System
from metaphorum.errors import InputError
from metaphorum.jobs.models import Job
from metaphorum.jobs.queue import job_under_way, submit_job
from metaphorum.projects.audit import audit
from metaphorum.projects.models import Project, User

_MAX_NAME = 200
# It changes no output, so a job that stopped at one cap can be continued with another.
_NOT_IN_A_RECIPE = {"token_cap"}


def start_generation(
    *,
    dataset: Dataset,
    system: str,
    generator: str | None,
    options: Mapping[str, Any],
    user: User | None = None,
    operator: bool = False,
) -> Job:
    """Submit the job. Asking again for the same thing continues it, and doubles nothing."""
    project, system = dataset.project, system.strip()
    if not 0 < len(system) <= _MAX_NAME or not system.isprintable():
        raise InputError(_("A system's name is one line of 1 to 200 characters."))
    chosen, checked = choose_generator(generator, options, project=project, operator=operator)
    if not chosen.generates:
        raise InputError(_("%(name)s writes no text. Choose another.") % {"name": chosen.name})
    items = Item.objects.filter(dataset=dataset)
    if not items.exists():
        raise InputError(_("The dataset has no items. Import some first."))
    if chosen.check_item:
        for _id, item in islice(stream_items(items), ITEMS_CHECKED_AT_ONCE):
            chosen.check_item(checked, item)
    recipe = recipe_of(chosen, checked, project)
    params = {"dataset": dataset.pk, "system": system, "recipe": recipe}
    params |= checked.model_dump(include=_NOT_IN_A_RECIPE)
    with transaction.atomic():
        Dataset.with_hidden.select_for_update().get(pk=dataset.pk)
        refuse_other_system(dataset, system, recipe)
        if job := job_under_way(generation_jobs(dataset), params, name_in="system"):
            return job
        audit("system.requested", project=project, user=user, dataset=dataset.name, system=system)
        title = _("Generate “%(system)s” for %(dataset)s") % {"system": system, "dataset": dataset}
        queue = queue_for(chosen)
        return submit_job(
            project=project, kind=GENERATE, title=title, params=params, user=user, queue=queue
        )


def expected_tokens(
    *, dataset: Dataset, generator: str | None, options: Mapping[str, Any], operator: bool = False
) -> Expected:
    """What `start_generation` would buy. Nothing is sent."""
    project = dataset.project
    chosen, checked = choose_generator(generator, options, project=project, operator=operator)
    if not chosen.is_hosted:
        raise InputError(_("Only a hosted model's tokens are counted beforehand."))
    requests = requests_for(chosen, checked, Item.objects.filter(dataset=dataset))
    return expected(project, hosted_model(options["model"], project), requests)


def generation_jobs(dataset: Dataset) -> QuerySet[Job]:
    return Job.objects.filter(project=dataset.project, kind=GENERATE, params__dataset=dataset.pk)


def recipe_of(generator: Generator, options: Options, project: Project) -> dict[str, Any]:
    """Everything that decides the outputs. It opens the provenance of their system."""
    values = options.model_dump(mode="json", exclude=_NOT_IN_A_RECIPE)
    model = values.get("model") or ""
    manifest = None if generator.is_hosted else manifest_of(model, project=project, operator=True)
    return {
        "generator": generator.name,
        "model": model,
        "base_model": manifest.base_model if manifest else None,
        "training_data_hash": manifest.data_hash if manifest else None,
        "seed": values.get("seed"),
        "options": values,
        "contents": _contents(options, project),
    }


def follows_recipe(stored: Mapping[str, Any], recipe: Mapping[str, Any]) -> bool:
    """Whether a system's provenance, or a job's earlier recipe, gives the same outputs."""
    generator = get_generator(recipe["generator"])
    before, now = (
        {**each, "options": stored_options(generator, each.get("options", {}))}
        for each in (stored, recipe)
    )
    return all(before.get(key) == value for key, value in now.items())


def refuse_other_system(dataset: Dataset, name: str, recipe: Mapping[str, Any]) -> None:
    system = System.objects.filter(dataset=dataset, name=name).first()
    if system and not follows_recipe(system.provenance, recipe):
        raise InputError(
            _("The dataset has a system “%(name)s” that was made another way. Use a new name.")
            % {"name": name}
        )


def _contents(options: Options, project: Project) -> dict[str, str]:
    found = {name: contents_of(name, project) for name in named_references(options, *Reference)}
    return {name: contents for name, contents in found.items() if contents}
