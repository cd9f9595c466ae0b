"""From labelled sentences to Table 4, with tiny models and simulated annotators."""

import json

from typer.testing import CliRunner

from metaphorum.cli.main import app
from metaphorum.studies.starting import start_study
from tests.jobs.inline import run_job
from tests.nominal import toy

SYSTEMS = ["nominal", "nominal-lstm"]


def test_rated_outputs_give_table_4(transactional_db, project, make_dataset, tmp_path):
    make_dataset(toy.TARGETS)
    steps = [
        {"do": "train", "name": name, "generator": name} | toy.tiny_options(name, tmp_path)
        for name in [*SYSTEMS, "cmc-classifier"]
    ]
    steps += [
        {"do": "generate", "dataset": "test", "system": name, "model": name, "max_new_tokens": 8}
        for name in SYSTEMS
    ]
    metrics = {"metrics": ["dist_1", "dist_2", "meta"], "meta.model": "cmc-classifier"}
    steps.append({"do": "score", "dataset": "test", **metrics})
    steps.append({"do": "round", "name": "rated", "dataset": "test", "preset": "nominal-1-5"})
    text = 'name = "toy"\n' + "".join(
        "[[steps]]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in step.items())
        for step in steps
    )
    run_job(start_study(project=project, text=text, operator=True).job)

    for line in ("round launch", "round simulate", "export report --only li-4 --format md"):
        result = CliRunner().invoke(app, [*line.split(), "study/rated"], catch_exceptions=False)
    assert "simulated" in result.stdout.lower()
    header, _rule, *rows = (
        [cell.strip(" *§").replace("\\", "") for cell in line.strip("|").split("|")]
        for line in result.stdout.splitlines()
        if line.startswith("|")
    )
    assert {"dist_1", "dist_2", "meta", "fluency", "consistency", "creativity"} <= set(header)
    assert sorted(row[0] for row in rows) == SYSTEMS
    assert all(1 <= float(row[header.index("fluency")].split()[0]) <= 5 for row in rows)
