from django.apps import AppConfig


class ImportsConfig(AppConfig):
    name = "annotation.imports"

    def ready(self) -> None:
        from annotation.imports.kind import JUDGMENTS, VERDICTS
        from metaphorum.corpora.importing.kinds import register_import_kind
        from metaphorum.projects.access import MANAGERS
        from metaphorum.projects.navigation import register_panel

        register_import_kind(JUDGMENTS)
        register_import_kind(VERDICTS)
        register_panel("round-overview", "imports/dataset_panel.html", order=20, roles=MANAGERS)
