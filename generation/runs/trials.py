"""Trying a model on one text. It runs in a worker, as the web process never loads a model."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from django.urls import reverse
from django.utils.translation import gettext as _

from generation.generators import get_generator
from generation.generators.base import Explainer, Explanation, Generator, load_generator
from generation.modelling.examples import CutText, Example
from generation.modelling.options import Options
from generation.runs.apps import TRY
from generation.runs.chat import HostedWriter
from generation.runs.generator_choice import choose_generator, job_options, queue_for
from generation.runs.resolving import resolve_references
from generation.runs.worker import model_work, storable
from metaphorum.errors import InputError
from metaphorum.jobs.attempt import RunningJob
from metaphorum.jobs.models import Job
from metaphorum.jobs.queue import submit_job
from metaphorum.projects.models import Project, User

MAX_TEXT = 50_000


def start_trial(
    *,
    project: Project,
    generator: str | None,
    options: Mapping[str, Any],
    text: str,
    columns: Mapping[str, str],
    user: User | None = None,
) -> Job:
    if not text.strip() or len(text) > MAX_TEXT:
        raise InputError(_("Give a text of 1 to %(limit)d characters.") % {"limit": MAX_TEXT})
    chosen, checked = choose_generator(generator, options, project=project)
    params = {
        "generator": chosen.name,
        "options": checked.model_dump(mode="json"),
        "text": text,
        "columns": dict(columns),
    }
    _writes_for(chosen, checked, _item(params))
    title = _("Try %(name)s") % {"name": chosen.name}
    queue = queue_for(chosen)
    return submit_job(project=project, kind=TRY, title=title, params=params, user=user, queue=queue)


def run(job: RunningJob) -> dict[str, Any]:
    generator, item = get_generator(job.params["generator"]), _item(job.params)
    options = resolve_references(job_options(generator, job.params), project=job.project)
    with model_work(generator, keep=True):
        hosted = HostedWriter(job, generator, options) if generator.is_hosted else None
        model = hosted or load_generator(generator, options)
        outputs = model.generate([item])[0] if _writes_for(generator, options, item) else []
        if hosted and hosted.rejected:
            raise InputError(hosted.rejected[item.key])
        return {
            "input": _describe(model, item.text),
            "outputs": [_describe(model, text) for text in outputs],
            "url": reverse("runs:trial", args=[job.project.name, job.id]),
        }


def _writes_for(generator: Generator, options: Options, item: Example) -> bool:
    """Raises `InputError` for an item that can be neither written for nor explained."""
    try:
        if generator.check_item:
            generator.check_item(options, item)
    except InputError:
        if generator.explains_any_text:
            return False
        raise
    return generator.generates


def _item(params: Mapping[str, Any]) -> Example:
    return Example(params["text"], key="1", fields=params["columns"])


def _describe(model: object, text: str) -> dict[str, Any]:
    shown = storable(text)
    explained = (
        model.explain(shown) if shown and isinstance(model, Explainer) else Explanation([], [])
    )
    return {
        "text": shown,
        "cut": isinstance(text, CutText),
        **asdict(explained),
        "weights": list(map(float, explained.weights)),
    }
