import json
import logging
import threading
import time
from collections import Counter
from email.utils import formatdate

import pytest
from django.apps import apps

from annotation.planning.checks import launch_warnings
from annotation.rounds.drafting import create_round
from generation.runs.systems import start_generation
from generation.runs.trials import start_trial
from metaphorum.chat.client import _asked_wait
from metaphorum.chat.models import ModelCall
from metaphorum.corpora.exports import outputs_table
from metaphorum.corpora.models import Output, System
from metaphorum.errors import InputError
from metaphorum.jobs.execution import run_attempt
from metaphorum.jobs.models import Job
from metaphorum.operations.doctor import examine_site
from metaphorum.site.logs import mask_secrets
from tests.hosted.stand_in import KEY, Raw, completion, error, said
from tests.servers import wait_until


@pytest.fixture
def generate(endpoint, make_dataset):
    datasets = []

    def run(items=4, system="hosted", **options):
        datasets[:] = datasets or [make_dataset([f"item {n}" for n in range(items)])]
        options = {"model": "local/org/simulated"} | options
        job = start_generation(
            dataset=datasets[0], system=system, generator="chat", options=options
        )
        run_attempt(job.pk)
        job.refresh_from_db()
        return job

    return run


def outputs(system="hosted"):
    return list(Output.objects.filter(system__name=system).values_list("text", flat=True))


def log_of(job):
    return "\n".join(job.log_lines.values_list("text", flat=True))


def test_outputs_are_as_written_and_in_the_items_order(generate, endpoint):
    def slow_at_first(request):
        time.sleep(0.05 * said(request).endswith("0"))
        return f" {said(request)}\n\n```مرحبا``` "

    endpoint.answer = slow_at_first
    job = generate(prompt="Say {text}", system_prompt="Be brief.", seed=7)
    assert (job.status, job.queue) == ("succeeded", "default")
    assert outputs() == [f" Say item {n}\n\n```مرحبا``` " for n in range(4)]
    assert min(endpoint.requests, key=said) == {
        "model": "org/simulated",
        "messages": [
            {"role": "system", "content": "Be brief."},
            {"role": "user", "content": "Say item 0"},
        ],
        "max_tokens": 2048,
        "temperature": 0,
        "seed": 7,
    }
    provenance = System.objects.get().provenance
    assert (provenance["model"], provenance["seed"]) == ("local/org/simulated", 7)
    assert provenance["served_by"] == ["simulated-2026"]
    assert (job.result["input_tokens"], job.result["output_tokens"]) == (40, 20)
    assert job.log_lines.first().text.startswith("Replies to get: 4, for about 84 input tokens")


def test_a_reasoning_model_is_sent_only_what_it_takes(generate, endpoint):
    generate(1, reasoning_effort="low", max_new_tokens=99)
    (request,) = endpoint.requests
    assert request.keys() == {"model", "messages", "reasoning_effort", "max_completion_tokens"}


def test_no_reply_is_bought_twice_but_every_sample_is_drawn(generate, endpoint):
    generate()
    again = generate(system="again")
    assert len(endpoint.requests) == 4 and outputs("again") == outputs()
    assert again.result["input_tokens"] == 0
    generate(system="sampled", outputs=3, temperature=0.7, seed=1)
    assert Counter(request["seed"] for request in endpoint.requests[4:]) == {1: 4, 2: 4, 3: 4}


def test_calls_run_together_up_to_the_operators_limit(generate, endpoint, monkeypatch):
    monkeypatch.setenv("METAPHORUM_ENDPOINT_LOCAL_CONCURRENCY", "5")
    together = threading.Barrier(5, timeout=60)
    endpoint.answer = lambda request: str(together.wait())
    assert generate(15).status == "succeeded"
    assert (endpoint.most_open, len(endpoint.requests)) == (5, 15)


def test_refusals_cut_replies_and_rejected_items_are_marked(generate, endpoint, client_of, manager):
    answers = {
        "item 0": completion(None, refusal="I cannot."),
        "item 1": completion("Half a", "length"),
        "item 2": error(400, "The context is too long.", "context_length_exceeded"),
        "item 3": completion("", "content_filter"),
        "item 4": "nul \0 and \ud83d",
    }
    endpoint.answer = lambda request: answers[said(request)]
    job = generate(5)
    assert outputs() == ["I cannot.", "Half a", "", "nul \ufffd and \ufffd"]
    assert Output.objects.get(cut=True).text == "Half a"
    assert System.objects.get().provenance["refused_items"] == ["1", "4"]
    assert [job.result[name] for name in ("refused", "cut", "rejected")] == [2, 1, 1]
    assert "Item 3 has no output. The server answered 400: The context is too long." in log_of(job)
    assert client_of(manager).get(job.result["url"]).text.count("Refused by the model") == 2
    answers["item 2"] = "Now it fits."
    assert generate().result["outputs"] == 5 and len(endpoint.requests) == 6


def test_refusals_are_in_the_export_and_the_launch_check(generate, endpoint, project):
    refusal = completion(None, refusal="I cannot.")
    endpoint.answer = lambda request: refusal if said(request) == "item 1" else "Yes."
    generate(3)
    system = System.objects.get()
    columns, rows = outputs_table(system.dataset)
    assert columns[-1] == "refused"
    assert [(row[0], row[-1]) for row in rows] == [("1", False), ("2", True), ("3", False)]
    question = {"name": "q", "type": "scale", "prompt": "?", "min": 1, "max": 5}
    settings = {"systems": [system.name], "questions": [question]}
    round = create_round(project=project, name="r", dataset=system.dataset.name, settings=settings)
    assert [f.examples for f in launch_warnings(round) if f.kind == "refused"] == [("2",)]


def test_reasoning_is_no_part_of_an_output(generate, endpoint):
    about_tags = "Write this:\n<think>\nSo.\n</think>\nDone."
    replies = [
        "<think>\nHm.\n</think>\n\nYes.",
        "Hm.\n</think>\n\nNo.",
        completion("<think>Hm.</think>Half a", "length"),
        about_tags,
    ]
    endpoint.answer = lambda request: replies[int(said(request).split()[1])]
    generate(4)
    assert outputs() == ["Yes.", "No.", "Half a", about_tags]
    assert Output.objects.get(cut=True).text == "Half a"


def test_an_error_shows_neither_the_address_nor_the_ends_of_the_key(generate, endpoint):
    url = endpoint.environment["METAPHORUM_ENDPOINT_LOCAL_URL"]
    echo = f"{KEY[:14]}...{KEY[-4:]} (sk-...{KEY[-4:]}) may not use {url}"
    endpoint.answer = lambda request: error(403, echo)
    assert "403: *** (sk-..***) may not use http://***/v1\n" in generate(1).error


def test_every_call_waits_as_long_as_the_server_asks(generate, endpoint, monkeypatch):
    monkeypatch.setenv("METAPHORUM_ENDPOINT_LOCAL_CONCURRENCY", "1")
    refusals = iter([error(429, retry_after_ms="300"), error(503, retry_after="0.3")])
    endpoint.answer = lambda request: next(refusals, "Yes.")
    assert generate(2).status == "succeeded"
    first, second, third, _fourth = endpoint.times
    assert min(second - first, third - second) >= 0.3


def test_a_wait_may_be_given_as_a_date_or_as_nonsense():
    in_a_minute = formatdate(time.time() + 60, usegmt=True)
    assert 30 < _asked_wait({"retry-after": in_a_minute}) <= 60
    assert [_asked_wait({"retry-after": each}) for each in ("soon", "inf", "-1")] == [None, None, 0]


def test_a_call_that_fails_hangs_or_is_garbled_is_tried_again(generate, endpoint, monkeypatch):
    monkeypatch.setenv("METAPHORUM_ENDPOINT_LOCAL_TIMEOUT", "1")
    faults = {
        "item 0": lambda: error(500),
        "item 1": endpoint.hang,
        "item 2": lambda: Raw(None),
        "item 3": lambda: Raw(200, "<html>"),
        "item 4": lambda: Raw(200, {"choices": []}),
    }
    endpoint.answer = lambda request: faults.pop(said(request), lambda: "Fine.")()
    job = generate(5)
    assert outputs() == ["Fine."] * 5
    assert "may have been billed" in log_of(job)


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (error(404, "The model does not exist."), "404: The model does not exist."),
        (error(429, "Pay first.", "insufficient_quota"), "429: Pay first."),
        (error(429, "Tomorrow.", retry_after="86400"), "429: Tomorrow."),
        (error(400, "Unsupported parameter."), "400: Unsupported parameter."),
        (error(503, "Down."), "503: Down."),
        (error(500, "Broken."), "500: Broken."),
        (Raw(307, "", {"Location": "/v1/elsewhere"}), "307"),
    ],
)
def test_a_fault_of_every_call_ends_the_job_early(generate, endpoint, monkeypatch, answer, cause):
    monkeypatch.setenv("METAPHORUM_ENDPOINT_LOCAL_CONCURRENCY", "2")
    endpoint.answer = lambda request: answer
    job = generate(50)
    assert job.status == "failed" and cause in job.error
    assert len(set(map(said, endpoint.requests))) <= 10 and not outputs()
    endpoint.answer = lambda request: "Fine."
    again = generate()
    assert outputs() == ["Fine."] * 50 and "billed" not in log_of(again)


def test_many_quick_rejections_do_not_end_a_job_whose_other_calls_succeed(generate, endpoint):
    def slow_or_rejected(request):
        if said(request) != "item 0":
            return error(400, "Too long.")
        wait_until(lambda: len(endpoint.requests) >= 16)
        time.sleep(0.2)
        return "Fine."

    endpoint.answer = slow_or_rejected
    job = generate(40)
    assert (job.status, job.result["rejected"], outputs()) == ("succeeded", 39, ["Fine."])


def test_a_server_that_is_gone_is_named_by_its_variable(generate, endpoint):
    endpoint.shutdown()
    endpoint.socket.close()
    job = generate(1)
    assert "cannot be reached. Check METAPHORUM_ENDPOINT_LOCAL_URL" in job.error
    assert "127.0.0.1" not in job.error + log_of(job)


def test_a_job_stays_under_its_cap_and_the_next_goes_on(generate, endpoint):
    job = generate(40, max_new_tokens=5, token_cap=300)
    assert job.status == "failed" and "cap of 300 tokens" in job.error
    assert 300 - 84 - 15 < 15 * len(endpoint.requests) <= 300
    assert generate(max_new_tokens=5).status == "succeeded"
    assert len(endpoint.requests) == len(outputs()) == 40


def test_a_call_that_another_job_has_in_flight_is_left_to_it(generate, endpoint, monkeypatch):
    first = generate(2)
    Job.objects.filter(pk=first.pk).update(status="running")
    ModelCall.objects.update(ending="")
    reports = []

    def the_other_job_answers(self, message=""):
        reports.append(message)
        if len(reports) == 4:
            ModelCall.objects.update(ending="whole")

    monkeypatch.setattr("metaphorum.chat.calls.Caller.report_progress", the_other_job_answers)
    assert generate(system="second").status == "succeeded"
    assert len(reports) > 4 and len(endpoint.requests) == 2


@pytest.mark.parametrize("key", [KEY, "sk-a-wrong-key-1234"])
def test_the_key_is_stored_and_logged_nowhere(generate, endpoint, monkeypatch, caplog, key):
    monkeypatch.setenv("METAPHORUM_ENDPOINT_LOCAL_KEY", key)
    for name in ("OPENAI_API_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, "meant-for-another-server")
    caplog.set_level(logging.DEBUG, "metaphorum")
    echoes = {"item 0": f"You sent {key}", "item 1": error(400, f"Bad header: Bearer {key}")}
    endpoint.answer = lambda request: echoes[said(request)]
    job = generate(2)
    assert job.status == ("succeeded" if key == KEY else "failed")
    assert key == KEY or "Check METAPHORUM_ENDPOINT_LOCAL_KEY" in job.error
    stored = [list(model._base_manager.values()) for model in apps.get_models()]
    assert key not in f"{stored} {caplog.text} {examine_site()} {mask_secrets(f'a {key} b')}"
    assert "meant-for-another-server" not in str(endpoint.headers)


def test_a_word_that_stands_in_for_a_key_stays_in_the_outputs(generate, endpoint, monkeypatch):
    monkeypatch.setenv("METAPHORUM_ENDPOINT_OTHER_KEY", "anything")
    endpoint.answer = lambda request: "Ask me anything."
    generate(1)
    assert outputs() == ["Ask me anything."]


@pytest.mark.parametrize(
    ("model", "variables", "refusal"),
    [
        ("local/m", {"PROJECTS": "other"}, "add “study” to METAPHORUM_ENDPOINT_LOCAL_PROJECTS"),
        ("local/m", {"PROJECTS": ""}, "may not use"),
        ("http://127.0.0.1:9/v1/m", {}, "as ENDPOINT/MODEL"),
        ("local", {}, "This project's endpoints: local."),
        ("local/m", {"URL": "http://me:secret@127.0.0.1/v1"}, "with no password"),
        ("local/m", {"KEY": "sk-secret\nmore"}, "_KEY holds a space"),
        ("local/m", {"CONCURRENCY": "0"}, "_CONCURRENCY must be a whole number"),
    ],
)
def test_a_model_is_refused_before_a_job_starts(generate, monkeypatch, model, variables, refusal):
    for name, value in variables.items():
        monkeypatch.setenv(f"METAPHORUM_ENDPOINT_LOCAL_{name}", value)
    with pytest.raises(InputError, match=refusal) as caught:
        generate(model=model)
    assert "secret" not in str(caught.value) and not Job.objects.exists()


def test_doctor_asks_each_endpoint_and_checks_its_projects(endpoint, project, monkeypatch):
    def findings():
        return [(f.level, f.message) for f in examine_site() if f.topic == "Hosted models"]

    assert findings() == [("ok", "local answers. Its models: “simulated”.")]
    monkeypatch.setenv("METAPHORUM_ENDPOINT_LOCAL_PROJECTS", "study, stuyd")
    monkeypatch.setenv("METAPHORUM_ENDPOINT_LOCAL_KEY", "wrong")
    (unknown, refused) = findings()
    assert unknown[0] == "warning" and "names stuyd" in unknown[1]
    assert refused[0] == "problem" and "refused the key" in refused[1]


def test_a_trial_needs_no_gpu_worker(endpoint, project):
    options = {"model": "local/m"}
    job = start_trial(project=project, generator="chat", options=options, text="Hi", columns={})
    run_attempt(job.pk)
    job.refresh_from_db()
    assert (job.queue, job.result["outputs"][0]["text"]) == ("default", "Re: Hi")


def test_the_page_and_the_api_count_tokens_first(
    endpoint, make_dataset, manager, client_of, api_of
):
    make_dataset(3)
    form = {"system": "hosted", "option-model": "local/m"}
    page = "/p/study/datasets/test/generate/?generator=chat"
    assert "Replies to get: 3" in client_of(manager).post(page, form | {"estimate": ""}).text
    body = {"system": "hosted", "options": {"model": "local/m"}, "estimate": True}
    counted = api_of(manager).post("/api/v1/projects/study/datasets/test/generate/", body).json()
    assert (counted["replies"], counted["most_output_tokens"]) == (3, 3 * 2048)
    assert not endpoint.requests and not Job.objects.exists()
    assert client_of(manager).post(page, form).status_code == 302


def test_the_command_estimates_and_generates(endpoint, make_dataset, cli):
    make_dataset(2)
    command = (
        "generate",
        "study/test",
        "--system",
        "s",
        "--generator",
        "chat",
        "--model",
        "local/m",
    )
    assert cli(*command, "--estimate").stdout.startswith("Replies to get: 2")
    assert "Tokens used: 20 in and 10 out." in cli(*command).stdout
    exported = json.loads(cli("export", "outputs", "study/test", "--format", "json").stdout)
    assert [row["output"] for row in exported] == [f"Re: {row['input']}" for row in exported]
