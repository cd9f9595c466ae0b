from django.apps import AppConfig
from django.utils.translation import get_language

from metaphorum.wording import follow_language


class UiConfig(AppConfig):
    name = "metaphorum.ui"

    def ready(self) -> None:
        follow_language(get_language)
