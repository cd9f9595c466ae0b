from django.apps import AppConfig
from django.core.signals import request_started
from django.db.backends.signals import connection_created
from django.utils.translation import gettext_lazy as _


class OperationsConfig(AppConfig):
    name = "metaphorum.operations"

    def ready(self) -> None:
        from metaphorum.corpora.corrections import FOLLOWERS
        from metaphorum.jobs.kinds import register_periodic
        from metaphorum.operations.connections import plan_once, spare_the_health_check
        from metaphorum.operations.departures import follow_role, revoke_links
        from metaphorum.operations.write_queue import queue_writers
        from metaphorum.projects.access import MANAGERS
        from metaphorum.projects.accounts import access_ended
        from metaphorum.projects.members import role_given
        from metaphorum.projects.navigation import register_panel, register_tab

        connection_created.connect(queue_writers)
        connection_created.connect(plan_once)
        request_started.connect(spare_the_health_check)
        access_ended.connect(revoke_links)
        role_given.connect(follow_role)
        register_periodic("operations.backup", 30, f"{self.name}.backups.schedule:back_up_if_due")
        register_periodic(
            "operations.upgrade_backups",
            3600,
            f"{self.name}.backups.schedule:remove_old_upgrade_backups",
        )
        register_periodic("operations.tidy", 3600, f"{self.name}.housekeeping:remove_expired_rows")
        register_tab(
            "project", _("Privacy"), "operations:erase", order=75, stage="settings", roles=MANAGERS
        )
        register_periodic("operations.purge", 30, f"{self.name}.upkeep.purge:purge_due")
        FOLLOWERS.append(f"{self.name}.upkeep.kept_texts:DeletedRounds")
        register_panel("project-top", "operations/_archived_notice.html")
        for scope in ("project", "dataset", "round"):
            label = _("Rename or delete") if scope == "round" else _("General")
            route = f"operations:{scope}-settings"
            register_tab(scope, label, route, order=10, stage="settings", roles=MANAGERS)
