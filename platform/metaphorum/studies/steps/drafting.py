"""The step that drafts a round. Launching is left to a manager, since it can cost money."""

from pathlib import Path
from typing import Any

from django.utils.translation import gettext as _

from annotation.rounds.drafting import check_guidelines, create_round
from annotation.rounds.models import Round
from annotation.rounds.presets import load_preset
from annotation.rounds.protocol import parse_protocol
from annotation.rounds.sections import SECTIONS
from metaphorum.jobs.running import RunningJob
from metaphorum.projects.models import Project
from metaphorum.projects.naming import check_name
from metaphorum.studies.names import Names
from metaphorum.studies.steps.base import OwnStep


class DraftRound(OwnStep):
    name: str
    dataset: str

    @property
    def title(self) -> str:
        return _("Draft the round %(name)s") % {"name": self.name}

    @property
    def products(self) -> list[str]:
        return [f"round:{check_name(self.name)}"]

    def check(self, names: Names) -> dict[str, Any]:
        """All that can be checked while the systems do not exist yet."""
        names.dataset(self.dataset)
        names.builds_on(f"outputs:{self.dataset}")
        preset = self.options.get("preset")
        settings = {**(load_preset(str(preset)) if preset else {}), **self.options}
        check_guidelines(settings.pop("guidelines", ""))
        later = {"planned_pairs", *SECTIONS.all()}
        parse_protocol({key: value for key, value in settings.items() if key not in later})
        return {}

    def is_there(self, project: Project) -> bool:
        return Round.objects.filter(project=project, name=self.name).exists()

    def run(self, job: RunningJob) -> dict[str, Any]:
        scheme, _colon, folder = job.params["data"].partition(":")
        if "url" not in job.state:
            with job.fenced():
                round = create_round(
                    project=job.project,
                    name=self.name,
                    dataset=self.dataset,
                    settings=self.options,
                    folder=Path(folder) if scheme == "path" else None,
                    user=job.user,
                )
                job.save_state(url=round.get_absolute_url())
        summary = _("The round %(name)s is a draft, for a manager to review and launch.")
        return {"round": self.name, "summary": summary % {"name": self.name}, **job.state}
