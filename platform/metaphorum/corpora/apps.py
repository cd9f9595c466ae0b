from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class CorporaConfig(AppConfig):
    name = "metaphorum.corpora"

    def ready(self) -> None:
        from metaphorum.jobs.kinds import register_job_kind, register_periodic
        from metaphorum.projects.navigation import register_tab

        register_tab(
            "project",
            _("Datasets"),
            "corpora:list",
            order=20,
            stage="data",
            also=("corpora:upload",),
        )
        register_tab("dataset", _("Items"), "corpora:detail", order=10)
        uploads = "metaphorum.corpora.importing.uploads"
        form = "metaphorum.corpora.pages.uploading:form_of_job"
        register_job_kind("corpora.import", run=f"{uploads}:run_import_job", form=form)
        register_periodic("corpora.purge-uploads", 3600, f"{uploads}:purge_uploads")
