"""The pages, the API and the commands."""

import csv
import io
import json

import pytest
import sacrebleu
from playwright.sync_api import expect

from annotation.rounds.simulation import simulate_annotators
from metaphorum.jobs.models import Job
from tests.jobs.inline import run_job

PAGE = "/p/study/datasets/test/scores/"
API = "/api/v1/projects/study/datasets/test/"


@pytest.fixture
def dataset(make_dataset):
    return make_dataset(["It rains."], {"<b>copy": ["It rains."], "free": ["It pours."]})


def test_a_manager_scores_from_the_page(dataset, manager, client_of):
    client = client_of(manager)
    assert "No output has a score yet" in client.get(PAGE).text
    form = {"metrics": ["ter_input", "rouge_1_input"], "language": "auto", "rouge-stem": "on"}
    assert client.post(f"{PAGE}new/", form).status_code == 302
    run_job(Job.objects.get())
    page = client.get(PAGE).text
    assert all(part in page for part in ("50.000", "lower is better", "stem:yes", "&lt;b&gt;copy"))
    lines = client.get(f"{PAGE}by-system.csv").getvalue().decode("utf-8-sig").splitlines()
    assert lines[0] == "system,outputs,ter_input,rouge_1_input"
    assert [float(cell) for cell in lines[2].split(",")[1:]] == [1, 50, 0.5]


@pytest.mark.parametrize(
    ("form", "message"),
    [
        ({}, "Choose at least one metric"),
        ({"metrics": ["novelty"]}, "Train word-novelty"),
        ({"metrics": ["sbert"], "sbert-batch_size": "many"}, "Enter a whole number"),
    ],
)
def test_the_form_explains_a_refusal(dataset, manager, client_of, form, message):
    assert message in client_of(manager).post(f"{PAGE}new/", {"language": "auto", **form}).text
    assert not Job.objects.exists()


def test_who_may_read_and_who_may_score(
    dataset, researcher, annotator_user, outsider, client_of, api_of
):
    for user, read, write in [
        (researcher, 200, 403),
        (annotator_user, 403, 403),
        (outsider, 404, 404),
    ]:
        client, api = client_of(user), api_of(user)
        reads = [client.get(PAGE), client.get(f"{PAGE}by-output.csv")]
        reads += [api.get(f"{API}metrics/"), api.get(f"{API}scores/")]
        writes = [client.post(f"{PAGE}new/"), api.post(f"{API}metrics/", {"metrics": ["chrf"]})]
        assert [r.status_code for r in reads + writes] == [read] * 4 + [write] * 2


def test_scoring_through_the_api(dataset, manager, api_of):
    api = api_of(manager)
    listed = {metric["name"]: metric for metric in api.get("/api/v1/metrics/").json()}
    assert listed["ter"]["direction"] == "lower" and "model" in listed["sbert"]["options"]
    assert api.post(f"{API}metrics/", {"metrics": ["blue"]}).status_code == 400
    assert api.post(f"{API}metrics/", {"metrics": ["ter_input"]}).status_code == 202
    run_job(Job.objects.get())
    [metric] = api.get(f"{API}metrics/").json()
    assert [each["value"] for each in metric["systems"]] == [0, 50]
    assert api.get(f"{API}scores/?system=free").json()["results"] == [
        {"item": "1", "system": "free", "rank": 1, "metric": "ter_input", "value": 50, "reason": ""}
    ]


def test_a_blank_score_has_its_reason_on_the_page_and_in_the_api(
    make_dataset, manager, client_of, api_of
):
    make_dataset(["Es regnet."], {"a": ["Der Hund schläft."]})
    api, reason = (
        api_of(manager),
        "no default model knows German; name one that does as the option model",
    )
    assert (
        api.post(f"{API}metrics/", {"metrics": ["perplexity"], "language": "?"}).status_code == 400
    )
    api.post(f"{API}metrics/", {"metrics": ["perplexity"]})
    run_job(Job.objects.get())
    assert reason in client_of(manager).get(PAGE).text
    [system] = api.get(f"{API}metrics/").json()[0]["systems"]
    assert (system["value"], system["reasons"]) == (None, {reason: 1})
    [score] = api.get(f"{API}scores/").json()["results"]
    assert (score["value"], score["reason"]) == (None, reason)


def test_the_command_says_why_a_score_is_blank(cli, tmp_path):
    (tmp_path / "outputs.csv").write_text("item,system,input,output\n1,a,x,ฉันชอบกินข้าว\n", "utf-8")
    cli("import", "outputs", "p/d", "outputs.csv")
    asked = ["--metrics", "perplexity"]
    for arguments in (["outputs.csv", *asked], ["p/d", *asked], ["p/d"]):
        result = cli("score", *arguments)
        assert result.stdout.splitlines()[1] == "1,a,1,"
        assert "1 left blank, as no default model knows Thai" in result.stderr


OUTPUTS = (
    "item,system,input,reference,output\n"
    "1,a,Time passes.,Time flies by.,Time flies.\n1,b,,,Time runs by.\n"
)


@pytest.mark.process
def test_a_file_is_scored_without_a_project_and_a_dataset_alike(cli, tmp_path):
    (tmp_path / "outputs.csv").write_text(OUTPUTS)
    result = cli("score", "outputs.csv", "--metrics", "bleu,chrf_input")
    assert not (tmp_path / "home").exists()
    rows = list(csv.DictReader(io.StringIO(result.stdout)))
    assert list(rows[0]) == ["item", "system", "rank", "bleu", "chrf_input"]
    assert (
        float(rows[1]["bleu"]) == sacrebleu.sentence_bleu("Time runs by.", ["Time flies by."]).score
    )
    assert "metric:bleu|" in result.stderr

    cli("import", "outputs", "p/d", "outputs.csv")
    assert cli("score", "p/d", "--metrics", "bleu,chrf_input").stdout == result.stdout


def test_by_system_adds_dist_n(cli, tmp_path):
    (tmp_path / "outputs.csv").write_text(OUTPUTS)
    arguments = ["--metrics", "chrf", "--by", "system", "--set", "dist.seed=3", "--format", "json"]
    result = cli("score", "outputs.csv", *arguments)
    assert list(json.loads(result.stdout)[0]) == ["system", "outputs", "chrf", "dist_1", "dist_2"]
    assert "seed:3" in result.stderr
    assert "--by system" in cli("score", "outputs.csv", "--metrics", "dist_1", ok=False).stderr


def test_the_list_of_metrics_shows_directions_and_options(cli):
    listing = cli("metrics").stdout
    assert "(lower is better)" in listing and "--set perplexity.model=" in listing


def test_scores_lead_to_correlations_in_the_browser(sign_in, manager, make_dataset, make_round):
    inputs = [f"Sentence {number} has a few plain words." for number in range(6)]
    cut = [text[: 12 + 4 * number] for number, text in enumerate(inputs)]
    round = make_round(dataset=make_dataset(inputs, {"cut": cut}), annotators_per_unit=1)
    simulate_annotators(
        round=round, count=1, opinion=lambda shown, _: len(shown.text) / 32, noise=0
    )
    page = sign_in(manager)
    page.goto("/p/study/rounds/pilot/metrics/")
    page.get_by_role("link", name="Go to the dataset's scores").click()
    page.get_by_role("link", name="Score outputs").click()
    for metric in ("chrf_input", "ter_input"):
        page.locator(f"[name=metrics][value={metric}]").check()
    page.get_by_role("button", name="Start scoring").click()
    page.wait_for_url("**/jobs/**")
    run_job(Job.objects.get(kind="scoring.score"))

    page.goto("/p/study/rounds/pilot/metrics/")
    page.get_by_label("Metric A").select_option("ter_input")
    page.get_by_label("Coefficient").select_option("kendall")
    page.get_by_role("button", name="Show").click()
    expect(page.get_by_role("img", name="Kendall’s τ between metrics")).to_be_visible()
    plots = page.locator("img.plot")
    expect(plots.first).to_have_attribute("alt", "quality against ter_input")
    assert plots.evaluate_all("all => all.map(plot => plot.naturalWidth > 0)") == [True] * 3
