"""Checking what a step names, before the steps that make some of those things have run."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from django.utils.translation import gettext as _

from generation.modelling.options import Options, Reference, parse_options
from generation.runs.models import Resource
from generation.runs.references import check_reference, map_references
from generation.runs.resolving import resolve_reference
from metaphorum.corpora.models import Dataset
from metaphorum.errors import InputError
from metaphorum.projects.models import Project
from metaphorum.projects.naming import find_named

_MADE_AS = {
    Reference.DATASET: "dataset",
    Reference.MODEL: "checkpoint",
    Reference.CHECKPOINT: "checkpoint",
    Reference.FILE: "file",
}


@dataclass
class Names:
    project: Project
    data: str
    operator: bool
    # The digests of the earlier steps, under what they make, such as `checkpoint:tuned`.
    made: dict[str, list[str]] = field(default_factory=dict)
    generators: dict[str, str] = field(default_factory=dict)
    # The digests of the steps and files that the current step has named.
    used: list[str] = field(default_factory=list)

    def options(self, model: type[Options], values: Mapping[str, Any]) -> dict[str, Any]:
        """Only the options that were given, since a checkpoint may supply others."""
        checked = map_references(parse_options(model, values), self.reference)
        return checked.model_dump(mode="json", include=set(values))

    def dataset(self, name: str) -> None:
        if not self.builds_on(f"dataset:{name}"):
            find_named(Dataset.objects.filter(project=self.project), name, "dataset")

    def builds_on(self, product: str) -> bool:
        self.used += self.made.get(product, [])
        return product in self.made

    def reference(self, name: str, kind: Reference) -> str:
        scheme = _MADE_AS[kind]
        if self.builds_on(product := f"{scheme}:{name.removeprefix(f'{scheme}:')}"):
            return product
        if name.startswith("data:") or (kind is Reference.FILE and self.data and ":" not in name):
            checked = self._in_data_folder(name.removeprefix("data:"), kind)
        else:
            checked = check_reference(name, kind, project=self.project, operator=self.operator)
        self.used.append(self._contents(checked))
        return checked

    def _in_data_folder(self, name: str, kind: Reference) -> str:
        scheme, _colon, folder = self.data.partition(":")
        if not folder:
            raise InputError(_("“%(name)s” needs a data folder. Name one.") % {"name": name})
        reference = f"{scheme}:{Path(folder, name).as_posix()}"
        try:
            return check_reference(reference, kind, project=self.project, operator=self.operator)
        except InputError:
            raise InputError(
                _("The data folder %(folder)s has no “%(name)s”. Add it, or name another folder.")
                % {"folder": folder, "name": name}
            ) from None

    def _contents(self, reference: str) -> str:
        """A file's hash, wherever it lies. Anything else is known by its name alone."""
        scheme, _colon, name = reference.partition(":")
        if scheme == "file":
            return Resource.objects.get(project=self.project, name=name.partition("/")[0]).sha256
        if scheme in ("path", "folder"):
            path = Path(resolve_reference(reference, Reference.FILE, project=self.project))
            if path.is_file():
                with path.open("rb") as stream:
                    return hashlib.file_digest(stream, "sha256").hexdigest()
        return ""
