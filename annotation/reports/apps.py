from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class ReportsConfig(AppConfig):
    name = "annotation.reports"

    def ready(self) -> None:
        from metaphorum.corpora.models import Metric
        from metaphorum.jobs.kinds import register_job_kind
        from metaphorum.projects.navigation import register_panel, register_tab

        register_job_kind("reports.compute", queue="default", run="annotation.reports.storing:run")
        register_tab(
            "round",
            _("Report"),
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
            when=lambda round: not round.is_draft and round.dataset_id is not None,
        )
        register_panel("round-export", "reports/downloads.html")
