import zipfile

import pytest

from annotation.rounds import people
from annotation.rounds.models import Flag, Judgment, Unit
from annotation.rounds.simulation import simulate_annotators
from metaphorum.errors import InputError
from metaphorum.operations import erasure
from metaphorum.operations.backups.snapshot import write_backup
from metaphorum.operations.erasure import erase_annotator

QUESTIONS = [
    {"name": "quality", "type": "scale", "prompt": "How good?", "min": 1, "max": 4},
    {"name": "comment", "type": "text", "prompt": "Anything else?"},
]


@pytest.fixture
def leaving(make_round, project, annotator_user):
    """The first of two annotators, each of whom has left personal data wherever one can."""
    round = make_round(2, ["free"], questions=QUESTIONS, annotators_per_unit=2)
    pair = simulate_annotators(round=round, count=2)
    for participant, name in zip(pair, ("Leaving", "Staying"), strict=True):
        participant.annotator.identities.create(
            project=project, source="mturk", external_id=f"A1{name}"
        )
        Flag.objects.create(unit=Unit.objects.first(), participant=participant, note=f"By {name}")
        written = Judgment.objects.filter(assignment__participant=participant, question="comment")
        assert written.update(value=f"Write to {name}@example.org") == 2
    annotator_user.username = "Leaving.Person"
    annotator_user.save()
    pair[0].annotator.user = annotator_user
    pair[0].annotator.save()
    pair[0].link = people.link_path(people.issue_link(participant=pair[0]))
    return pair[0]


@pytest.mark.django_db(transaction=True)
def test_nothing_of_them_is_left_in_any_table(leaving, manager, api_of, client, tmp_path):
    ratings = Judgment.objects.filter(question="quality").order_by("id").values()
    before = list(ratings)
    done = api_of(manager).post("/api/v1/projects/study/erasures/", {"annotator": "A1Leaving"})
    counts = {"identities": 1, "links": 1, "notes": 1, "text_answers": 2}
    assert done.json() == {"annotator": leaving.annotator.pseudonym, **counts}
    write_backup(path=tmp_path / "all.zip", with_files=False)
    with zipfile.ZipFile(tmp_path / "all.zip") as archive:
        everything = b"".join(map(archive.read, archive.namelist()))
    assert (everything.count(b"Leaving"), everything.count(b"Staying")) == (0, 4)
    assert list(ratings.all()) == before
    assert client.get(leaving.link).status_code == 404


def test_written_answers_can_be_kept(leaving, manager, client_of):
    form = {"annotator": "Leaving.Person", "keep_text": "on", "confirmed": "on"}
    assert client_of(manager).post("/p/study/privacy/", form).status_code == 302
    assert Judgment.objects.filter(value__contains="Leaving").count() == 2
    assert not leaving.annotator.identities.exists()


def test_a_manager_who_labelled_keeps_their_account(leaving, manager):
    leaving.annotator.user = manager
    erase_annotator(annotator=leaving.annotator)
    manager.refresh_from_db()
    assert (manager.username, manager.memberships.count()) == ("manager", 1)


def refuse(*, annotator):
    raise InputError("They are still owed $2.")


def test_another_app_can_refuse(leaving, monkeypatch):
    monkeypatch.setattr(erasure, "erase_marketplace_ids", refuse)
    with pytest.raises(InputError, match="owed"):
        erase_annotator(annotator=leaving.annotator)
    assert leaving.annotator.identities.exists()
