"""Steps that read a published file into a dataset."""

from pathlib import Path
from typing import Any

from django.utils.translation import gettext as _
from pydantic import create_model

from generation.modelling.options import Options, Reference, parse_options
from metaphorum.corpora.importing.base import Import
from metaphorum.corpora.importing.kinds import IMPORT_KINDS, ImportKind
from metaphorum.corpora.importing.options import options_of
from metaphorum.jobs.attempt import RunningJob
from metaphorum.projects.models import Project
from metaphorum.projects.names import check_name
from metaphorum.studies.marked_pairs import marked_pairs_table
from metaphorum.studies.names import Names
from metaphorum.studies.steps.base import OwnStep, dataset_of, has_dataset, path_of
from metaphorum.tables import Table, open_table
from metaphorum.tables.options import options_from_arguments

_TYPES = {"text": str, "list": list[str], "number": int, "flag": bool}


class ImportTable(OwnStep):
    dataset: str
    file: str

    @property
    def can_repeat(self) -> bool:
        return True

    @property
    def kind(self) -> ImportKind:
        return IMPORT_KINDS["outputs" if self.do == "import-outputs" else "items"]

    @property
    def title(self) -> str:
        names = {"file": Path(self.file.rpartition(":")[2]).name, "name": self.dataset}
        if self.kind.name == "outputs":
            return _("Import the outputs in %(file)s into %(name)s") % names
        return _("Import %(file)s into %(name)s") % names

    @property
    def products(self) -> list[str]:
        outputs = [f"outputs:{self.dataset}"] if self.kind.name == "outputs" else []
        return [f"dataset:{self.dataset}", *outputs]

    def check(self, names: Names) -> dict[str, Any]:
        check_name(self.dataset)
        if self.kind.name == "outputs":
            names.with_imported_outputs.add(self.dataset)
        fields: dict[str, Any] = {
            name: (_TYPES[option.type], None) for name, option in options_of(self.kind).items()
        }
        model = create_model("Reading", __base__=Options, **fields)
        options = parse_options(model, self.options).model_dump(exclude_unset=True)
        options_from_arguments(options)
        return options | {"file": names.reference(self.file, Reference.FILE)}

    def is_there(self, project: Project) -> bool:
        return has_dataset(project, self.dataset)

    def run(self, job: RunningJob) -> dict[str, Any]:
        request = Import(
            job.project,
            self.dataset,
            self._table(job.project),
            job.user,
            fence=job.fenced,
            progress=job.progress,
            owner=str(job.id),
        )
        imported = self.kind.start(request)
        for line in imported.reading.lines():
            job.log(line)
        url = dataset_of(job.project, self.dataset).get_absolute_url()
        return {**imported.to_json(), "url": url}

    def _table(self, project: Project) -> Table:
        return open_table(path_of(project, self.file), options_from_arguments(self.options))


class ImportMarkedPairs(ImportTable):
    metaphors: str

    def check(self, names: Names) -> dict[str, Any]:
        parse_options(Options, self.options)
        return super().check(names) | {"metaphors": names.reference(self.metaphors, Reference.FILE)}

    def _table(self, project: Project) -> Table:
        return marked_pairs_table(path_of(project, self.file), path_of(project, self.metaphors))
