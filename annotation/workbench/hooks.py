"""Where recruiting takes part in an annotator's visit."""

from collections.abc import Callable

from django.http import HttpRequest, HttpResponse

from annotation.rounds.engine.offers import Idle
from annotation.rounds.models import Participant


class WorkRequest(HttpRequest):
    """A request through a valid personal link."""

    participant: Participant
    work_url: str


gates: list[Callable[[WorkRequest], HttpResponse | None]] = []
"""Each gets every request to the link until all return None, which admits the participant."""

endings: list[Callable[[WorkRequest, Idle], HttpResponse | None]] = []
"""Each may replace the page that says why there is no task."""

finishers: list[Callable[[WorkRequest, HttpResponse], None]] = []
"""Each may change any response's headers, such as to let a marketplace frame it."""
