from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class BundlesConfig(AppConfig):
    name = "annotation.bundles"

    def ready(self) -> None:
        from annotation.bundles.views import repetition_panel
        from metaphorum.jobs.kinds import register_job_kind
        from metaphorum.projects.navigation import register_panel, register_tab

        for kind in ("export", "import"):
            run = f"annotation.bundles.jobs:run_{kind}"
            register_job_kind(f"bundles.{kind}", queue="default", run=run)
        register_panel("round-launch", repetition_panel, order=5)
        register_tab(
            "round",
            _("Write-up and bundle"),
            "bundles:publish",
            order=60,
            stage="publish",
            when=lambda round: not round.is_draft,
        )
