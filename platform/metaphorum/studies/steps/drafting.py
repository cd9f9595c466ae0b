"""The step that drafts a round. Launching is left to a manager, since it can cost money."""

from collections.abc import Callable
from typing import Any

from django.utils.translation import gettext as _

from annotation.protocol.settings import parse_protocol
from annotation.recruiting.screening.section import GOLD_KEYS
from annotation.recruiting.screening.settings import SECTION
from annotation.rounds.drafting import check_guidelines, create_round, system_names, with_preset
from annotation.rounds.models import Round
from annotation.rounds.sections import SECTIONS
from generation.modelling.options import Reference
from metaphorum.corpora.models import Dataset
from metaphorum.errors import InputError
from metaphorum.jobs.attempt import RunningJob
from metaphorum.jobs.models import Job
from metaphorum.projects.models import Project
from metaphorum.projects.names import check_name
from metaphorum.studies.names import Names
from metaphorum.studies.steps.base import OwnStep, path_of
from metaphorum.tables import open_table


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
        names.dataset(self.dataset)
        names.builds_on(f"outputs:{self.dataset}")
        dataset = Dataset.objects.filter(project=names.project, name=self.dataset).first()
        settings = with_preset(self.options, dataset)
        check_guidelines(settings.pop("guidelines", ""))
        settings = {key: value for key, value in settings.items() if key not in SECTIONS}
        if self.dataset in names.with_imported_outputs:
            parse_protocol(settings | {"planned_pairs": []})
        else:
            self._check_systems(settings, names, dataset)
        return self._with_gold(lambda name: names.reference(name, Reference.FILE))

    def _check_systems(
        self, settings: dict[str, Any], names: Names, dataset: Dataset | None
    ) -> None:
        known = list(dict.fromkeys([*system_names(dataset), *names.systems.get(self.dataset, {})]))
        for name in parse_protocol({"systems": known, **settings}).systems:
            if name not in known:
                raise InputError(
                    _("No earlier step makes the system “%(name)s”. The systems: %(known)s.")
                    % {"name": name, "known": ", ".join(known) or "–"}
                )

    def _with_gold(self, change: Callable[[str], object]) -> dict[str, Any]:
        """The screening's settings, with each file of gold items that they name changed."""
        screening = self.options.get(SECTION)
        if not isinstance(screening, dict):
            return {}
        named = {key: screening.get(key) for key in GOLD_KEYS}
        files = {key: change(name) for key, name in named.items() if name and isinstance(name, str)}
        return {SECTION: screening | files}

    def is_there(self, project: Project) -> bool:
        return Round.objects.filter(project=project, name=self.name).exists()

    def was_made_by(self, finished: Job) -> bool:
        return Round.objects.filter(pk=finished.state.get("round")).exists()

    def run(self, job: RunningJob) -> dict[str, Any]:
        if "round" not in job.state:
            gold = self._with_gold(lambda name: open_table(path_of(job.project, name)))
            with job.fenced():
                round = create_round(
                    project=job.project,
                    name=self.name,
                    dataset=self.dataset,
                    settings=self.options | gold,
                    user=job.user,
                )
                job.save_state(round=round.pk, url=round.get_absolute_url())
        summary = _("The round %(name)s is a draft, for a manager to review and launch.")
        return {"summary": summary % {"name": self.name}, "url": job.state["url"]}
