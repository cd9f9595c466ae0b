import pytest

from annotation.rounds import amendments, people
from annotation.rounds.exports import judgments_table, labels_table
from annotation.rounds.lifecycle import close_round
from annotation.rounds.progress import round_status
from annotation.rounds.review import chosen_units
from metaphorum.errors import InputError
from tests.engine.driving import Person, check_complete
from tests.workbench.pages import submission_key


def test_more_items_extend_the_sample_for_people_who_had_finished(make_round):
    round = make_round(10, sample_items=4, annotators_per_unit=1)
    person = Person(round)
    first = {offer.stimulus.input for offer in person.work()}
    amendments.add_items(round=round, count=3, reason="Too few.")
    more = {offer.stimulus.input for offer in person.work()}
    assert (len(first), len(more), len(first | more)) == (4, 3, 7)
    check_complete(round)


def test_a_late_system_shares_the_units_that_are_rated_already(make_dataset, make_round, rows):
    dataset = make_dataset(2, {"early": ["Alpha.", "Beta."]})
    round = make_round(dataset=dataset, annotators_per_unit=1)
    person = Person(round)
    person.work(value=2)
    make_dataset([], {"late": ["Alpha.", "Gamma."]})
    amendments.add_system(round=round, system="late", reason="Trained late.")
    assert [offer.stimulus.text for offer in person.work(value=4)] == ["Gamma."]
    late = {r["output"]: r["value"] for r in rows(judgments_table(round)) if r["system"] == "late"}
    assert late == {"Alpha.": "2", "Gamma.": "4"}
    with pytest.raises(InputError, match="already"):
        amendments.add_system(round=round, system="late", reason="Again.")


def test_relabelling_asks_afresh_and_keeps_the_old_answers(labelled, rows):
    round = labelled({"Agreed.": "mm", "Tied.": "ml"})
    amendments.relabel_units(round=round, unit_keys=chosen_units(round, "ties", []), reason="Ties.")
    for person in (Person(round), Person(round)):
        assert [offer.stimulus.input for offer in person.work(value="literal")] == ["Tied."]
    labels = {row["text"]: row["label"] for row in rows(labels_table(round))}
    assert labels == {"Agreed.": "metaphor", "Tied.": "literal"}
    statuses = [row["status"] for row in rows(judgments_table(round, everything=True))]
    assert sorted(statuses) == ["counted"] * 4 + ["relabelled"] * 2
    assert round_status(round)["judgments"] == 4


def test_an_amendment_needs_a_reason_and_an_open_round(make_round):
    round = make_round()
    with pytest.raises(InputError, match="reason"):
        amendments.revise_guidelines(round=round, text="New.", reason=" ")
    close_round(round=round)
    with pytest.raises(InputError, match="closed"):
        amendments.revise_guidelines(round=round, text="New.", reason="Clearer.")
    amendments.reopen_round(round=round, reason="More data.")
    amendments.revise_guidelines(round=round, text="New.", reason="Clearer.")
    logged = list(round.amendments.values_list("kind", "reason"))
    assert logged == [("reopen", "More data."), ("guidelines", "Clearer.")]


def test_a_reissued_link_leads_to_the_same_seat_and_ends_the_old_one(make_round, client):
    round = make_round()
    ((pseudonym, lost),) = people.invite(round=round, count=1).items()
    task = submission_key(client.get(lost))
    found = people.reissue_link(round=round, pseudonym=pseudonym)
    assert submission_key(client.get(found)) == task
    assert "no longer works" in client.get(lost).text
