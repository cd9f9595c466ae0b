from typing import TYPE_CHECKING

from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _

if TYPE_CHECKING:
    from annotation.rounds.models import Round


class ReportsConfig(AppConfig):
    name = "annotation.reports"

    def ready(self) -> None:
        from metaphorum.corpora.models import Metric
        from metaphorum.jobs.kinds import register_job_kind
        from metaphorum.projects.navigation import register_panel, register_tab

        register_job_kind("reports.compute", queue="default", run="annotation.reports.storing:run")
        register_tab(
            "round",
            _("Results"),
            "reports:results",
            order=20,
            stage="results",
            when=lambda round: not round.is_draft,
        )
        register_tab(
            "round",
            _("Explore metrics"),
            "reports:metrics",
            order=25,
            stage="results",
            used=lambda round: Metric.objects.filter(dataset=round.dataset_id).exists(),
            when=_rates_outputs,
        )
        register_panel("round-export", "reports/downloads.html")


def _rates_outputs(round: "Round") -> bool:
    if round.is_draft or round.dataset_id is None:
        return False
    has_means = any(c.positive or not c.is_categorical for c in round.protocol.criteria.values())
    return has_means and not round.protocol.is_labelling
