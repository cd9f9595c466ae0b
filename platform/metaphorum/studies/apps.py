from django.apps import AppConfig


class StudiesConfig(AppConfig):
    name = "metaphorum.studies"

    def ready(self) -> None:
        from django.template.loader import render_to_string

        from metaphorum.ui.navigation import register_panel

        register_panel(
            "mined-actions",
            lambda request, dataset: render_to_string(
                "studies/_label_mined.html", {"dataset": dataset}, request
            ),
        )
