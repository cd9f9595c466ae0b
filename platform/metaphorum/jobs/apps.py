from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class JobsConfig(AppConfig):
    name = "metaphorum.jobs"

    def ready(self) -> None:
        from metaphorum.jobs.panels import unserved_queue_warning
        from metaphorum.projects.navigation import register_panel, register_tab

        register_tab(
            "project",
            _("Jobs"),
            "jobs:list",
            order=50,
            stage="data",
            when=lambda project: project.jobs.exists(),
        )
        register_panel("project-top", unserved_queue_warning)
