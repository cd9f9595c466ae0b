from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class PlanningConfig(AppConfig):
    name = "annotation.planning"

    def ready(self) -> None:
        from annotation.planning.panels import launch_panel
        from metaphorum.projects.navigation import register_panel, register_tab

        register_tab("project", _("Planner"), "planning:planner", order=25, stage="rounds")
        register_panel("round-launch", launch_panel, order=10)
