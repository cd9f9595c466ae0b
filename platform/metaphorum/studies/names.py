"""Checking what a step names, before the steps that make some of those things have run."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from django.utils.translation import gettext as _

from generation.modelling.options import Options, Reference, parse_options
from generation.runs.references import check_reference, map_references
from metaphorum.corpora.models import Dataset
from metaphorum.errors import InputError
from metaphorum.projects.models import Project
from metaphorum.projects.names import find_named
from metaphorum.studies.contents import Contents

_MADE_AS = {
    Reference.DATASET: ["dataset"],
    Reference.MODEL: ["checkpoint"],
    Reference.CHECKPOINT: ["checkpoint"],
    Reference.FILE: ["file"],
    Reference.CORPUS: ["file", "dataset"],
}


@dataclass
class Names:
    project: Project
    data: str
    operator: bool
    # The digests of the earlier steps, under what they make, such as `checkpoint:tuned`.
    made: dict[str, list[str]] = field(default_factory=dict)
    generators: dict[str, str] = field(default_factory=dict)
    # The settings of the systems that earlier steps generate, by dataset and name.
    systems: dict[str, dict[str, dict[str, Any]]] = field(default_factory=dict)
    # The datasets whose systems are not known until a file of outputs has been read.
    with_imported_outputs: set[str] = field(default_factory=set)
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
        for scheme in _MADE_AS[kind]:
            if self.builds_on(product := f"{scheme}:{name.removeprefix(f'{scheme}:')}"):
                return product
        is_file = "file" in _MADE_AS[kind]
        if name.startswith("data:") or (is_file and self.data and ":" not in name):
            return self._in_data_folder(name.removeprefix("data:"), kind)
        return self._use(name, kind)

    def _in_data_folder(self, name: str, kind: Reference) -> str:
        scheme, _colon, folder = self.data.partition(":")
        if not folder:
            raise InputError(_("“%(name)s” needs a data folder. Name one.") % {"name": name})
        for stored_as in (name, f"{name}.gz"):
            with suppress(InputError):
                return self._use(f"{scheme}:{Path(folder, stored_as).as_posix()}", kind)
        raise _lacking(folder, name)

    def _use(self, name: str, kind: Reference) -> str:
        checked = check_reference(name, kind, project=self.project, operator=self.operator)
        fingerprint = self._contents.fingerprint(checked)
        if fingerprint is None:
            raise _lacking(*checked.removeprefix("file:").partition("/")[::2])
        self.used.append(fingerprint)
        return checked

    @cached_property
    def _contents(self) -> Contents:
        return Contents(self.project)


def _lacking(folder: str, name: str) -> InputError:
    return InputError(
        _("The data folder %(folder)s has no “%(name)s”. Add it, or name another folder.")
        % {"folder": folder, "name": name}
    )
