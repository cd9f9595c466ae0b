import pytest

from annotation.rounds import people, progress
from annotation.rounds.exports import judgments_table, labels_table
from annotation.rounds.labels import override_label
from annotation.rounds.lifecycle import close_round
from annotation.rounds.models import Flag, Unit
from annotation.rounds.review import choice_labels, resolve_flag
from annotation.rounds.training_sets import Selection, publish_training_set
from metaphorum.errors import InputError
from tests.workbench.pages import judged_text, submission_key


def test_the_majority_stands_until_a_manager_overrides_it(labelled, rows, manager):
    round = labelled({"Clear.": "mmm", "Split.": "mll"})

    def split():
        (row,) = (row for row in rows(labels_table(round)) if row["text"] == "Split.")
        return row

    assert (split()["label"], split()["decided_by"]) == ("literal", "majority")
    assert split()["confidence"] == pytest.approx(2 / 3, abs=1e-6)
    votes = rows(judgments_table(round))
    where = {"round": round, "unit_key": split()["unit"], "question": "metaphor", "user": manager}
    override_label(value="metaphor", **where)
    marked = [split()[key] for key in ("label", "voted_label", "overridden", "decided_by")]
    assert marked == ["metaphor", "literal", True, "override"]
    assert rows(judgments_table(round)) == votes
    with pytest.raises(InputError, match="Choose one of"):
        override_label(value="other", **where)
    assert split()["label"] == "metaphor"
    override_label(value=None, **where)
    assert (split()["label"], split()["overridden"]) == ("literal", False)


def test_a_tie_that_a_skip_left_is_queued_once_nobody_can_break_it(labelled, rows):
    round = labelled({"Skipped.": "ml-", "Clear.": "mmm"})
    assert [label.votes for label in choice_labels(round) if label.needs_adjudication] == [
        ("literal", "metaphor")
    ]
    tie = rows(labels_table(round))[0]
    assert (tie["label"], tie["decided_by"], tie["complete"]) == (None, "tie", False)
    people.invite(round=round, count=1)
    assert not any(label.needs_adjudication for label in choice_labels(round))


def test_a_manager_who_labels_sees_no_vote_on_the_units_ahead(labelled, manager, client_of):
    round = labelled({"First text.": "ml-", "Second text.": "ml-"})
    client, base = client_of(manager), round.get_absolute_url()
    link = client.post(f"{base}join/").url
    client.get(link)
    page = client.post(link, {"guidelines": 1}, follow=True)
    done = judged_text(page)
    (ahead,) = {"First text.", "Second text."} - {done}
    client.post(link, {"submission": submission_key(page), "q_metaphor": "literal"})

    def seen():
        pages = [client.get(base + path) for path in ("export/judgments/", "export/labels/")]
        files = [b"".join(page.streaming_content).decode() for page in pages]
        return [*files, client.get(f"{base}review/?show=all").text]

    assert all(done in text and ahead not in text for text in seen())
    with pytest.raises(InputError, match="Stop labelling"):
        publish_training_set(round=round, name="set", selection=Selection(), user=manager)
    client.post(f"{base}stop-labelling/")
    assert all(ahead in text for text in seen())


def test_a_large_closed_round_stops_counting_a_flag_that_was_dealt_with(labelled, monkeypatch):
    monkeypatch.setattr(progress, "_SMALL_ANSWERS", 0)
    monkeypatch.setattr(progress, "_REST_FACTOR", 0)
    round = labelled({"Odd.": "mm"})
    flag = Flag.objects.create(unit=Unit.objects.get(), participant=round.participants.first())
    close_round(round=round)
    progress.refresh_snapshots()
    assert progress.live_figures(round)[0]["open_flags"] == 1
    resolve_flag(round=round, flag_id=flag.pk)
    progress.refresh_snapshots()
    assert progress.live_figures(round)[0]["open_flags"] == 0
