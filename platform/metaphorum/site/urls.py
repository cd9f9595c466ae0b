"""Routes, gathered from each app's `urls` (pages) and `api` modules."""

from importlib.util import find_spec

from django.conf import settings
from django.urls import URLResolver, include, path
from django.views.i18n import set_language
from drf_spectacular.views import SpectacularJSONAPIView


def _routes(module: str, prefix: str) -> list[URLResolver]:
    names = (f"{app}.{module}" for app in settings.OWN_APPS)
    return [path(prefix, include(name)) for name in names if find_spec(name)]


urlpatterns = [
    # First, because nearly every request is an annotator's.
    *sorted(_routes("urls", ""), key=lambda routes: routes.app_name != "workbench"),
    *_routes("api", "api/v1/"),
    path(
        "api/v1/schema/",
        SpectacularJSONAPIView.as_view(authentication_classes=[]),
        name="api-schema",
    ),
    path("language/", set_language, name="set-language"),
]

handler400 = "metaphorum.ui.error_pages.bad_request"
handler404 = "metaphorum.projects.api_base.not_found"
handler500 = "metaphorum.ui.error_pages.server_error"
