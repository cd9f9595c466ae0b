"""Sending mined sentences to a labelling round, which closes the loop from model to labels."""

from annotation.rounds.drafting import create_round
from annotation.rounds.models import Round
from metaphorum.corpora.models import Dataset
from metaphorum.projects.models import User


def send_to_labelling(
    *, dataset: Dataset, name: str | None = None, user: User | None = None
) -> Round:
    """A draft under CMC's protocol. Launching stays a step of its own, since it can cost money."""
    return create_round(
        project=dataset.project,
        name=name or dataset.name,
        dataset=dataset.name,
        settings={"preset": "cmc-labelling"},
        user=user,
    )
