from typing import TYPE_CHECKING

from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _

if TYPE_CHECKING:
    from annotation.rounds.models import Round


class RoundsConfig(AppConfig):
    name = "annotation.rounds"

    def ready(self) -> None:
        from annotation.rounds.panels import lacking_panel, prefill_panel
        from metaphorum.corpora.corrections import AFTER_NEW_OUTPUTS, FOLLOWERS
        from metaphorum.jobs.kinds import register_job_kind, register_periodic
        from metaphorum.projects.access import MANAGERS, MEMBERS
        from metaphorum.projects.navigation import register_panel, register_tab

        register_job_kind(
            "rounds.launch", queue="default", run="annotation.rounds.lifecycle:run_launch"
        )
        register_periodic("rounds.expire", 20, "annotation.rounds.engine.places:expire_leases")
        register_periodic("rounds.snapshots", 60, "annotation.rounds.progress:refresh_snapshots")
        register_periodic(
            "rounds.weights", 10, "annotation.rounds.adaptive.refitting:refit_open_rounds"
        )
        register_periodic("rounds.pairs", 10, "annotation.rounds.adaptive.pairs:review_open_rounds")

        FOLLOWERS.append("annotation.rounds.corrections:Rounds")
        AFTER_NEW_OUTPUTS.append("annotation.rounds.corrections:what_rounds_lack")

        register_panel("round-notices", lacking_panel)
        register_panel("dataset-actions", "rounds/new_button.html", roles=MANAGERS)
        register_panel("round-launch", prefill_panel, order=80)
        register_tab(
            "project",
            _("All rounds"),
            "rounds:list",
            order=10,
            stage="rounds",
            roles=MEMBERS,
            also=("rounds:new", "bundles:repeat"),
        )
        register_tab("round", _("Overview"), "rounds:overview", order=10, stage="overview")
        register_tab(
            "round",
            _("Annotators"),
            "rounds:annotators",
            order=30,
            stage="people",
            roles=MANAGERS,
            when=_launched,
        )
        register_tab(
            "round", _("Spans"), "rounds:spans", order=32, stage="review", when=_collects_spans
        )
        register_tab(
            "round",
            _("Labels and flags"),
            "rounds:review",
            order=35,
            stage="review",
            when=lambda round: _launched(round) and bool(round.protocol.choice_labels),
        )
        register_tab(
            "round",
            _("Flags"),
            "rounds:review",
            order=35,
            stage="review",
            when=lambda round: _launched(round) and not round.protocol.choice_labels,
        )
        register_tab(
            "round", _("Protocol"), "rounds:protocol", order=5, stage="settings", when=_launched
        )
        for label, route in ((_("Protocol"), "edit"), (_("Questionnaire"), "questionnaire")):
            register_tab(
                "round",
                label,
                f"rounds:{route}",
                order=5,
                stage="settings",
                roles=MANAGERS,
                when=lambda round: round.is_draft and not round.imported,
            )
        register_tab(
            "round", _("Export"), "rounds:export", order=70, stage="publish", when=_launched
        )


def _launched(round: "Round") -> bool:
    return not round.is_draft


def _collects_spans(round: "Round") -> bool:
    from annotation.protocol.questions.spans import span_questions

    return _launched(round) and bool(span_questions(round.protocol.questions))
