import csv

import pytest

from annotation.rounds.engine.answering import submit
from annotation.rounds.engine.leasing import next_task
from annotation.rounds.engine.offers import Offer
from annotation.rounds.people import create_annotators, seat


@pytest.fixture
def mark():
    """A new simulated annotator gives `answer(text)` to the first question, on every text."""

    def as_annotator(round, answer):
        (annotator,) = create_annotators(project=round.project, count=1, simulated=True)
        participant, name = seat(round=round, annotator=annotator), round.protocol.questions[0].name
        while isinstance(offer := next_task(participant=participant), Offer):
            sent = {name: answer(offer.stimulus.text)}
            submit(participant=participant, submission_key=offer.submission_key, sent=sent)
        return annotator.pseudonym

    return as_annotator


@pytest.fixture
def exported(cli, tmp_path):
    """Some columns of `export spans`."""

    def columns(names, *options, round="pilot"):
        cli("export", "spans", f"study/{round}", "--output", "exported.csv", *options)
        with (tmp_path / "exported.csv").open(newline="", encoding="utf-8-sig") as table:
            return [tuple(row[name] for name in names.split()) for row in csv.DictReader(table)]

    return columns
