import pytest

from annotation.rounds.models import Judgment
from annotation.rounds.people import invite


@pytest.fixture
def link_to():
    def new_link(round):
        (link,) = invite(round=round, count=1, simulated=True).values()
        return link

    return new_link


@pytest.fixture
def stored():
    """Each question and value that stands now, in the order of saving."""
    current = Judgment.objects.filter(current=True).order_by("id")
    return lambda: list(current.values_list("question", "value"))
