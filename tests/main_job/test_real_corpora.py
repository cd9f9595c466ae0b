"""The main job on the papers' own data, through the command, the server and a browser."""

import io
import json
import random
from concurrent.futures import ThreadPoolExecutor

import krippendorff
import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.main_job.scripts import annotate


def table(result):
    return pd.read_csv(io.StringIO(result.stdout), dtype=str, keep_default_na=False)


def reference_alpha(judgments, level):
    once = judgments.drop_duplicates(["unit", "annotator"])
    codes = once.assign(value=pd.factorize(once["value"], sort=True)[0])
    matrix = codes.pivot(index="annotator", columns="unit", values="value").astype(float)
    return krippendorff.alpha(matrix.to_numpy(), level_of_measurement=level)


def launch(cli, tmp_path, address, dataset, settings, annotators):
    project, name = address.split("/")
    names = f'project = "{project}"\nname = "{name}"\ndataset = "{dataset}"\n'
    (tmp_path / "round.toml").write_text(names + settings)
    cli("round", "create", "round.toml")
    cli("round", "launch", address)
    return cli("round", "invite", address, "--count", annotators, "--simulated").stdout.split()


def test_three_annotators_label_cmc_by_keyboard(cli, serve, browser, shared_data, tmp_path):
    source = shared_data / "metaphor/cmc/zh_train.tsv"
    texts = [line.split("\t", 1)[1] for line in source.read_text("utf-8").split("\n") if line]
    serve()
    cli("import", "items", "cmc/train", source, "--columns", "label,text")
    exported = json.loads(cli("export", "items", "cmc/train", "--format", "json").stdout)
    assert len(exported) == 6256
    assert [item["text"] for item in exported] == texts

    settings = 'preset = "cmc-labelling"\nsample_items = 10'
    votes = {}
    for seed, link in enumerate(launch(cli, tmp_path, "cmc/pilot", "train", settings, 3)):
        rng, page = random.Random(seed), browser.new_page()
        page.goto(link)
        page.keyboard.press("Enter")
        for done in range(10):
            expect(page.locator(".advance")).to_contain_text(f"{done} done")
            page.wait_for_selector(".question.active")
            text = page.locator(".judged [lang=zh-Hans]").text_content()
            key = "12"[(len(text) + (rng.random() < 0.2)) % 2]
            votes.setdefault(text, []).append({"1": "metaphor", "2": "literal"}[key])
            page.keyboard.press(key)
        expect(page.locator("h1")).to_have_text("You have finished")
        page.close()

    labels = table(cli("export", "labels", "cmc/pilot"))
    majority = {text: max(cast, key=cast.count) for text, cast in votes.items()}
    assert {texts[int(row.item) - 1]: row.label for row in labels.itertuples()} == majority
    assert any(len(set(cast)) > 1 for cast in votes.values())
    judgments = table(cli("export", "judgments", "cmc/pilot"))
    report = json.loads(cli("export", "report", "cmc/pilot", "--format", "json").stdout)
    assert len(judgments) == 30
    alpha = report["criteria"]["metaphor"]["alpha"]["value"]
    assert alpha == pytest.approx(reference_alpha(judgments, "nominal"), abs=1e-9)


@pytest.mark.long
def test_five_scripts_rate_the_conll_systems_and_a_generated_one(cli, serve, shared_data, tmp_path):
    serve()
    systems = {"free": "out_pred_free", "controlled": "out_pred_controlled", "gold": "out_sent"}
    columns = [f"--system=authors_{name}={column}" for name, column in systems.items()]
    for source in sorted((shared_data / "metaphor/conll2021_test").glob("eval_pairs_*.tsv")):
        cli("import", "outputs", "stowe/test", source, "--map", "input=in_sent", *columns)
    cli(
        *("generate", "stowe/test", "--system", "flan_small", "--generator", "seq2seq"),
        *("--model", "google/flan-t5-small", "--prompt", "Paraphrase: {text}"),
        *("--max-new-tokens", 20),  # A batch runs as long as its longest output.
    )
    outputs = table(cli("export", "outputs", "stowe/test"))
    names = ["authors_controlled", "authors_free", "authors_gold", "flan_small"]
    assert outputs["system"].value_counts().to_dict() == dict.fromkeys(names, 249)

    settings = 'preset = "paraphrase-1-4"\nsample_items = 6'
    links = launch(cli, tmp_path, "stowe/pilot", "test", settings, 5)
    with ThreadPoolExecutor(5) as pool:
        visits = list(pool.map(lambda link: annotate(link, random.Random(link).choice), links))
    sent = "".join(f"{r.url}{r.headers}{r.text}" for responses in visits for r in responses)
    assert "authors_" not in sent
    assert "flan_small" not in sent

    status = json.loads(cli("round", "status", "stowe/pilot", "--format", "json").stdout)
    assert status["complete_units"] == status["units"] >= 6
    assert status["judgments"] == status["units"] * 3 * 5
    judgments = table(cli("export", "judgments", "stowe/pilot"))
    report = json.loads(cli("export", "report", "stowe/pilot", "--format", "json").stdout)
    assert report["simulated"]
    for criterion, rows in judgments.groupby("criterion"):
        found = report["criteria"][criterion]
        assert found["alpha"]["value"] == pytest.approx(reference_alpha(rows, "ordinal"), abs=1e-9)
        means = rows.astype({"value": int}).groupby("system")["value"].mean().to_dict()
        assert {name: found["systems"][name]["mean"] for name in means} == pytest.approx(means)
    latex = cli("export", "report", "stowe/pilot", "--format", "latex").stdout
    assert r"authors\_gold" in latex
