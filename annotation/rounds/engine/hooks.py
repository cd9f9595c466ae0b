"""Where other apps take part in assignment. Both hooks run in the annotator's transaction."""

from collections.abc import Callable

from annotation.rounds.models import Participant

Detour = Callable[[Participant], int | None]
AfterAnswer = Callable[[Participant, int], None]

detours: list[Detour] = []
"""Each may return the ID of a hidden gold task, which is offered before the next real one."""

after_answer: list[AfterAnswer] = []
"""Each gets the participant and the task's ID, once an answer or a correction is stored."""
