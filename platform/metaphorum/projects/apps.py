from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class ProjectsConfig(AppConfig):
    name = "metaphorum.projects"

    def ready(self) -> None:
        from metaphorum.projects.access import MANAGERS
        from metaphorum.projects.navigation import register_tab

        register_tab("project", _("Members"), "projects:members", order=50, stage="people")
        register_tab(
            "project", _("Audit log"), "projects:audit", order=80, stage="settings", roles=MANAGERS
        )
