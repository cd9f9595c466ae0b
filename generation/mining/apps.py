from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _

BUILD = "mining.build"
MINE = "mining.mine"
DRAW = "mining.draw_targets"


class MiningConfig(AppConfig):
    name = "generation.mining"

    def ready(self) -> None:
        from metaphorum.jobs.kinds import register_job_kind
        from metaphorum.projects.access import MANAGERS
        from metaphorum.projects.navigation import register_panel, register_tab

        register_job_kind(BUILD, queue="default", run="generation.mining.building:run")
        register_job_kind(MINE, queue="gpu", run="generation.mining.mining_job:run")
        # On the queue whose workers have the generation extra, and so the word segmenter.
        register_job_kind(DRAW, queue="gpu", run="generation.mining.drawing:run")
        register_tab("dataset", _("Corpus"), "mining:corpus", order=50)
        register_panel("models-actions", "mining/_build_button.html", roles=MANAGERS)
