"""Steps that train a checkpoint, generate with one, and score the outputs."""

from typing import Annotated, Any

from django.utils.translation import gettext as _
from pydantic import StringConstraints

from generation.generators import get_generator
from generation.metrics.catalogue import make_plan
from generation.modelling.options import Reference
from generation.runs.checkpoints import start_training, training_options
from generation.runs.generator_choice import choose_generator, find_generator
from generation.runs.models import Checkpoint
from generation.runs.systems import recipe_of, refuse_other_system, start_generation
from generation.scoring.starting import start_scoring
from metaphorum.chat.calls import hosted_model
from metaphorum.chat.endpoints import is_hosted
from metaphorum.corpora.models import Metric, System
from metaphorum.errors import InputError
from metaphorum.jobs.attempt import RunningJob
from metaphorum.jobs.models import Job
from metaphorum.projects.models import Project
from metaphorum.projects.names import check_name
from metaphorum.studies.models import Study
from metaphorum.studies.names import Names
from metaphorum.studies.steps.base import Step, asker, dataset_of, made_twice


class Train(Step):
    name: str
    generator: str

    @property
    def title(self) -> str:
        return _("Train %(name)s") % {"name": self.name}

    @property
    def products(self) -> list[str]:
        return [f"checkpoint:{check_name(self.name)}"]

    def check(self, names: Names) -> dict[str, Any]:
        names.generators[f"checkpoint:{self.name}"] = self.generator
        return names.options(training_options(self.generator), self.options)

    def is_there(self, project: Project) -> bool:
        return Checkpoint.objects.ready(project).filter(name=self.name).exists()

    def was_made_by(self, finished: Job) -> bool:
        return Checkpoint.objects.ready(finished.project).filter(job=finished).exists()

    def can_resume(self, stopped: Job) -> bool:
        return Checkpoint.objects.filter(job=stopped).exists()

    def start(self, study: Study, job: RunningJob) -> Job:
        checkpoint = start_training(
            project=job.project,
            generator=self.generator,
            options=self.options,
            name=self.name,
            **asker(study, job),
        )
        assert checkpoint.job is not None
        return checkpoint.job


class Generate(Step):
    dataset: str
    system: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
    generator: str | None = None

    @property
    def can_repeat(self) -> bool:
        return True

    @property
    def title(self) -> str:
        return _("Generate “%(system)s” for %(dataset)s") % self.model_dump()

    @property
    def products(self) -> list[str]:
        return [f"system:{self.system}", f"outputs:{self.dataset}"]

    def check(self, names: Names) -> dict[str, Any]:
        names.dataset(self.dataset)
        given = self.options.get("model")
        model = given if isinstance(given, str) else ""
        if is_hosted(model) or (self.generator and get_generator(self.generator).is_hosted):
            hosted_model(model, names.project)
        elif model:
            model = names.reference(model, Reference.MODEL)
        generator, options = find_generator(
            self.generator or names.generators.get(model),
            model,
            project=names.project,
            operator=names.operator,
        )
        if not generator.generates:
            raise InputError(
                _("%(name)s writes no text. Choose another.") % {"name": generator.name}
            )
        settings = names.options(options, self.options) | {"generator": generator.name}
        earlier = names.systems.setdefault(self.dataset, {})
        if earlier.setdefault(self.system, settings) != settings:
            raise made_twice(self)
        return settings

    def is_there(self, project: Project) -> bool:
        systems = System.objects.filter(dataset__project=project, dataset__name=self.dataset)
        return systems.filter(name=self.system).exists()

    def clashes(self, study: Study) -> bool:
        """A system can gain outputs only from the very model and settings that began it."""
        project = study.project
        if not self.is_there(project):
            return False
        try:
            # This also refuses a checkpoint that is still to be trained, and so is another one.
            chosen = choose_generator(
                self.generator, self.options, project=project, operator=study.operator
            )
            dataset = dataset_of(project, self.dataset)
            refuse_other_system(dataset, self.system, recipe_of(*chosen, project))
        except InputError:
            return True
        return False

    def start(self, study: Study, job: RunningJob) -> Job:
        return start_generation(
            dataset=dataset_of(job.project, self.dataset),
            system=self.system,
            generator=self.generator,
            options=self.options,
            **asker(study, job),
        )


class Score(Step):
    dataset: str
    metrics: list[str]
    language: str = "auto"
    detokenise: bool = False

    @property
    def can_repeat(self) -> bool:
        return True

    @property
    def title(self) -> str:
        return _("Score the outputs of %(dataset)s") % {"dataset": self.dataset}

    @property
    def products(self) -> list[str]:
        return []

    def check(self, names: Names) -> dict[str, Any]:
        names.dataset(self.dataset)
        names.builds_on(f"outputs:{self.dataset}")
        plan = make_plan(self.metrics, self.options, self.language)
        return {
            family: names.options(type(plan.options[family]), given)
            for family, given in self.options.items()
        }

    def is_there(self, project: Project) -> bool:
        return Metric.objects.filter(dataset__project=project, dataset__name=self.dataset).exists()

    def start(self, study: Study, job: RunningJob) -> Job:
        return start_scoring(
            dataset=dataset_of(job.project, self.dataset),
            metrics=self.metrics,
            options=self.options,
            language=self.language,
            detokenise=self.detokenise,
            **asker(study, job),
        )
