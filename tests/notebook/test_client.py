import shutil
from itertools import product
from pathlib import Path

import httpx
import numpy as np
import pandas as pd
import pytest
from django.core.handlers.wsgi import WSGIHandler

import metaphorum
from annotation.reports import storing
from annotation.rounds import lifecycle
from annotation.rounds.models import Round
from annotation.rounds.simulation import simulate_annotators
from metaphorum import InputError
from metaphorum.corpora.importing import uploads
from metaphorum.corpora.models import Dataset
from metaphorum.jobs.execution import run_attempt
from metaphorum.jobs.models import Job
from metaphorum.notebook import client as client_module

OUTPUTS = pd.DataFrame(
    [(n, f"Input {n}.", s, f" ={s} 写 {n}\n") for n, s in product(range(1, 7), ["a", "b"])],
    columns=["item", "input", "system", "output"],
)
ROUND = "study/pilot"


@pytest.fixture
def site(connect, manager, project):
    return connect(manager)


@pytest.fixture
def draft(site):
    site.upload("study/test", OUTPUTS)
    site.create_round(ROUND, "study/test", preset="quality-1-5", annotators_per_unit=np.int64(2))
    return Round.objects.get()


@pytest.fixture
def while_waiting(monkeypatch):
    """Has something happen each time that the client pauses."""
    return lambda action: monkeypatch.setattr(client_module.time, "sleep", lambda _: action())


def test_from_a_frame_to_the_report(site, draft, while_waiting):
    assert site.export("study/test", "outputs")["output"].sort_values().tolist() == sorted(
        OUTPUTS["output"]
    )
    assert set(site.check(ROUND)["severity"]) <= {"warning", "note"}
    with pytest.raises(InputError, match="is a draft"):
        site.wait(ROUND)
    assert site.launch(ROUND)["places"] == 24
    links = site.invite(ROUND, 2, simulated=True)
    assert links["url"].str.contains("/w/").tolist() == [True, True]
    assert site.judgments(ROUND).empty
    with pytest.raises(TimeoutError, match="0 of 24 answers"):
        site.wait(ROUND, timeout=0)

    draft.refresh_from_db()
    while_waiting(lambda: simulate_annotators(round=draft, count=2))
    assert site.wait(ROUND)["answered_places"] == 24
    assert site.close_round(ROUND)["status"] == "closed"
    judgments, report = site.judgments(ROUND), site.report(ROUND, resamples=100, z_scores=True)
    assert judgments["submitted_at"].dt.tz is not None
    means = judgments.groupby(["criterion", "system"])["value"].mean()
    assert report.systems.set_index(["criterion", "system"])["mean"].to_dict() == pytest.approx(
        means.to_dict()
    )
    again = metaphorum.analyze(judgments, resamples=100)
    assert again.comparisons["p"].tolist() == report.comparisons["p"].tolist()
    assert "z_mean" in report.systems and "Simulated data" in report._repr_html_()
    assert len(site.annotators(ROUND)) == 4


def test_a_project_is_created_once(site):
    assert site.create_project("new") == site.create_project("new", exist_ok=True)
    assert sorted(site.projects()["name"]) == ["new", "study"]
    with pytest.raises(InputError, match="new"):
        site.create_project("new")


def test_an_upload_takes_options_and_any_form_of_table(site, tmp_path):
    renamed = OUTPUTS.astype({"item": float}).rename(columns={"output": "said"})
    mapped = {"map": {"output": "said"}}
    assert site.upload("study/test", renamed, preview=True, **mapped)["records"]
    assert not Dataset.objects.exists()
    assert site.upload("study/test", renamed, **mapped)["added"]
    OUTPUTS.to_parquet(tmp_path / "outputs.parquet")
    wide = OUTPUTS.pivot(index=["item", "input"], columns="system", values="output")
    for same in (wide, tmp_path / "outputs.parquet"):
        assert site.upload("study/test", same)["added"] == 0

    saved = Path(__file__).parents[1] / "tables" / "saved_dataset.zip"
    shutil.unpack_archive(saved, tmp_path)
    assert site.upload("study/hub", saved, "items", sheet="train")["added"] == 4
    assert site.upload("study/hub", tmp_path / "saved" / "test", "items")["unchanged"] == 2


def test_codes_that_look_like_numbers_stay_text(site):
    answers = pd.DataFrame({"item": [1, 1], "annotator": ["al", "bo"], "label": ["007", "7"]})
    site.upload("study/old", answers, "judgments", values_as_text=True)
    assert sorted(site.judgments("study/old")["value"]) == ["007", "7"]
    assert site.rounds("study")["imported"].tolist() == [True]


def test_an_upload_says_what_its_rows_are(site):
    matrix = pd.DataFrame([[1, 2, 3], [2, 2, 3]], ["al", "bo"], list("xyz"))
    site.upload("study/old", matrix, "judgments", rows="annotators")
    assert site.judgments("study/old")[["item", "annotator"]].nunique().tolist() == [3, 2]


def test_a_list_is_read_to_its_last_page(site, draft, monkeypatch):
    monkeypatch.setattr(client_module, "_PAGE_SIZE", 4)
    path = "/api/v1/projects/study/datasets/test/outputs/?system=b&page_size=2"
    rows = site.request("GET", path)
    assert [(row["item"], row["system"]) for row in rows] == [(str(n), "b") for n in range(1, 7)]


@pytest.mark.django_db(transaction=True)
def test_work_that_becomes_a_job_is_waited_for(site, monkeypatch, while_waiting):
    monkeypatch.setattr(uploads, "ROWS_AT_ONCE", 5)
    monkeypatch.setattr(lifecycle, "is_slow_to_launch", lambda round: True)
    monkeypatch.setattr(storing, "INLINE_WORK", 0)
    while_waiting(lambda: [run_attempt(job.pk) for job in Job.objects.filter(status="queued")])
    with pytest.warns(UserWarning, match="no worker"):
        assert site.upload("study/test", OUTPUTS)["added"]
        site.create_round(ROUND, "test", preset="quality-1-5")
        assert site.launch(ROUND)["status"] == "open"
        simulate_annotators(round=Round.objects.get(), count=3)
        assert len(site.report(ROUND, resamples=100).systems) == 4
        assert Job.objects.filter(status="succeeded").count() == 3
        with pytest.raises(InputError, match=r"(?s)failed.*was not imported"):
            site.upload("study/test", OUTPUTS.assign(output="Another."))


def test_a_wait_outlasts_a_restart(connect, manager, make_round, while_waiting):
    round, site, calls = make_round(2), httpx.WSGITransport(WSGIHandler()), []

    def answer(request):
        calls.append(request)
        if len(calls) == 2:
            raise httpx.ConnectError("Connection refused")
        return httpx.Response(502) if len(calls) == 3 else site.handle_request(request)

    while_waiting(lambda: len(calls) == 3 and lifecycle.close_round(round=round))
    with pytest.warns(UserWarning, match="Still waiting"):
        status = connect(manager, transport=httpx.MockTransport(answer)).wait(ROUND)
    assert (status["status"], len(calls)) == ("closed", 4)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda site: site.upload("study/test", OUTPUTS[["item"]]), "DataFrame"),
        (lambda site: site.upload("study/test", OUTPUTS, sytem="a"), "no option “sytem”"),
        (lambda site: site.upload("test", OUTPUTS), "PROJECT/DATASET"),
        (lambda site: site.upload("study/test", "absent.csv"), "Cannot read absent.csv"),
        (lambda site: site.create_round("study/next", "test", preset="nice"), "no preset 'nice'"),
        (lambda site: site.invite(ROUND, -1), "count: Ensure this value"),
        (lambda site: site.report(ROUND, z_score=True), "z_score: no such setting"),
        (lambda site: site.status("study/absent"), "rounds/absent/status"),
        (lambda site: site.status("study/.."), "A name has letters"),
        (lambda site: site.request("GET", "http://testserver/healthz"), "Give a path"),
    ],
)
def test_a_refusal_names_its_cause(site, draft, call, cause):
    with pytest.raises(InputError, match=cause):
        call(site)


def test_a_token_acts_as_its_owner_and_is_never_shown(connect, researcher, draft):
    with connect(researcher) as client:
        assert repr(client) == "Client('http://testserver')"
        with pytest.raises(InputError, match=r"permission|role"):
            client.launch(ROUND)
    stranger = metaphorum.Client(
        "http://testserver", "wrong", transport=httpx.WSGITransport(WSGIHandler())
    )
    with pytest.raises(InputError, match="token is unknown"):
        stranger.projects()
