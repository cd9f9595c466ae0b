"""Deciding what an option names, and whether the user may read it.

A checked reference is a hub name, or one of `checkpoint:NAME`, `dataset:NAME`, `file:NAME[/INNER]`
(an upload), `folder:PATH` (under the models directory) and `path:PATH` (from the command line).
"""

import os
import re
from collections.abc import Callable
from pathlib import Path, PurePosixPath

from django.conf import settings
from django.utils.translation import gettext as _

from generation.modelling.options import OptionsT, Reference, references
from generation.runs.models import Checkpoint, Resource
from metaphorum.corpora.models import Dataset
from metaphorum.errors import InputError
from metaphorum.projects.models import Project

_HUB_NAME = re.compile(r"(?!.*\.\.)(\w[\w.-]{0,95}/)?\w[\w.-]{0,95}", re.ASCII)
_SCHEMES = {
    Reference.MODEL: ("checkpoint", "file", "folder", "path"),
    Reference.CHECKPOINT: ("checkpoint", "file", "folder", "path"),
    Reference.DATASET: ("dataset", "file", "folder", "path"),
    Reference.FILE: ("file", "folder", "path"),
    Reference.CORPUS: ("file", "folder", "path", "dataset"),
}


def check_references(options: OptionsT, *, project: Project, operator: bool = False) -> OptionsT:
    """The options with every reference checked. Only the command line is the `operator`."""
    return map_references(
        options, lambda name, kind: check_reference(name, kind, project=project, operator=operator)
    )


def map_references(options: OptionsT, change: Callable[[str, Reference], str]) -> OptionsT:
    changed: dict[str, object] = {}
    for option, kind in references(type(options)).items():
        if value := getattr(options, option):
            many = isinstance(value, list)
            changed[option] = (
                [change(name, kind) for name in value] if many else change(value, kind)
            )
    return options.model_copy(update=changed)


def check_reference(name: str, kind: Reference, *, project: Project, operator: bool = False) -> str:
    schemes = [scheme for scheme in _SCHEMES[kind] if operator or scheme != "path"]
    scheme, _colon, rest = name.partition(":")
    candidates = [(scheme, rest)] if scheme in schemes else [(each, name) for each in schemes]
    for scheme, rest in candidates:
        if rest.isprintable() and rest and (found := _FINDERS[scheme](project, rest)):
            return f"{scheme}:{found}"
    if kind is Reference.MODEL and _HUB_NAME.fullmatch(name):
        return name
    raise InputError(_refusal(name, kind, project, operator))


def reference_choices(kind: Reference, project: Project) -> list[str]:
    """The project's own things that an option of this kind could name."""
    resources = list(Resource.objects.filter(project=project))
    if kind is Reference.FILE:
        return [resource.reference for resource in resources]
    datasets = Dataset.objects.filter(project=project).values_list("name", flat=True)
    if kind is Reference.CORPUS:
        return [*(resource.reference for resource in resources), *datasets]
    if kind is Reference.DATASET:
        return [*datasets, *(each.reference for each in resources if not each.is_archive)]
    return [each.reference for each in Checkpoint.objects.ready(project).only("name")]


def named_checkpoint(reference: str, project: Project) -> Checkpoint | None:
    """The checkpoint that a checked reference names, if it names one."""
    scheme, _colon, name = reference.partition(":")
    if scheme != "checkpoint":
        return None
    return Checkpoint.objects.ready(project).filter(name=name).first()


def contents_of(reference: str, project: Project) -> str:
    """What a checkpoint or an upload holds, since a deleted one's name can be used again."""
    if checkpoint := named_checkpoint(reference, project):
        return checkpoint.folder
    scheme, _colon, name = reference.partition(":")
    uploads = Resource.objects.filter(project=project, name=name.partition("/")[0])
    resource = uploads.first() if scheme == "file" else None
    return resource.sha256 if resource else ""


def path_within(root: Path | None, inner: str) -> Path | None:
    """What exists at `inner` below `root`, unless `..` or a link leads out of it."""
    if root is None:
        return None
    path = Path(os.path.realpath(root / inner))
    return path if path.is_relative_to(root.resolve()) and _exists(path) else None


def _exists(path: Path) -> bool:
    # `Path.exists` raises for a name that is too long.
    return os.access(path, os.F_OK)


def _own_name(project: Project, name: str) -> str:
    return name.removeprefix(f"{project.name}/")


def _find_checkpoint(project: Project, name: str) -> str | None:
    found = Checkpoint.objects.filter(project=project, name=_own_name(project, name)).first()
    if found and not found.is_ready:
        raise InputError(
            _("The checkpoint %(name)s has not finished training.") % {"name": found.name}
        )
    return found.name if found else None


def _find_dataset(project: Project, name: str) -> str | None:
    name = _own_name(project, name)
    return name if Dataset.objects.filter(project=project, name=name).exists() else None


def _find_upload(project: Project, name: str) -> str | None:
    exists = Resource.objects.filter(project=project, name=name.partition("/")[0]).exists()
    return name if exists and ".." not in PurePosixPath(name).parts else None


def _find_shared_folder(project: Project, name: str) -> str | None:
    root: Path | None = settings.MODELS_DIR
    path = path_within(root, name)
    return path.relative_to(root.resolve()).as_posix() if root and path else None


def _find_path(project: Project, name: str) -> str | None:
    path = Path(name).expanduser() if name.startswith("~/") else Path(name)
    return os.path.abspath(path) if _exists(path) else None  # noqa: PTH100 (keeps a link's name)


_FINDERS = {
    "checkpoint": _find_checkpoint,
    "dataset": _find_dataset,
    "file": _find_upload,
    "folder": _find_shared_folder,
    "path": _find_path,
}


def _refusal(name: str, kind: Reference, project: Project, operator: bool) -> str:
    causes = {
        Reference.MODEL: _("“%(name)s” is not a Hugging Face name or a checkpoint of the project."),
        Reference.CHECKPOINT: _("“%(name)s” is not a checkpoint of the project. Train one first."),
        Reference.DATASET: _("“%(name)s” is not a dataset or an uploaded file of the project."),
        Reference.FILE: _("“%(name)s” is not one of the project's files. Upload it under Models."),
    }
    causes[Reference.CORPUS] = causes[Reference.DATASET]
    parts = [causes[kind] % {"name": name[:200]}]
    if operator:
        parts.append(_("No file or folder has that path either."))
    elif "/" in name or "\\" in name:
        parts.append(_("Paths on the server can be named only under METAPHORUM_MODELS_DIR."))
    if choices := reference_choices(kind, project)[:20]:
        parts.append(_("The project has: %(names)s.") % {"names": ", ".join(choices)})
    return " ".join(parts)
