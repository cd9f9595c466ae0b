from django.apps import AppConfig


class RunsConfig(AppConfig):
    name = "generation.runs"

    def ready(self) -> None:
        from metaphorum.jobs.kinds import register_job_kind

        register_job_kind("runs.generate", queue="gpu", run="generation.runs.generation_job:run")
        register_job_kind("runs.train", queue="gpu", run="generation.runs.training_job:run")
        register_job_kind("runs.try", queue="gpu", run="generation.runs.trying:run")
