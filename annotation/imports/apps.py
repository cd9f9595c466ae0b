from django.apps import AppConfig


class ImportsConfig(AppConfig):
    name = "annotation.imports"

    def ready(self) -> None:
        from annotation.imports.kind import JUDGMENTS, VERDICTS
        from metaphorum.corpora.importing.kinds import register_import_kind

        register_import_kind(JUDGMENTS)
        register_import_kind(VERDICTS)
