"""From what a user typed to a generator and its checked options."""

from collections.abc import Mapping
from typing import Any

from django.utils.translation import gettext as _

from generation.generators import get_generator
from generation.generators.base import Generator
from generation.modelling.options import Options, Reference, parse_options
from generation.modelling.prompts import double_lone_braces
from generation.runs.references import check_reference, check_references, named_checkpoint
from generation.runs.resolving import resolve_reference
from generation.training.provenance import Manifest, read_manifest
from metaphorum.chat.calls import hosted_model
from metaphorum.chat.endpoints import is_hosted
from metaphorum.errors import InputError
from metaphorum.jobs.kinds import Queue
from metaphorum.projects.models import Project


def manifest_of(model: object, *, project: Project, operator: bool = False) -> Manifest | None:
    """How the named model was trained, if that was done by Metaphorum."""
    if not isinstance(model, str) or not model:
        return None
    reference = check_reference(model, Reference.MODEL, project=project, operator=operator)
    if checkpoint := named_checkpoint(reference, project):
        return Manifest.model_validate(checkpoint.manifest)
    if ":" not in reference:
        return None
    return read_manifest(resolve_reference(reference, Reference.MODEL, project=project))


def find_generator(
    name: str | None, model: object, *, project: Project, operator: bool = False
) -> tuple[Generator, type[Options]]:
    """The named generator or else the one that trained the model, and its options."""
    if not name and is_hosted(str(model)):
        name = "chat"
    if not name:
        manifest = manifest_of(model, project=project, operator=operator)
        if manifest is None:
            raise InputError(
                _("Name a generator: seq2seq for a model such as T5, causal for one such as GPT-2.")
            )
        name = manifest.generator
    generator = get_generator(name)
    if generator.options is None or not generator.runs:
        raise InputError(_("%(name)s can only be trained.") % {"name": generator.name})
    return generator, generator.options


def choose_generator(
    name: str | None, values: Mapping[str, Any], *, project: Project, operator: bool = False
) -> tuple[Generator, Options]:
    """A checkpoint supplies options, such as its prompt, that `values` leave out."""
    generator, model = find_generator(name, values.get("model"), project=project, operator=operator)
    if generator.is_hosted:
        options = parse_options(model, values)
        checked = hosted_model(values["model"], project)
        return generator, options.model_copy(update={"model": checked.name})
    manifest = manifest_of(values.get("model"), project=project, operator=operator)
    stored = manifest.defaults if manifest else {}
    defaults = {key: stored[key] for key in model.model_fields if key in stored}
    if "prompt" in defaults:
        defaults["prompt"] = double_lone_braces(defaults["prompt"])
    options = parse_options(model, {**defaults, **values})
    return generator, check_references(options, project=project, operator=operator)


def queue_for(generator: Generator) -> Queue:
    return "default" if generator.is_hosted else "gpu"


def job_options(generator: Generator, params: Mapping[str, Any]) -> Options:
    """The options that `choose_generator` gave, read back from a job's parameters."""
    assert generator.options is not None
    return parse_options(generator.options, stored_options(generator, params["options"]))


def stored_options(generator: Generator, stored: Mapping[str, Any]) -> dict[str, Any]:
    """With the options that were added since they were stored. 0.1.0 trimmed every output."""
    assert generator.options is not None
    added = {
        name: True if name == "trim" else field.default
        for name, field in generator.options.model_fields.items()
        if not field.is_required()
    }
    return added | dict(stored)
