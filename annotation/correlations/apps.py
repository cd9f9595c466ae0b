from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class CorrelationsConfig(AppConfig):
    name = "annotation.correlations"

    def ready(self) -> None:
        from metaphorum.ui.navigation import register_tab

        register_tab(
            "round",
            _("Metrics"),
            "correlations:metrics",
            order=25,
            when=lambda round: not round.is_draft and round.dataset_id is not None,
        )
