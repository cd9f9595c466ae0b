"""Renaming, archiving, deleting and purging. All judgments here are simulated."""

import io
from datetime import timedelta
from pathlib import Path
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.db import connection
from django.db.models import F
from django.test import Client
from django.utils import timezone

from annotation.imports.judgments import import_judgments
from annotation.imports.verdicts import import_verdicts
from annotation.judges.models import Subject
from annotation.recruiting.models import Campaign
from annotation.reports.storing import request_report
from annotation.rounds.drafting import create_round
from annotation.rounds.engine.places import expire_leases
from annotation.rounds.exports import judgments_table
from annotation.rounds.lifecycle import close_round, launch_round
from annotation.rounds.models import Assignment, Judgment, Round, SampledOutput, Unit
from annotation.rounds.people import invite
from annotation.rounds.simulation import simulate_annotators
from annotation.stats.options import ReportOptions
from generation.modelling.options import Reference
from generation.runs.resolving import resolve_reference
from metaphorum.corpora.corrections import Edit, correct_texts
from metaphorum.corpora.importing.base import Import
from metaphorum.corpora.models import Dataset, Output, System
from metaphorum.corpora.writing import writing_to
from metaphorum.errors import InputError
from metaphorum.jobs.models import Job
from metaphorum.jobs.queue import submit_job
from metaphorum.notices.events import notices_of, record_events
from metaphorum.operations.erasure import erase_annotator
from metaphorum.operations.models import Deletion
from metaphorum.operations.upkeep import purge as purging
from metaphorum.operations.upkeep.deletion import delete, losses_of, restore
from metaphorum.operations.upkeep.names import rename
from metaphorum.operations.upkeep.purge import purge, purge_due
from metaphorum.projects.creation import create_project
from metaphorum.projects.models import AuditEvent, Project, User
from metaphorum.tables import open_table
from metaphorum.tables.records import ItemRecord
from tests.page_forms import form_of
from tests.routes.site import build_site

API = "/api/v1/projects/study"
# Every other model must lose all of a purged project's rows.
OF_THE_SITE = {"User", "Token", "AuditEvent", "Attempt", "Session", "Receipt"}


def all_rows():
    return {
        model._meta.label: sorted(model._base_manager.values_list("pk", flat=True))
        for model in apps.get_models(include_auto_created=True)
        if model.__name__ not in OF_THE_SITE
    }


def report_of(round):
    round.refresh_from_db()
    return request_report(round=round, options=ReportOptions(resamples=200)).report


def finished_job(project, **fields):
    job = submit_job(project=project, kind="corpora.import", title="Earlier work", params={})
    Job.objects.filter(pk=job.pk).update(**{"status": "succeeded"} | fields)
    return job


@pytest.fixture
def answered(make_round):
    round = make_round(3, ["a", "b"], annotators_per_unit=3)
    simulate_annotators(round=round, count=2)
    return round


def test_a_purged_project_leaves_no_row_or_file_and_takes_no_other(
    transactional_db, settings, tmp_path
):
    settings.MEDIA_ROOT, settings.HOME = tmp_path / "files", tmp_path / "home"
    bystander = create_project(name="bystander", user=User.objects.create_user("bystander"))
    with writing_to(bystander, "test") as writer:
        writer.add_items([ItemRecord("1", "A sentence.")])
    preset = {"preset": "cmc-labelling"}
    kept = create_round(project=bystander, name="pilot", dataset="test", settings=preset)
    launch_round(round=kept)
    simulate_annotators(round=kept, count=1)
    before, site = all_rows(), build_site()
    resolve_reference("dataset:test", Reference.DATASET, project=site.project)
    assert sum(rows != before[label] for label, rows in all_rows().items()) > 45
    assert len([path for path in tmp_path.rglob("*") if path.is_file()]) > 5

    with pytest.raises(InputError, match="holds or owes money"):
        delete(subject=site.project, confirm="study")
    crowd = site.rounds["crowd"]
    for campaign in crowd.campaigns.all():
        for posting in campaign.postings.all():
            posting.store(closed=True)
            posting.submissions.update(status="approved", decision="")
            for submission in posting.submissions.all():
                submission.bonuses.update(state="paid")
    Campaign.objects.update(state="finished", sync_due=False)
    Job.objects.filter(status__in=Job.ACTIVE).update(status="cancelled")
    delete(subject=site.project, confirm="study")
    delete(subject=Project.objects.get(name="elsewhere"))
    assert Client().get(f"/join/{site.values['open link']}/").status_code == 404
    assert list(Round.objects.all()) == [kept] and not Job.objects.exists()

    Deletion.objects.update(purge_at=F("purge_at") - timedelta(days=29, hours=23))
    purge_due()
    assert Project.with_hidden.count() == 3
    Deletion.objects.update(purge_at=F("purge_at") - timedelta(hours=1))
    purge_due()
    assert all_rows() == before
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]
    assert set(AuditEvent.objects.values_list("project", flat=True)) == {None, bystander.pk}
    event = AuditEvent.objects.get(action="project.deleted", details__name="study")
    assert list(event.details["paid_and_fees"]) == ["crowd"]


def test_a_deleted_round_is_nowhere_and_comes_back_whole(answered, manager, client_of, api_of):
    pages, api, page = client_of(manager), api_of(manager), "/p/study/rounds/pilot/"
    (link,) = invite(round=answered, count=1).values()
    job = finished_job(answered.project, params={"round": answered.pk}, result={"url": page})
    report = report_of(answered)
    form = form_of(shown := pages.get(page + "settings/"), "Delete")
    assert "<dt>Judgments</dt><dd>12</dd>" in shown.text
    assert "give the name" in form.filled({"confirm": "pilo"}).send(pages).text
    assert "is deleted" in form.filled({"confirm": "pilot"}).send(pages, follow=True).text

    placeholder = f"/p/study/rounds/{Round.with_hidden.get().name}/"
    for gone in (page, placeholder, link, job.get_absolute_url()):
        assert pages.get(gone).status_code == 404, gone
    assert not api.get(f"{API}/rounds/").data["results"] + api.get(f"{API}/jobs/").data["results"]
    with pytest.raises(InputError, match="has been deleted"):
        close_round(round=answered)

    form_of(pages.get("/p/study/settings/"), "Restore pilot").send(pages)
    assert pages.get(link).status_code == 200 and Job.objects.get().result == {"url": page}
    assert report_of(answered)["criteria"] == report["criteria"]


def test_the_notice_of_a_failed_job_goes_with_its_dataset(make_dataset, project):
    dataset, failed = make_dataset(), {"status": "failed", "finished_at": timezone.now()}
    finished_job(project, params={"dataset": dataset.pk}, **failed)
    record_events()
    deletion = delete(subject=dataset)
    assert not notices_of(project).exists()
    restore(deletion=deletion)
    assert notices_of(project).count() == 1


def test_a_name_is_free_at_once_and_the_old_thing_returns_under_another(make_dataset):
    deletion = delete(subject=make_dataset(4, ["a"]))
    right = make_dataset(2, ["a"])
    with pytest.raises(InputError, match="is taken"):
        restore(deletion=deletion)
    wrong = restore(deletion=deletion, name="wrong")
    assert [losses_of(each).counts["items"] for each in (wrong, right)] == [4, 2]
    with pytest.raises(InputError, match="restored already"):
        restore(deletion=deletion)


def test_a_deleted_system_takes_its_outputs_and_no_others(make_dataset, manager, client_of):
    dataset = make_dataset(2, {"a": ["Right.", "True."], "b/2": ["Wrong.", "False."]})
    deletion = delete(subject=System.objects.get(name="b/2"))
    for page in ("", "export/?table=outputs"):
        shown = client_of(manager).get(dataset.get_absolute_url() + page).getvalue()
        assert b"Right." in shown and b"Wrong." not in shown
    with writing_to(dataset.project, "test") as writer:
        writer.add_outputs([(writer.system("b/2").pk, Output.objects.first().item_id, 1, "New.")])
    purge(deletion=deletion)
    assert [each.text for each in Output.with_hidden.all()] == ["Right.", "True.", "New."]


def test_texts_outlive_the_rounds_that_show_them(answered):
    dataset, system = answered.dataset, System.objects.get(name="a")
    for used in (dataset, system):
        with pytest.raises(InputError, match="These rounds use it: “pilot”"):
            delete(subject=used)
    order = [delete(subject=each, confirm=each.name) for each in (answered, system, dataset)]
    for deletion in order[:2]:
        with pytest.raises(InputError, match="It needs “pilot”"):
            restore(deletion=deletion)
    restore(deletion=order[2])
    with pytest.raises(InputError, match="It needs “a”"):
        restore(deletion=order[0])
    restore(deletion=order[1])
    assert restore(deletion=order[0]).protocol.systems == ["a", "b"]
    assert not answered.amendments.exists()

    last = [delete(subject=each, confirm="pilot") for each in (answered, system, dataset)][-1]
    purge(deletion=last)
    assert not any(each._base_manager.exists() for each in (Deletion, Round, Dataset, Judgment))


@pytest.mark.parametrize("fate", [restore, purge])
def test_a_deleted_round_keeps_corrected_texts_to_itself(answered, make_dataset, fate):
    dataset, judged = answered.dataset, list(judgments_table(answered)[1])
    of_round = delete(subject=answered, confirm="pilot")
    of_system = delete(subject=System.objects.get(name="b"))
    make_dataset([], {"b": ["Another system's."]}, name="pilot")
    edits = [Edit("1", "a", text="Anew."), Edit("2", remove=True)]
    assert "deleted round “pilot”" in correct_texts(dataset=dataset, edits=edits).effects[-1]
    assert list(Dataset.objects.all()) == [dataset]
    purge(deletion=of_system)
    fate(deletion=of_round)
    connection.check_constraints()
    assert not Deletion.objects.exists()
    if fate is purge:
        assert (Dataset.with_hidden.count(), Output.with_hidden.count()) == (1, 3)
        return
    round = Round.objects.get()
    assert (round.dataset.name, round.protocol.systems) == ("pilot-as-judged", ["a", "b"])
    assert list(judgments_table(round)[1]) == judged
    sampled = SampledOutput.objects.filter(output__system__dataset=round.dataset)
    assert sampled.filter(output__text=F("unit__output")).count() == 6


def test_a_purge_rests_longer_where_it_had_to_wait(monkeypatch):
    clock, rests = {"wall": 0.0, "processor": 0.0}, []
    monkeypatch.setattr(
        purging,
        "time",
        SimpleNamespace(
            perf_counter=lambda: clock["wall"],
            thread_time=lambda: clock["processor"],
            sleep=rests.append,
        ),
    )
    sweep = purging._Sweep()
    for elapsed in (0.01, 0.02, 0.1, 5):
        clock["wall"] += elapsed
        clock["processor"] += 0.01
        sweep._rest()
    assert rests == pytest.approx([0.01, 0.04, 0.3, 1])


def test_a_purge_that_was_cut_short_goes_on_and_cannot_be_undone(answered, monkeypatch):
    deletion, first_ids = delete(subject=answered, confirm="pilot"), purging._first_ids

    def failing(rows):
        if not Judgment.objects.exists():
            raise OSError("The power failed.")
        return first_ids(rows)

    with monkeypatch.context() as patch, pytest.raises(OSError, match="power"):
        patch.setattr(purging, "_first_ids", failing)
        purge(deletion=deletion)
    with pytest.raises(InputError, match="purge has begun"):
        restore(deletion=deletion)
    purge_due()
    assert not Round.with_hidden.exists() and Output.objects.count() == 6


def test_a_restored_project_keeps_its_earlier_deletions(answered, make_round, manager, api_of):
    api, (link,) = api_of(manager), invite(round=answered, count=1).values()
    delete(subject=make_round(name="trial", launch=False))
    Assignment.objects.filter(pk=Assignment.objects.first().pk).update(
        state="leased", expires_at=timezone.now()
    )
    assert api.get(f"{API}/losses/").data["needs_name"]
    assert api.delete(f"{API}/").status_code == 400
    assert api.delete(f"{API}/?confirm=study").status_code == 204
    assert api.get(f"/api/v1/projects/{Project.with_hidden.get().name}/").status_code == 404
    assert not api.get("/api/v1/projects/").data["results"]
    assert Client().get(link).status_code == 404 and expire_leases() == 0

    (listed,) = api.get("/api/v1/deletions/").data["results"]
    assert (listed["kind"], listed["project"]) == ("project", "study")
    assert api.post(f"/api/v1/deletions/{listed['id']}/purge/").status_code == 403
    assert api.post(f"/api/v1/deletions/{listed['id']}/restore/").data == {"name": "study"}
    assert [each["name"] for each in api.get(f"{API}/rounds/").data["results"]] == ["pilot"]
    assert Client().get(link).status_code == 200


def test_erasure_reaches_a_deleted_round(make_round):
    round = make_round(1, questions=[{"name": "why", "type": "text", "prompt": "Why?"}])
    (seat,) = simulate_annotators(round=round, count=1)
    delete(subject=round, confirm="pilot")
    assert erase_annotator(annotator=seat.annotator).text_answers == 1


def test_links_jobs_and_reports_follow_a_rename(answered, manager, api_of):
    (link,) = invite(round=answered, count=1).values()
    job = finished_job(answered.project, result={"url": "/p/study/rounds/pilot/results/"})
    params = {"upload": 1, "kind": "items", "name": "pilot", "url": "/p/study/new-round/"}
    failed = finished_job(answered.project, status="failed", params=params)
    assert "study/pilot" in str(report_of(answered))
    for thing, name in (("/rounds/pilot", "main"), ("/datasets/pilot", "texts"), ("", "paper")):
        assert api_of(manager).post(f"{API}{thing}/rename/", {"name": name}).status_code == 200
    assert Client().get(link).status_code == 200
    assert Job.objects.get(pk=job.pk).result["url"] == "/p/paper/rounds/main/results/"
    assert Job.objects.get(pk=failed.pk).params["name"] == "texts"
    assert "paper/main" in str(report_of(answered))
    with pytest.raises(InputError, match="cannot be a name"):
        rename(subject=answered, name="_deleted-1")


@pytest.mark.parametrize(
    "params", [{"dataset": "test"}, {"options": {"data": ["dataset:test"]}}, {"source": "test"}]
)
def test_nothing_is_taken_from_under_a_job(make_dataset, params):
    used, other = make_dataset(), make_dataset(name="test-2")
    finished_job(used.project, status="running", params=params)
    for subject in (used, used.project):
        with pytest.raises(InputError, match="is using it"):
            rename(subject=subject, name="new")
        with pytest.raises(InputError, match="is using it"):
            delete(subject=subject)
    delete(subject=other)


def test_a_system_keeps_its_name_while_a_judge_reads_its_round(answered):
    Job.objects.create(project=answered.project, status="running", params={"round": answered.pk})
    with pytest.raises(InputError, match="is using it"):
        rename(subject=System.objects.get(name="a"), name="c")


def test_training_reads_a_dataset_as_it_now_is(make_dataset, settings, tmp_path):
    settings.HOME, dataset = tmp_path, make_dataset(["A tpyo."])

    def read():
        reference = f"dataset:{dataset.name}"
        return Path(resolve_reference(reference, Reference.DATASET, project=dataset.project))

    assert "A tpyo." in read().read_text()
    rename(subject=dataset, name="renamed")
    assert "A tpyo." in read().read_text()
    correct_texts(dataset=dataset, edits=[Edit("1", text="A typo.")])
    assert "A typo." in (copy := read()).read_text()
    purge(deletion=delete(subject=dataset))
    assert not copy.exists()


def test_a_renamed_system_keeps_its_figures(make_round, make_dataset):

    dataset = make_dataset(4, ["a", "b", "c"])
    rated = make_round(dataset=dataset, planned_pairs=[["a", "b"]])
    compared = make_round(
        name="compared",
        dataset=dataset,
        lineup={"design": "baseline", "baseline": "a"},
        questions=[{"name": "better", "type": "preference", "prompt": "Which?"}],
    )
    for round in (rated, compared):
        simulate_annotators(round=round, count=3)
    verdicts = open_table(
        io.BytesIO(b"item,system,judge,quality\n1,a,j,2\n1,b,j,3\n"), name="j.csv"
    )
    import_verdicts(request=Import(dataset.project, "pilot", verdicts))

    def figures(name):
        votes = report_of(compared)["preferences"]["better"]["systems"][name]
        return report_of(rated)["criteria"]["quality"]["systems"][name]["mean"], votes["win_rate"]

    before, system = figures("a"), System.objects.get(name="a")
    with pytest.raises(InputError, match="is taken"):
        rename(subject=system, name="b")
    rename(subject=system, name="模型 z")
    assert figures("模型 z") == pytest.approx(before)
    assert rated.protocol.planned_pairs == [("模型 z", "b")]
    assert compared.protocol.lineup.baseline == "模型 z"
    assert {each.entrants[0][1][0][0] for each in Subject.objects.all()} == {"模型 z", "b"}
    assert [(each.kind, each.detail) for each in rated.amendments.all()] == [
        ("rename", "a → 模型 z")
    ]


def test_a_further_file_finds_the_units_of_a_renamed_system(make_dataset):
    dataset = make_dataset(1, ["a", "b"])

    def load(rows):
        table = open_table(io.BytesIO(b"item,system,annotator,quality\n" + rows), name="r.csv")
        import_judgments(request=Import(dataset.project, "past", table, None, {"dataset": "test"}))

    load(b"1,a,ann,1\n1,b,ann,3\n")
    rename(subject=System.objects.get(name="a"), name="z")
    load(b"1,z,bob,1\n1,b,bob,3\n")
    assert (Unit.objects.count(), Judgment.objects.count()) == (2, 4)


@pytest.mark.parametrize("variable", ["PAYING", "ENDPOINT_LOCAL"])
def test_a_name_that_may_spend_changes_hands_only_by_an_administrator(
    project, manager, outsider, monkeypatch, variable
):
    monkeypatch.setenv(f"METAPHORUM_{variable}_PROJECTS", "study, funded")
    elsewhere, root = Project.objects.get(name="elsewhere"), User.objects.create_superuser("root")

    def refused(action, **arguments):
        with pytest.raises(InputError, match="only an administrator"):
            action(**arguments)

    refused(rename, subject=elsewhere, name="funded", user=outsider)
    refused(restore, deletion=delete(subject=elsewhere), name="funded", user=outsider)
    refused(rename, subject=project, name="other", user=manager)
    refused(delete, subject=project, user=manager)
    rename(subject=project, name="funded", user=root)
    delete(subject=project, user=root)
    for given_up in ("study", "funded"):
        refused(create_project, name=given_up, user=outsider)


def test_what_is_archived_leaves_lists_and_defaults_but_still_opens(
    answered, make_round, manager, client_of, cli
):
    pages = client_of(manager)
    assert "is open" in cli("round", "archive", "study/pilot", ok=False).stderr
    close_round(round=answered)
    cli("system", "archive", "study/pilot/b")
    draft = make_round(name="next", dataset=answered.dataset, launch=False)
    assert draft.protocol.systems == ["a"]
    for kind, address, page in (
        ("round", "study/pilot", "/p/study/rounds/"),
        ("dataset", "study/pilot", "/p/study/datasets/"),
        ("project", "study", "/"),
    ):
        cli(kind, "archive", address)
        assert "Archived (1)" in pages.get(page).text
    assert "is archived" in pages.get(answered.get_absolute_url()).text
    cli("project", "archive", "study", "--undo")
    assert "Archived" not in pages.get("/").text


def test_the_commands(answered, make_round, cli):
    make_round(name="draft", launch=False)
    cli("round", "delete", "study/draft")
    cli("round", "rename", "study/pilot", "main")
    refusal = cli("round", "delete", "study/main", ok=False).stderr
    assert "judgments: 12" in refusal and "--yes" in refusal
    undo = cli("round", "delete", "study/main", "--yes").stderr.partition("metaphorum ")[2]
    assert "round\tstudy\tmain" in cli("deleted", "list").stdout
    cli(*undo.split())
    cli("system", "rename", "study/pilot/a", "org/model")
    assert "org/model\t3" in cli("system", "list", "study/pilot").stdout
    cli("dataset", "delete", "study/draft", "--yes", "--purge")
    assert "draft" not in cli("dataset", "list", "study").stdout
    cli("project", "delete", "study", "--yes")
    cli("deleted", "purge", Deletion.objects.get().pk, "--yes")
    assert not Project.with_hidden.exists()
