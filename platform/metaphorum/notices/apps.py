from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class NoticesConfig(AppConfig):
    name = "metaphorum.notices"

    def ready(self) -> None:
        from metaphorum.jobs.kinds import register_periodic
        from metaphorum.projects.access import MANAGERS
        from metaphorum.projects.navigation import register_tab

        register_periodic("notices.events", 30, f"{self.name}.events:record_events")
        # Apart, so that a mail server that hangs does not hold up the webhook.
        register_periodic("notices.mail", 15, f"{self.name}.delivery:send_due_mail")
        register_periodic("notices.webhook", 15, f"{self.name}.delivery:send_due_webhooks")
        register_tab(
            "project", _("Notices"), "notices:list", order=72, stage="settings", roles=MANAGERS
        )
