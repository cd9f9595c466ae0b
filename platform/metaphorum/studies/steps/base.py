"""What a step of a study is: one table of its file, done by one job."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any, TypedDict

from django.utils.translation import gettext as _
from pydantic import BaseModel, ConfigDict

from generation.modelling.options import Reference
from generation.runs.resolving import resolve_reference
from metaphorum.corpora.models import Dataset
from metaphorum.errors import InputError
from metaphorum.jobs.attempt import RunningJob
from metaphorum.jobs.models import Job
from metaphorum.projects.models import Project, User
from metaphorum.projects.names import find_named
from metaphorum.studies.apps import STEP_JOB
from metaphorum.studies.models import Study
from metaphorum.studies.names import Names


class Asker(TypedDict):
    user: User | None
    operator: bool


class Step(BaseModel, ABC):
    """Keys that a step does not declare are the options of what it runs."""

    model_config = ConfigDict(extra="allow", frozen=True)

    do: str

    @property
    def options(self) -> dict[str, Any]:
        return dict(self.model_extra or {})

    @property
    def can_repeat(self) -> bool:
        """False if it makes something new, which must not be there yet."""
        return False

    @property
    @abstractmethod
    def title(self) -> str: ...

    @property
    @abstractmethod
    def products(self) -> list[str]:
        """What it makes or adds to, such as `dataset:test`."""

    @abstractmethod
    def check(self, names: Names) -> dict[str, Any]:
        """The settings that change when its references are checked. Raises `InputError`."""

    @abstractmethod
    def is_there(self, project: Project) -> bool:
        """Whether the project has what it makes."""

    @abstractmethod
    def start(self, study: Study, job: RunningJob) -> Job:
        """Submit the job that does the work. `job` is the study's own."""

    def was_made_by(self, finished: Job) -> bool:
        """Whether the project still has what this job made, and not just something of its name."""
        return self.is_there(finished.project)

    def clashes(self, study: Study) -> bool:
        """Whether something in the project keeps it from running."""
        return not self.can_repeat and self.is_there(study.project)

    def can_resume(self, stopped: Job) -> bool:
        return True


class OwnStep(Step):
    """A step for whose work no other app has a job."""

    def start(self, study: Study, job: RunningJob) -> Job:
        return job.submit(kind=STEP_JOB, title=self.title, params={"step": self.model_dump()})

    @abstractmethod
    def run(self, job: RunningJob) -> dict[str, Any]: ...


def made_twice(step: Step) -> InputError:
    return InputError(
        _("An earlier step makes %(name)s too. Use another name.") % {"name": step.products[0]}
    )


def asker(study: Study, job: RunningJob) -> Asker:
    return {"user": job.user, "operator": study.operator}


def has_dataset(project: Project, name: str) -> bool:
    return Dataset.objects.filter(project=project, name=name).exists()


def path_of(project: Project, reference: str) -> Path:
    return Path(resolve_reference(reference, Reference.FILE, project=project))


def dataset_of(project: Project, name: str) -> Dataset:
    return find_named(Dataset.objects.filter(project=project), name, "dataset")
