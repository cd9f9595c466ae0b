from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _

JUDGE_JOB = "judges.run"


class JudgesConfig(AppConfig):
    name = "annotation.judges"

    def ready(self) -> None:
        from metaphorum.corpora.corrections import FOLLOWERS
        from metaphorum.jobs.kinds import register_job_kind
        from metaphorum.projects.navigation import register_tab

        FOLLOWERS.append("annotation.judges.corrections:Verdicts")
        register_job_kind(JUDGE_JOB, run="annotation.judges.runs:run")
        register_tab(
            "round",
            _("Model judges"),
            "judges:list",
            order=36,
            stage="people",
            used=lambda round: round.judges.exists(),
            when=lambda round: not round.is_draft,
        )
