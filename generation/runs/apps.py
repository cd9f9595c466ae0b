from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _

GENERATE = "runs.generate"
TRAIN = "runs.train"
TRY = "runs.try"


class RunsConfig(AppConfig):
    name = "generation.runs"

    def ready(self) -> None:
        from metaphorum.jobs.kinds import register_job_kind
        from metaphorum.projects.access import MANAGERS
        from metaphorum.projects.navigation import register_tab

        register_job_kind(GENERATE, queue="gpu", run="generation.runs.generation_job:run")
        register_job_kind(TRAIN, queue="gpu", run="generation.runs.training_job:run")
        register_job_kind(TRY, queue="gpu", run="generation.runs.trials:run")
        register_tab("project", _("Models"), "runs:models", order=30, stage="data")
        register_tab("dataset", _("Generate"), "runs:generate", order=30, roles=MANAGERS)
