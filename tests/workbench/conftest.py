import pytest

from annotation.rounds.models import Judgment


@pytest.fixture
def stored():
    """Each question and value that stands now, in the order of saving."""
    current = Judgment.objects.filter(current=True).order_by("id")
    return lambda: list(current.values_list("question", "value"))
