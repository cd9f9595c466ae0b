"""The run that a round repeats, for its report."""

from annotation.bundles.models import Repetition
from annotation.rounds.models import Round
from annotation.stats.study import Run


def original_run(round: Round) -> Run | None:
    repetition = Repetition.objects.filter(round=round).first()
    return Run(**repetition.original) if repetition else None
