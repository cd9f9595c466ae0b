from typing import Any

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.deprecation import MiddlewareMixin

from metaphorum.errors import InputError
from metaphorum.ui.responses import page_before
from metaphorum.wording import for_page, on_page

_SHORTEST_PROSE = 20


class InputErrorMiddleware(MiddlewareMixin):
    """A refused action returns to the page that it came from, with the reason."""

    def __call__(self, request: HttpRequest) -> Any:
        if request.path_info.startswith("/api/"):
            return super().__call__(request)
        with on_page({}):
            return super().__call__(request)

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if isinstance(error, Http404):
            _hand_back_prose(request)
        if not isinstance(error, InputError):
            return None
        cause = for_page(error, {})
        origin = page_before(request)
        if request.method == "POST" and origin and request.user.is_authenticated:
            messages.error(request, cause)
            _hand_back_prose(request)
            return redirect(origin)
        _hand_back_prose(request)
        return render(request, "400.html", {"cause": cause}, status=400)


def _hand_back_prose(request: HttpRequest) -> None:
    """The next page may no longer have the form, as when its round was closed or deleted."""
    if "csrfmiddlewaretoken" not in request.POST or not request.user.is_authenticated:
        return
    for name, sent in request.POST.items():
        text = str(sent).strip()
        is_prose = len(text) >= _SHORTEST_PROSE and (" " in text or not text.isascii())
        was_typed = request.POST.get(f"initial-{name}") != sent and not name.startswith("initial-")
        if is_prose and was_typed and "password" not in name:
            messages.info(request, text, extra_tags="typed")
