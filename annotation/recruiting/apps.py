from typing import TYPE_CHECKING

from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _

if TYPE_CHECKING:
    from annotation.rounds.models import Round

SECONDS_BETWEEN_SYNCS = 30


class RecruitingConfig(AppConfig):
    name = "annotation.recruiting"

    def ready(self) -> None:
        from annotation.recruiting import panels
        from annotation.recruiting.channel import CHANNELS
        from annotation.recruiting.screening.hidden import hidden_gold_detour
        from annotation.recruiting.screening.settings import SECTION
        from annotation.rounds.engine.hooks import detours
        from annotation.rounds.sections import SECTIONS
        from metaphorum.jobs.kinds import register_job_kind, register_periodic
        from metaphorum.projects.access import MANAGERS
        from metaphorum.projects.navigation import register_panel, register_tab

        CHANNELS.register("link", f"{self.name}.link.channel.OpenLink")
        CHANNELS.register("mturk", f"{self.name}.mturk.channel.MTurk")
        CHANNELS.register("prolific", f"{self.name}.prolific.channel.Prolific")
        SECTIONS[SECTION] = f"{self.name}.screening.section:attach_screening"
        register_job_kind("recruiting.sync", run=f"{self.name}.sync:run_sync")
        register_periodic(
            "recruiting.sync",
            SECONDS_BETWEEN_SYNCS,
            f"{self.name}.sync_schedule:sync_due_campaigns",
        )

        detours.append(hidden_gold_detour)

        register_panel("round-cost", panels.cost_estimate)
        register_panel("round-overview", panels.money_summary)
        for order, label, route, used in (
            (32, _("Screening"), "recruiting:screening", _screens),
            (34, _("Recruiting"), "recruiting:overview", None),
        ):
            register_tab(
                "round",
                label,
                route,
                order=order,
                stage="people",
                roles=MANAGERS,
                when=_takes_annotators,
                used=used,
            )
        register_tab(
            "project",
            _("Pools"),
            "recruiting:pools",
            order=55,
            stage="people",
            roles=MANAGERS,
            when=panels.has_pools,
        )


def _takes_annotators(round: "Round") -> bool:
    return not round.imported


def _screens(round: "Round") -> bool:
    """A draft shows the page in any case, as screening cannot be added after launch."""
    from annotation.recruiting.screening.settings import screening_of

    return round.is_draft or screening_of(round) is not None
