"""The manager's pages, API and commands, and what must never show in them."""

import csv
import json
import logging
from decimal import Decimal

import pytest
from django.apps import apps
from django.core import serializers as dumping
from typer.testing import CliRunner

from annotation.recruiting.ledger import spending_of
from annotation.recruiting.listings import public_url
from annotation.recruiting.models import Submission
from annotation.recruiting.sync import sync_campaign
from metaphorum.cli import store
from metaphorum.cli.main import app
from metaphorum.errors import InputError
from metaphorum.jobs.execution import run_attempt
from metaphorum.jobs.models import Job
from metaphorum.operations.erasure import annotator_called, erase_annotator
from tests.recruiting.simulators.mturk import KEY_ID, SECRET
from tests.recruiting.working import (
    GOLD,
    Person,
    assert_ledger_agrees,
    do_hits,
    do_study,
    let_pass,
    ratings_per_task,
    synced,
)

API = "/api/v1/projects/study"


def everything_stored():
    rows = (row for model in apps.get_models() for row in model._base_manager.all())
    return dumping.serialize("json", rows)


@pytest.fixture
def command(monkeypatch, publish):
    """In this process, which has the simulators' addresses and an open database."""
    monkeypatch.setattr(store, "open_store", lambda: None)
    monkeypatch.setattr("metaphorum.cli.commands.campaigns.open_store", lambda: None)

    def run(*words):
        result = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    return run


def test_the_commands(mturk, make_round, command):
    round = make_round(1, annotators_per_unit=1, screening={"gold": GOLD[:2]})
    assert "30 September 2026" in command("campaign", "channels")
    command("round", "budget", "study/pilot", "--limit", "10")

    def campaign(verb, name, *words):
        return command("campaign", verb, "study/pilot", name, *words)

    def publish(*words):
        name = campaign("create", "mturk", *words).strip()
        total = json.loads(campaign("quote", name, "--format", "json"))["total"]
        campaign("publish", name, "--confirm", total)
        return name

    screening = publish("--purpose", "screening", "--set", "places=1", "--set", "countries=us,ie")
    do_hits(mturk, [worker := mturk.add_worker()])
    campaign("sync", screening)
    assert "simulated-001\tpassed\tpilot\tItems done: 2" in command(
        "screening", "results", "study/pilot"
    )
    command("screening", "remove", "study/pilot", "simulated-001", "--reason", "A test.")
    assert "pilot\t1\t0" in command("screening", "pools", "study")
    command("screening", "admit", "study/pilot", "simulated-001", "--reason", "Tested.")
    assert "A manager decided: Tested." in command("screening", "pool", "study/pilot")

    rating = publish("--set", "review=manual")
    campaign("pause", rating)
    assert mturk.hits_for(worker) == []
    campaign("resume", rating)
    campaign("extend", rating, "--days", 1)
    (work,) = do_hits(mturk, [worker])
    campaign("sync", rating)
    (row,) = csv.DictReader(campaign("submissions", rating, "--waiting").splitlines())
    assert (row["worker_id"], row["reference"]) == (worker.id, work.id)
    campaign("reject", rating, row["id"], "--reason", "A mistake.")
    campaign("approve", rating, row["id"])
    for _ in range(2):
        campaign("bonus", rating, row["id"], "--amount", "0.5", "--reason", "Sorry.", "--key", "k")
    assert "\tpaid\t0.50\t0.10\t" in campaign("bonuses", rating)
    command("round", "budget", "study/pilot", "--hourly-target", "360")
    pay = json.loads(campaign("pay", rating, "--format", "json"))
    campaign("top-up", rating, "--confirm", pay["top_up_total"])
    campaign("stop", rating)
    assert "finished" in campaign("show", rating) and rating in command(
        "campaign", "list", "study/pilot"
    )
    ledger = list(csv.DictReader(command("export", "ledger", "study/pilot").splitlines()))
    assert [entry["kind"] for entry in ledger] == ["reward", "reward", "bonus", "top-up"]
    assert sum(Decimal(e["amount"]) + Decimal(e["fee"]) for e in ledger) == 1000 - mturk.balance
    assert command("screening", "flags", "study/pilot") == "annotator\tsign\tdescription\n"
    assert ratings_per_task(round) == {1: 1}


def test_the_api(prolific, make_round, publish, manager, api_of):
    round, client = make_round(2, annotators_per_unit=2, launch=False), api_of(manager)

    def call(method, path, status=200, **body):
        response = getattr(client, method)(f"{API}/rounds/pilot/{path}/", body or None)
        assert response.status_code == status, response.content
        for job in Job.objects.filter(status="queued"):
            run_attempt(job.pk)
        return json.loads(response.getvalue() or "null")

    assert len(call("put", "screening", settings={"gold": GOLD[:2]})["items"]) == 2
    client.post(f"{API}/rounds/pilot/launch/")
    assert call("put", "budget", limit="20", hourly_target="12")["left"] == "20.00"
    settings = {"places": 2, "review": "manual"}
    call(
        "post",
        "campaigns",
        201,
        channel="prolific",
        purpose="screening",
        name="s",
        settings=settings,
    )
    quote = call("get", "campaigns/s/quote")
    assert (quote["rewards"], quote["fees"], quote["total"]) == ("1.20", "0.40", "1.60")
    assert "1.60" in call("post", "campaigns/s/publish", 400, total="1.50")["detail"]
    call("post", "campaigns/s/publish", 202, total=quote["total"])
    works = [do_study(prolific, prolific.add_person(), Person((n,) * 10)) for n in (0, 2)]
    call("post", "campaigns/s/sync", 202)
    first, second = (row["id"] for row in call("get", "campaigns/s/submissions")["results"])
    assert [row["passed"] for row in call("get", "screening/results")["results"]] == [True, False]
    call("post", "campaigns/s/approve", 202, submissions=[first])
    call("post", "campaigns/s/reject", 202, submissions=[second], reason="Not a real attempt.")
    call("post", "campaigns/s/bonuses", 202, submissions=[first], amount="0.30", reason="Thanks.")
    assert [work.status for work in works] == ["APPROVED", "REJECTED"]
    assert call("get", "campaigns/s/bonuses")["results"][0]["state"] == "paid"
    assert call("get", "campaigns/s/pay")["shortfall"] == "0.00"
    assert call("post", "campaigns/s/extend", 202, places=3)["places"] == 3
    for action, status in [("pause", "PAUSED"), ("resume", "ACTIVE"), ("stop", "COMPLETED")]:
        call("post", f"campaigns/s/{action}", 202)
        assert works[0].study.status == status
    assert [entry["amount"] for entry in call("get", "ledger")] == ["0.60", "0.30"]
    body = {"passed": True, "reason": "Known to us."}
    assert client.put(f"{API}/pools/pilot/simulated-002/", body).status_code == 204
    assert client.get(f"{API}/pools/").json()["results"][0]["members"] == 2
    assert_ledger_agrees(round, prolific)


def test_a_form_that_is_sent_twice_pays_once(make_round, publish, manager, client_of):
    campaign, client = publish(round := make_round(), "link", reward="2"), client_of(manager)
    code, url = (
        Person().work(public_url(campaign) + "?worker==1%2B1").code,
        campaign.get_absolute_url(),
    )
    page = client.get(url)
    form = {"submission": Submission.objects.get().pk, "key": page.context["key"]}
    for action in ("approve-matching", "bonus", "approve", "bonus"):
        client.post(url, form | {"do": action, "amount": "0.50", "reason": "Thanks."})
    assert spending_of(round).paid == Decimal("2.50") and code in page.content.decode()
    refusal = client.post(url, form | {"do": "reject", "reason": "Too late."})
    assert refusal.status_code == 400 and b"not waiting for review" in refusal.content
    assert b",=1+1" not in client.get(url + "?format=csv").getvalue()


def test_credentials_reach_no_page_log_or_table(
    mturk, make_round, publish, manager, client_of, monkeypatch, caplog
):
    caplog.set_level(logging.DEBUG)
    campaign = publish(round := make_round(1), "mturk")
    monkeypatch.setenv("METAPHORUM_MTURK_ACCESS_KEY_ID", wrong := "WRONGKEY0123456789")
    sync_campaign(campaign=campaign)
    assert "The key [hidden] is not valid" in campaign.problems[0]
    urls = [campaign.get_absolute_url(), round.get_absolute_url() + "recruiting/"]
    shown = "".join(client_of(manager).get(url).content.decode() for url in urls)
    assert not any(s in shown + caplog.text + everything_stored() for s in (KEY_ID, SECRET, wrong))


def test_a_campaign_never_moves_to_another_endpoint(mturk, make_round, publish, monkeypatch):
    campaign = publish(make_round(1), "mturk", sync=False)
    monkeypatch.setenv("METAPHORUM_MTURK_ENDPOINT", mturk.origin + "/other")
    sync_campaign(campaign=campaign)
    assert "Set that endpoint again" in campaign.problems[0] and not mturk.hits


def test_erasure_waits_for_payment_and_then_leaves_no_marketplace_id(
    mturk, project, make_round, publish
):
    campaign = publish(round := make_round(1), "mturk")
    (work,) = do_hits(mturk, [worker := mturk.add_worker()])
    with pytest.raises(InputError, match="could then not be paid"):
        erase_annotator(annotator=annotator_called(project, worker.id))
    synced(campaign)
    erase_annotator(annotator=annotator_called(project, worker.id))
    do_hits(mturk, [mturk.add_worker()])
    synced(campaign)
    assert worker.id not in (stored := everything_stored()) and work.id not in stored
    assert ratings_per_task(round) == {2: 1} and Submission.objects.count() == 2
    assert_ledger_agrees(round, mturk)


def test_erasure_waits_for_someone_at_work(mturk, project, make_round, publish):
    publish(make_round(2), "mturk", tasks_per_hit=2)
    (hit,), worker = mturk.hits.values(), mturk.add_worker()
    Person().work(mturk.frame_url(hit, mturk.accept(worker, hit)), tasks=1)
    with pytest.raises(InputError, match="could then not be paid"):
        erase_annotator(annotator=annotator_called(project, worker.id))
    let_pass(days=2)
    assert erase_annotator(annotator=annotator_called(project, worker.id)).identities == 1
