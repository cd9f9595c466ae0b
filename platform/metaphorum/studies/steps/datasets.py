"""Steps that build a new dataset: a corpus, mined sentences, target words or pairs."""

from typing import Any

from django.utils.translation import gettext as _

from generation.mining.options import BuildOptions, DrawOptions, MineOptions
from generation.mining.starting import start_building, start_drawing, start_mining
from generation.pairing.building import start_build
from generation.pairs.builders import BUILDERS
from metaphorum.jobs.attempt import RunningJob
from metaphorum.jobs.models import Job
from metaphorum.projects.models import Project
from metaphorum.projects.names import check_name
from metaphorum.studies.models import Study
from metaphorum.studies.names import Names
from metaphorum.studies.steps.base import Step, asker, dataset_of, has_dataset


class _NewDataset(Step):
    name: str

    @property
    def products(self) -> list[str]:
        return [f"dataset:{check_name(self.name)}"]

    def is_there(self, project: Project) -> bool:
        return has_dataset(project, self.name)


class BuildCorpus(_NewDataset):
    @property
    def title(self) -> str:
        return _("Build the corpus %(name)s") % {"name": self.name}

    def check(self, names: Names) -> dict[str, Any]:
        return names.options(BuildOptions, self.options)

    def start(self, study: Study, job: RunningJob) -> Job:
        return start_building(
            project=job.project, name=self.name, options=self.options, **asker(study, job)
        )


class Mine(_NewDataset):
    dataset: str

    @property
    def title(self) -> str:
        return _("Mine metaphors into %(name)s") % {"name": self.name}

    def check(self, names: Names) -> dict[str, Any]:
        names.dataset(self.dataset)
        return names.options(MineOptions, self.options)

    def start(self, study: Study, job: RunningJob) -> Job:
        source = dataset_of(job.project, self.dataset)
        return start_mining(
            dataset=source, name=self.name, options=self.options, **asker(study, job)
        )


class DrawTargets(_NewDataset):
    dataset: str

    @property
    def title(self) -> str:
        return _("Draw target words into %(name)s") % {"name": self.name}

    def check(self, names: Names) -> dict[str, Any]:
        names.dataset(self.dataset)
        return names.options(DrawOptions, self.options)

    def start(self, study: Study, job: RunningJob) -> Job:
        source = dataset_of(job.project, self.dataset)
        return start_drawing(dataset=source, name=self.name, options=self.options, user=job.user)


class BuildPairs(_NewDataset):
    builder: str
    append: bool = False

    @property
    def can_repeat(self) -> bool:
        return self.append

    @property
    def title(self) -> str:
        return _("Build the pairs %(name)s") % {"name": self.name}

    def check(self, names: Names) -> dict[str, Any]:
        return names.options(BUILDERS.get(self.builder).options, self.options)

    def start(self, study: Study, job: RunningJob) -> Job:
        return start_build(
            project=job.project,
            builder=self.builder,
            dataset=self.name,
            options=self.options,
            append=self.append,
            **asker(study, job),
        )
