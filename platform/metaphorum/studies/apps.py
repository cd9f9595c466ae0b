from pkgutil import resolve_name

from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _

STUDY_JOB = "studies.run"
STEP_JOB = "studies.step"
TAGGING_JOB = "studies.tag"


class StudiesConfig(AppConfig):
    name = "metaphorum.studies"

    def ready(self) -> None:

        from metaphorum.jobs.kinds import register_job_kind
        from metaphorum.projects.navigation import register_panel, register_tab
        from metaphorum.studies.demo import is_demo
        from metaphorum.studies.models import Study

        register_job_kind(STUDY_JOB, run="metaphorum.studies.running:run_study")
        register_job_kind(STEP_JOB, run="metaphorum.studies.running:run_step")
        register_job_kind(TAGGING_JOB, queue="gpu", run="metaphorum.studies.tagging:run_tagging")
        register_panel(
            "round-prefill",
            lambda request, round: resolve_name("metaphorum.studies.tagging:tagger_form")(
                request, round
            ),
        )
        register_tab("project", _("What to try"), "studies:tour", order=5, when=is_demo)
        register_tab(
            "project",
            _("Studies"),
            "studies:list",
            order=35,
            stage="rounds",
            used=lambda project: Study.objects.filter(project=project).exists(),
        )
        register_panel("mined-actions", "studies/_label_mined.html")
