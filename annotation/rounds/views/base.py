"""Finding the round that a page or an API call is about."""

from collections.abc import Callable, Collection
from functools import wraps
from typing import Any

from django.shortcuts import get_object_or_404

from annotation.rounds.models import rounds_of
from metaphorum.projects.access import MANAGERS, STAFF, ProjectRequest, View, project_view
from metaphorum.projects.models import Role


def round_view(
    read: Collection[Role] = STAFF, write: Collection[Role] = MANAGERS
) -> Callable[[View], View]:
    """Like `project_view`; the view also gets the round that `<slug:round>` names."""

    def decorate(view: View) -> View:
        @project_view(read, write)
        @wraps(view)
        def with_round(request: ProjectRequest, round: str, **arguments: Any) -> Any:
            found = get_object_or_404(rounds_of(request.project), name=round)
            return view(request, found, **arguments)

        return with_round

    return decorate
