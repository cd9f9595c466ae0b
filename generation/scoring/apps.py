from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _

SCORE = "scoring.score"


class ScoringConfig(AppConfig):
    name = "generation.scoring"

    def ready(self) -> None:
        from metaphorum.jobs.kinds import register_job_kind
        from metaphorum.projects.navigation import register_tab

        register_job_kind(SCORE, queue="gpu", run="generation.scoring.job:run")
        register_tab("dataset", _("Scores"), "scoring:scores", order=40)
