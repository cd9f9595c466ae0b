"""What a change of role does to blindness, and who is behind a pseudonym."""

import zipfile
from importlib import import_module

import pytest
from django.apps import apps
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client

from annotation.rounds import people
from annotation.rounds.lifecycle import close_round
from annotation.rounds.models import Annotator, Assignment
from annotation.rounds.roster import roster
from metaphorum.errors import InputError
from metaphorum.jobs.models import Job
from metaphorum.projects.audit import audit
from metaphorum.projects.members import add_member, change_role, remove_member
from metaphorum.projects.models import AuditEvent, Membership
from tests.engine.driving import Person

SYSTEMS = ("alpha", "beta")


class Member(Person):
    def __init__(self, round, user):
        secret = people.join_round(round=round, user=user)
        self.id, self.link = people.find_link(secret).participant_id, people.link_path(secret)

    @property
    def link_works(self):
        return Client().get(self.link, follow=True).status_code == 200


def give(user, role):
    change_role(membership=user.memberships.get(), role=role)


@pytest.mark.parametrize("role", ["researcher", "manager"])
def test_blind_rating_ends_when_a_member_can_see_the_systems(make_round, annotator_user, role):
    rating, closed = make_round(2, SYSTEMS), make_round(2, SYSTEMS, name="closed")
    rater, earlier = Member(rating, annotator_user), Member(closed, annotator_user)
    labeller = Member(make_round(name="labels"), annotator_user)
    for each in (rater, earlier, labeller):
        each.work(1)
    close_round(round=closed)
    on_screen = rater.look()
    give(annotator_user, role)

    assert not rater.link_works and earlier.participant.finished
    assert labeller.link_works == labeller.participant.unblinded == (role == "manager")
    assert not Assignment.objects.filter(participant=rater.id, state="leased").exists()
    rater.send(on_screen, 4)
    give(annotator_user, "annotator")
    assert Member(rating, annotator_user).work() == []
    assert Assignment.objects.filter(participant=rater.id, state="counted").count() == 1
    assert not roster(rating)[0].unblinded, "What counts was given blind."


@pytest.mark.parametrize("role", ["annotator", "researcher", "manager"])
@pytest.mark.parametrize("worked_since", [False, True])
def test_the_upgrade_ends_researchers_seats_and_marks_work_done_as_staff(
    make_round, annotator_user, role, worked_since
):
    round = make_round(2, SYSTEMS)
    member, other = Member(round, annotator_user), Person(round)
    member.work(1)
    # As in 0.1.0, where a new role left the seats alone.
    Membership.objects.filter(user=annotator_user).update(role=role)
    audit("member.role_changed", project=round.project, user=None, account=annotator_user.pk)
    if worked_since:
        member.work(1)
    import_module("annotation.rounds.migrations.0011_notes_and_blindness").follow_roles(apps, None)

    seat = member.participant
    assert seat.finished == (not member.link_works) == (role == "researcher")
    assert seat.unblinded == (worked_since and role != "annotator")
    assert seat.assignments.filter(state="counted").count() == 1 + worked_since
    assert other.work()


def test_a_researcher_gets_no_link_by_any_other_way(make_round, annotator_user, project):
    round, other = make_round(2, SYSTEMS), make_round(2, SYSTEMS, name="other")
    Member(round, annotator_user)
    remove_member(membership=annotator_user.memberships.get())
    secret = people.reissue_link(round=round, pseudonym="A001").split("/")[-2]
    add_member(project=project, account=annotator_user, role="researcher")
    assert not people.find_link(secret).is_valid
    with pytest.raises(InputError, match="is a researcher"):
        people.reissue_link(round=round, pseudonym="A001")
    with pytest.raises(InputError, match="is a researcher"):
        people.invite(round=other, pseudonyms=["A001"])
    assert not other.participants.exists()


def test_the_write_up_counts_those_who_could_see_the_systems(
    make_round, manager, researcher, annotator_user, cli
):
    round = make_round(2, SYSTEMS)
    give(researcher, "annotator")
    for user in (manager, researcher, annotator_user):
        Member(round, user).work()
    assert [entry.unblinded for entry in roster(round)] == [True, True, False]
    said = "2 were not blind: as project staff they could look up the systems' names and others'"
    assert said in " ".join(cli("export", "methods", "study/pilot").stdout.split()).replace(
        "\\", ""
    )
    later = make_round(2, SYSTEMS, name="later")
    assert not Member(later, researcher).participant.unblinded, "Its texts came after their time."


def test_only_managers_learn_a_members_pseudonym(
    make_round, manager, researcher, annotator_user, client_of, api_of, cli
):
    Member(make_round(), annotator_user)
    for user in (manager, researcher):
        page = client_of(user).get("/p/study/members/").text
        listed = api_of(user).get("/api/v1/projects/study/members/").text
        assert ("A001" in page, "A001" in listed) == (user == manager,) * 2
    assert "annotator\tannotator\tA001" in cli("member", "list", "study").stdout
    listed = api_of(manager).get("/api/v1/projects/study/rounds/pilot/annotators/").json()
    assert listed["results"][0]["member"] == "annotator"


def test_a_note_stays_out_of_exports_and_is_erased(
    make_round, manager, client_of, api_of, cli, tmp_path
):
    round, page = make_round(2, SYSTEMS, annotators_per_unit=2), client_of(manager)
    url = "/p/study/rounds/pilot/annotators/"
    shown = page.post(url, {"count": 1, "notes": "Lovelace\r\n\r\nليلى"}, follow=True).text
    assert "/\tLovelace\nA002\t" in shown
    cli("round", "invite", "study/pilot", "--note", "Hopper")
    page.post(f"{url}A002/", {"do": "note", "note": "Lovelace's\tsister"})
    note = "/api/v1/projects/study/rounds/pilot/annotators/A003/note/"
    assert api_of(manager).put(note, {"note": "x" * 201}).status_code == 400
    assert [entry.note for entry in roster(round)] == ["Lovelace", "Lovelace's sister", "Hopper"]

    for seat in round.participants.all():
        person = Person.__new__(Person)
        person.id = seat.pk
        person.work()
    cli("export", "bundle", "study/pilot", "--output", "study.zip")
    with zipfile.ZipFile(tmp_path / "study.zip") as bundle:
        published = [str(bundle.read(name)) for name in bundle.namelist()]
    published += [cli("export", what, "study/pilot").stdout for what in ("judgments", "report")]
    assert "Lovelace" not in str([published, list(AuditEvent.objects.values())])
    cli("erase", "study", "Lovelace", "--yes")
    assert [each.note for each in Annotator.objects.all()] == ["", "Lovelace's sister", "Hopper"]


def test_a_researcher_imports_judgments_and_runs_metrics_only_while_allowed(
    make_dataset, manager, researcher, client_of, api_of, cli, settings, tmp_path
):
    settings.MEDIA_ROOT = tmp_path
    make_dataset(2, SYSTEMS)
    api, page, member = api_of(researcher), client_of(researcher), researcher.memberships.get().pk
    rows = {"rows": [{"item": "1", "annotator": "a", "value": "3"}]}

    def tries(name):
        posts = {
            f"rounds/{name}/import/judgments": rows,
            "datasets/test/metrics": {"metrics": ["bleu"]},
            f"rounds/{name}/import/verdicts": rows,
            "datasets/test/import/outputs": rows,
            "rounds": {},
        }
        return [api.post(f"/api/v1/projects/study/{k}/", v).status_code for k, v in posts.items()]

    def upload(client, kind):
        file = SimpleUploadedFile("votes.csv", b"item,annotator,value\n1,a,3\n")
        return client.post("/p/study/upload/", {"file": file, "kind": kind})

    assert tries("a") == [403] * 5 and upload(page, "judgments").status_code == 403
    client_of(manager).post(f"/p/study/members/{member}/allow/", {"allowed": "yes"})
    assert tries("b") == [201, 202, 403, 403, 403]
    assert page.get("/p/study/datasets/test/scores/new/").status_code == 200
    assert upload(page, "outputs").context["form"].errors.keys() == {"kind"}
    preview = upload(page, "judgments").url
    assert page.get(preview.replace("judgments", "outputs")).status_code == 403
    assert page.get(upload(client_of(manager), "judgments").url).status_code == 403
    assert page.post(preview, {"name": "c", "action": "import"}).url == "/p/study/rounds/c/"

    job = f"jobs/{Job.objects.get(created_by=researcher).pk}"
    Job.objects.update(status="failed")
    assert "Retry" in page.get(f"/p/study/{job}/").text
    cli("member", "role", "study", "researcher", "researcher", "--read-only")
    assert "Retry" not in page.get(f"/p/study/{job}/").text
    assert api.post(f"/api/v1/projects/study/{job}/retry/").status_code == 403
    assert tries("d") == [403] * 5
    allowing = {"role": "researcher", "contributes": True}
    assert api_of(manager).put(f"/api/v1/projects/study/members/{member}/", allowing).json() == {
        "id": member,
        "username": "researcher",
        **allowing,
    }
    give(researcher, "annotator")
    give(researcher, "researcher")
    assert tries("e") == [403] * 5, "It ends with the role."
