"""Paged lists, downloads and the way back."""

from collections.abc import Callable
from tempfile import SpooledTemporaryFile
from typing import Any, BinaryIO, cast

from django.core.paginator import Page, Paginator
from django.http import FileResponse, HttpRequest
from django.utils.http import url_has_allowed_host_and_scheme


def page_before(request: HttpRequest) -> str:
    """The page of this site that the request came from, if the browser says so."""
    origin = request.headers.get("Referer", "")
    return origin if url_has_allowed_host_and_scheme(origin, {request.get_host()}) else ""


def page_of(request: HttpRequest, rows: Any, size: int = 50) -> Page[Any]:
    return Paginator(rows, size).get_page(request.GET.get("page"))


def download(filename: str, write: Callable[[BinaryIO], object]) -> FileResponse:
    """The file is written in full first, so that a failure is never a short download."""
    stream = cast(BinaryIO, SpooledTemporaryFile(max_size=8 << 20))  # noqa: SIM115
    write(stream)
    stream.seek(0)
    return FileResponse(stream, as_attachment=True, filename=filename)
