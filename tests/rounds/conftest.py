import pytest

from annotation.rounds.engine.offers import Offer
from tests.engine.driving import people


@pytest.fixture
def labelled(make_round):
    """A `cmc-labelling` round from each text's votes: m(etaphor), l(iteral), or - for a skip."""

    def make(votes, **settings):
        count = len(next(iter(votes.values())))
        round = make_round(
            list(votes), preset="cmc-labelling", annotators_per_unit=count, **settings
        )
        for place, person in enumerate(people(round, count)):
            while isinstance(offer := person.look(), Offer):
                answer = {"m": "metaphor", "l": "literal", "-": None}[
                    votes[offer.stimulus.input][place]
                ]
                person.send(offer, answer, action="answer" if answer else "skip")
        round.refresh_from_db()
        return round

    return make


@pytest.fixture
def rows():
    def as_dicts(table):
        columns, cells = table
        return [dict(zip(columns, row, strict=True)) for row in cells]

    return as_dicts
