from django.apps import AppConfig
from django.utils.translation import gettext_lazy


class PairingConfig(AppConfig):
    name = "generation.pairing"

    def ready(self) -> None:
        from generation.pairing import panels
        from metaphorum.jobs.kinds import register_job_kind
        from metaphorum.projects.access import MANAGERS
        from metaphorum.projects.navigation import register_panel, register_tab

        register_job_kind("pairing.build", queue="gpu", run="generation.pairing.build_job:run")
        register_panel("models-actions", "pairing/_build_button.html", roles=MANAGERS)
        register_tab(
            "dataset", gettext_lazy("Pairs"), "pairing:summary", order=20, when=panels.has_pairs
        )
