"""The step in which a model judges a round. A manager must have launched that round."""

from typing import Any

from django.utils.translation import gettext as _

from annotation.judges.models import Judge
from annotation.judges.runs import parse_judge_options, start_judge
from annotation.judges.storage import checked_name
from annotation.rounds.models import rounds_of
from generation.modelling.options import Reference
from metaphorum.chat.calls import hosted_model
from metaphorum.chat.endpoints import is_hosted
from metaphorum.errors import InputError
from metaphorum.jobs.attempt import RunningJob
from metaphorum.jobs.models import Job
from metaphorum.projects.models import Project
from metaphorum.projects.names import find_named
from metaphorum.studies.models import Study
from metaphorum.studies.names import Names
from metaphorum.studies.steps.base import Step, asker


class RunJudge(Step):
    round: str
    name: str

    @property
    def title(self) -> str:
        return _("Judge %(round)s with “%(judge)s”") % {"round": self.round, "judge": self.name}

    @property
    def products(self) -> list[str]:
        return [f"judge:{self.round}/{checked_name(self.name)}"]

    def check(self, names: Names) -> dict[str, Any]:
        if not names.builds_on(f"round:{self.round}"):
            find_named(rounds_of(names.project), self.round, "round")
        model = parse_judge_options(self.options).model
        if is_hosted(model):
            return {"model": hosted_model(model, names.project).name}
        return {"model": names.reference(model, Reference.MODEL)}

    def is_there(self, project: Project) -> bool:
        judges = Judge.objects.filter(round__project=project, round__name=self.round)
        return judges.filter(name=self.name.strip(), published=True).exists()

    def start(self, study: Study, job: RunningJob) -> Job:
        round = find_named(rounds_of(job.project), self.round, "round")
        if round.is_draft:
            raise InputError(
                _("Launch the round %(name)s, and then run the study again to have it judged.")
                % {"name": round.name}
            )
        return start_judge(round=round, name=self.name, options=self.options, **asker(study, job))
