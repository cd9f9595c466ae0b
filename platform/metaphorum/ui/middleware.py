from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.deprecation import MiddlewareMixin
from django.utils.http import url_has_allowed_host_and_scheme

from metaphorum.errors import InputError
from metaphorum.wording import for_page, on_page


class InputErrorMiddleware(MiddlewareMixin):
    """A refused action returns to the page that it came from, with the reason."""

    def __call__(self, request: HttpRequest) -> Any:
        if request.path_info.startswith("/api/"):
            return super().__call__(request)
        with on_page({}):
            return super().__call__(request)

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if not isinstance(error, InputError):
            return None
        cause = for_page(error, {})
        origin = request.headers.get("Referer", "")
        came_from_here = url_has_allowed_host_and_scheme(origin, {request.get_host()})
        if request.method == "POST" and came_from_here and request.user.is_authenticated:
            messages.error(request, cause)
            return redirect(origin)
        return render(request, "400.html", {"cause": cause}, status=400)
