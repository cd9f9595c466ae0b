import csv
import io
import json
import zipfile
from collections import Counter

import pytest
from django.utils import translation

from annotation.judges.exports import verdicts_table
from annotation.judges.models import Judge, Subject, judges_of
from annotation.judges.runs import preview_judge, start_judge
from annotation.judges.verdicts import Observation, verdicts_of
from annotation.rounds.comparisons import BestWorstRow, Vote
from annotation.rounds.models import Participant, Task, Unit
from annotation.rounds.simulation import simulate_annotators
from metaphorum.errors import InputError
from metaphorum.jobs.execution import run_attempt
from metaphorum.tables.records import ItemRecord
from tests.hosted.stand_in import KEY, completion, error, parts_of, said

BETTER = {"name": "better", "type": "preference", "prompt": "Which is better?"}
ENDS = {"name": "ends", "type": "best-worst", "prompt": "Best and worst?"}
JUDGE = ("round", "judge", "study/pilot", "--name", "model", "--model", "local/m")


def judge(round, name="model", replace=False, **options):
    options = {"model": "local/m"} | options
    job = start_judge(round=round, name=name, options=options, replace=replace, operator=True)
    run_attempt(job.pk)
    job.refresh_from_db()
    return job


def by_version(request):
    """Gives "Version 2 of sentence 7." a 2."""
    return {"quality": parts_of(request)["Text to judge"].split()[1]}


def by_length(request):
    texts = {name[-1]: text for name, text in parts_of(request).items() if name.startswith("Text ")}
    ranked = sorted(texts, key=lambda letter: len(texts[letter]))
    return {"better": ranked[-1], "ends": {"best": ranked[-1], "worst": ranked[0]}}


def found(round, kind):
    return [row for row in verdicts_of(round) if isinstance(row, kind)]


def rows_of(result):
    return list(csv.DictReader(io.StringIO(result.stdout)))


def test_a_judge_gets_the_guidelines_and_answers_for_all_items(endpoint, make_round):
    round = make_round(5, ["alpha", "beta"], sample_items=2, guidelines="Mind the *tense*.")
    endpoint.answer = by_version
    job = judge(round)
    assert (job.status, job.queue) == ("succeeded", "default")
    rows = found(round, Observation)
    assert Counter((o.system, o.value) for o in rows) == {("alpha", "1"): 5, ("beta", "2"): 5}
    own = set(Unit.objects.of(round).values_list("key", flat=True))
    assert len(own) == 4 and own < {o.unit for o in rows}
    sent = json.dumps(endpoint.requests)
    assert "alpha" not in sent and "beta" not in sent
    (instructions,) = Judge.objects.get().recipe["instructions"]
    assert "Mind the *tense*." in instructions and '"quality": How good?' in instructions
    assert instructions in {request["messages"][0]["content"] for request in endpoint.requests}


def test_the_preview_is_what_is_sent_in_any_language(endpoint, make_round):
    faults = {"name": "f", "type": "choice", "multiple": True, "options": ["a"], "prompt": "?"}
    round = make_round(6, ["x"], questions=[faults])
    options = {"model": "local/m", "prompt": 'Be harsh. {"a": 1}\r\n{questions}'}
    with translation.override("zh-hans"):
        preview = preview_judge(round=round, options=options, most=2)
    assert not endpoint.requests and preview.is_scaled and preview.expected.replies == 6
    judge(round, **options)
    assert preview.prompts[0] in [request["messages"] for request in endpoint.requests]
    assert Judge.objects.get().recipe["prompt"] == 'Be harsh. {"a": 1}\n{questions}'
    with pytest.raises(InputError, match=r"write \{questions}"):
        judge(round, "other", prompt="Rate it.")


def test_it_keeps_to_the_rounds_screens_fields_and_selection(endpoint, make_round):
    items = [
        ItemRecord(str(n), f"In {n}.", fields={"pair": "ab"[n % 2], "k": "v"}) for n in range(4)
    ]
    scale = {"type": "scale", "prompt": "?", "min": 1, "max": 4}
    questions = [scale | {"name": "fluent", "show_input": False}, scale | {"name": "true"}]
    settings = {"layout": "separate", "show_fields": ["k"], "where": {"pair": "a"}}
    round = make_round(items, ["x"], questions=questions, sample_items=1, **settings)
    endpoint.answer = lambda request: "3"
    judge(round)
    assert Counter(tuple(parts_of(request)) for request in endpoint.requests) == {
        ("k", "Text to judge"): 2,
        ("Original", "k", "Text to judge"): 2,
    }
    assert {(o.item, o.criterion) for o in found(round, Observation)} == {
        (item, name) for item in "02" for name in ("fluent", "true")
    }


def test_a_segment_is_judged_in_its_document_inside_and_outside_the_sample(endpoint, make_round):
    items = [ItemRecord(str(n), f"In {n}.", fields={"document": f"d{n // 2}"}) for n in range(4)]
    round = make_round(items, ["x"], sample_items=2)
    endpoint.answer = by_version
    judge(round)
    shown = map(parts_of, endpoint.requests)
    assert {p["Text to judge"]: p.get("Earlier in the document, for context") for p in shown} == {
        f"Version 1 of sentence {n}.": f"Version 1 of sentence {n - 1}." if n % 2 else None
        for n in range(4)
    }


@pytest.mark.parametrize("compares", [False, True])
def test_exported_verdicts_name_the_documents_outside_the_sample(endpoint, make_round, compares):
    items = [ItemRecord(str(n), f"In {n}.", fields={"doc": f"d{n // 2}"}) for n in range(6)]
    settings = {"questions": [BETTER]} if compares else {}
    round = make_round(items, ["x", "y"], sample_items=2, document="doc", **settings)
    endpoint.answer = by_length if compares else by_version
    judge(round)
    columns, rows = verdicts_table(round)
    assert (columns[0], columns[-1]) == ("item", "document")
    assert {(row[0], row[-1]) for row in rows} == {(str(n), f"d{n // 2}") for n in range(6)}


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_lineups_go_in_both_orders_and_identical_outputs_tie(endpoint, make_round, seed):
    systems = {"short": ["a", "b", "c", "same"], "long": ["aaa", "bbb", "ccc", "same"]}
    round = make_round(4, systems, questions=[BETTER], sample_items=2, seed=seed)
    endpoint.answer = by_length
    judge(round)
    votes = found(round, Vote)
    winners = Counter({"a": v.system_a, "b": v.system_b}.get(v.winner, "tie") for v in votes)
    assert winners == {"long": 6, "tie": 2} and len(endpoint.requests) == 6
    endpoint.answer = lambda request: "A"
    judge(round, replace=True, seed=1)
    shown = [vote for vote in found(round, Vote) if not vote.unpaid]
    assert {v.position_a if v.winner == "a" else v.position_b for v in shown} == {1}
    assert Counter(v.winner for v in shown) == {"a": 3, "b": 3}


def test_items_outside_the_sample_get_best_worst_blocks(endpoint, make_round):
    round = make_round(["x" * n for n in range(1, 7)], questions=[ENDS], sample_items=5)
    endpoint.answer = by_length
    judge(round)
    rows = found(round, BestWorstRow)
    assert {item for row in rows for item in row.items} == set("123456")
    assert all((row.best, row.worst) == (max(row.items), min(row.items)) for row in rows)


def test_unusable_replies_are_counted_and_kept(endpoint, make_round, client_of, researcher):
    round = make_round(["good", "odd", "long", "rude", "huge"])
    answers = {
        "good": "4",
        "odd": "<b>Hm</b>, 3 or 4.",
        "long": completion('{"quality": 2} But', "length"),
        "rude": completion(None, refusal="No."),
        "huge": error(400, "Too long."),
    }
    endpoint.answer = lambda request: answers[parts_of(request)["Text to judge"]]
    job = judge(round)
    assert [o.value for o in found(round, Observation)] == ["4"]
    assert job.result["faults"] == dict.fromkeys(("unreadable", "cut", "refused", "rejected"), 1)
    assert "Could not be read: 1" in job.result["summary"]
    page = client_of(researcher).get(f"{job.result['url']}{job.result['judge']}/").text
    assert "&lt;b&gt;Hm&lt;/b&gt;, 3 or 4." in page and "Too long." in page
    assert "Most new tokens" in page and "max_new_tokens" not in page
    answers["huge"] = "1"
    assert judge(round).result["verdicts"] == 2 and len(endpoint.requests) == 6


def test_a_rerun_buys_only_what_is_new_and_a_failed_one_changes_nothing(endpoint, make_round, cli):
    round = make_round(4, ["x"], sample_items=2)
    endpoint.answer = by_version
    cli(*JUDGE)
    cli("round", "add-items", "study/pilot", "--reason", "More.")
    cli(*JUDGE)
    round.refresh_from_db()
    before = found(round, Observation)
    assert len(endpoint.requests) == Subject.objects.count() == 4
    assert {o.unit for o in before} == {"u1", "u2", "u3", "u4"}
    assert "made another way" in cli(*JUDGE, "--seed", 2, ok=False).stderr
    endpoint.answer = lambda request: error(400, "Bad seed.")
    assert "Bad seed." in cli(*JUDGE, "--seed", 2, "--replace", ok=False).stderr
    assert found(round, Observation) == before and Judge.objects.count() == 1
    cli("round", "judges", "study/pilot", "--remove", "model")
    assert not Judge.objects.exists() and not Subject.objects.exists()


def test_a_draft_is_refused_and_a_double_click_starts_one_job(endpoint, make_round):
    with pytest.raises(InputError, match="Launch it first"):
        judge(make_round(name="draft", launch=False))
    asked = {"round": make_round(), "name": "model", "options": {"model": "local/m"}}
    assert start_judge(**asked) == start_judge(**asked)


def test_a_judge_changes_no_human_figure_quota_or_export(endpoint, make_round, cli, tmp_path):
    round = make_round(6, ["x", "y"], sample_items=4, annotators_per_unit=3)
    simulate_annotators(round=round, count=2, noise=0.4)

    def human():
        report = json.loads(cli("export", "report", "study/pilot", "--format", "json").stdout)
        figures = report["criteria"]["quality"]
        figures.pop("judges", None)
        tables = [cli("export", name, "study/pilot").stdout for name in ("judgments", "labels")]
        rows = [list(model.objects.values()) for model in (Task, Participant)]
        return figures, tables, rows

    before, endpoint.answer = human(), by_version
    cli(*JUDGE)
    assert len(found(round, Observation)) == 12 and human() == before
    cli("export", "bundle", "study/pilot", "--output", "bundle.zip")
    with zipfile.ZipFile(tmp_path / "bundle.zip") as bundle:
        assert not any(KEY.encode() in bundle.read(name) for name in bundle.namelist())


def test_whoever_labels_sees_no_verdict_ahead_of_them(endpoint, make_round, client_of, manager):
    why = {"name": "why", "type": "text", "prompt": "Why?"}
    round = make_round(2, questions=[why])
    readable_and_not = iter([{"why": "A model's view"}, "A model's view"])
    endpoint.answer = lambda request: next(readable_and_not)
    job = judge(round)
    client = client_of(manager)
    pages = [f"{job.result['url']}{job.result['judge']}/", "/p/study/rounds/pilot/export/verdicts/"]

    def seen(url):
        return b"s view" in client.get(url, follow=True).getvalue()

    assert all(map(seen, pages))
    task = client.post(f"{round.get_absolute_url()}join/").url
    assert not any(map(seen, [*pages, task, f"{pages[1]}?table=faults"]))
    assert len(list(verdicts_table(round)[1])) == 1


def test_the_page_previews_and_then_starts(endpoint, make_round, client_of, manager):
    round, client = make_round(2, ["x"]), client_of(manager)
    form = {"name": "gpt-4.1", "model": "local/m", "prompt": "<i>Mine</i> {questions}"}
    page = client.post("/p/study/rounds/pilot/judges/new/", form).text
    assert "&lt;i&gt;Mine&lt;/i&gt; &quot;quality" in page
    assert page.index("Replies to get: 2") < page.index("Start judging")
    endpoint.answer = by_version
    started = client.post("/p/study/rounds/pilot/judges/new/", form | {"start": ""})
    run_attempt(int(started.url.split("/")[-2]))
    assert judges_of(round).get().summary["verdicts"] == 2
    assert "Mine" in client.get("/p/study/rounds/pilot/judges/new/?like=gpt-4.1").text


def test_the_api_previews_starts_exports_and_removes(endpoint, make_round, api_of, manager):
    make_round(2, ["x"])
    api, url = api_of(manager), "/api/v1/projects/study/rounds/pilot"
    body = {"name": "j", "model": "local/m", "options": {"samples": 2, "temperature": 1}}
    assert api.post(f"{url}/judges/", body | {"preview": True}).json()["expected"]["replies"] == 4
    endpoint.answer = by_version
    run_attempt(api.post(f"{url}/judges/", body).json()["id"])
    rows = json.loads(api.get(f"{url}/verdicts/").getvalue())
    assert Counter((row["annotator"], row["sample"]) for row in rows) == {("j", 0): 2, ("j", 1): 2}
    (listed,) = api.get(f"{url}/judges/").json()["results"]
    assert api.delete(f"{url}/judges/{listed['id']}/").status_code == 204


def test_a_study_judges_once_its_round_is_launched(endpoint, make_dataset, cli, tmp_path):
    make_dataset(2)
    (tmp_path / "study.toml").write_text(
        """
        project = "study"
        name = "judged"
        [[steps]]
        do = "generate"
        dataset = "test"
        system = "hosted"
        model = "local/m"
        [[steps]]
        do = "round"
        name = "pilot"
        dataset = "test"
        questions = [{name = "quality", type = "scale", min = 1, max = 5, prompt = "How good?"}]
        [[steps]]
        do = "judge"
        round = "pilot"
        name = "model"
        model = "local/m"
        """
    )
    endpoint.answer = lambda request: "4" if len(request["messages"]) > 1 else said(request).upper()
    run = ("study", "run", "study.toml")
    assert "Launch the round pilot" in cli(*run, ok=False).stderr
    cli("round", "launch", "study/pilot")
    cli(*run)
    assert [row["value"] for row in rows_of(cli("export", "verdicts", "study/pilot"))] == ["4", "4"]


def test_a_local_model_judges_on_the_gpu_queue(make_round, tmp_path):
    from tests.tiny_models import tiny_t5

    folder = tiny_t5(tmp_path / "tiny")
    round = make_round(["Short.", "Long. " * 1000])
    job = judge(round, model=folder, max_new_tokens=3, prompt="{questions}")
    assert (job.status, job.queue) == ("succeeded", "gpu"), job.error
    # Its weights are random, so it writes nonsense.
    assert job.result["verdicts"] == 0 and job.result["faults"]["rejected"] == 1
    assert sum(job.result["faults"].values()) == 2 and job.result["input_tokens"] > 300
