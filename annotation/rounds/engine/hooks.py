"""Where other apps take part in assignment, inside the annotator's transaction."""

from collections.abc import Callable

from annotation.rounds.models import Participant

detours: list[Callable[[Participant, bool], int | None]] = []
"""Each may return the ID of a hidden gold task, which is offered before the next real one.

The second argument says that it was not asked while they were inside a document.
"""
