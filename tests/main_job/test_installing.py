"""The package, as people install it, with nothing of the checkout on the path."""

import json
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from tests.main_job.scripts import annotate

ROOT = Path(__file__).parents[2]
ROUND = """
project = "p"
name = "r"
dataset = "d"
preset = "quality-1-5"
annotators_per_unit = 1
"""


@pytest.fixture
def installed(cli, tmp_path):
    """Makes `cli` run a wheel, with the lowest versions that it declares and so without torch."""
    cli.python = tmp_path / "environment/bin/python"
    cli.environment.pop("PYTHONPATH", None)
    install = ["uv", "pip", "install", "--python", cli.python]
    for command in (
        ["venv", "--without-pip", tmp_path / "environment"],
        ["hatchling", "build", "-t", "wheel", "-d", tmp_path],
        [*install, "--resolution", "lowest-direct", "-r", "pyproject.toml"],
    ):
        subprocess.run([sys.executable, "-m", *command], cwd=ROOT, check=True)
    subprocess.run([sys.executable, "-m", *install, *tmp_path.glob("*.whl")], check=True)
    return next(tmp_path.glob("environment/lib/*/site-packages"))


@pytest.mark.long
def test_a_wheel_runs_the_main_job_at_the_lowest_versions(installed, cli, serve, tmp_path):
    assert (installed / "annotation").is_dir() and not (installed / "torch").exists()
    (tmp_path / "outputs.csv").write_text("item,input,system,output\n1,Hi.,a,Hello.\n1,Hi.,b,Yo.\n")
    (tmp_path / "round.toml").write_text(ROUND)
    address = serve()
    cli("import", "outputs", "p/d", "outputs.csv")
    cli("round", "create", "round.toml")
    cli("round", "launch", "p/r")
    link = cli("round", "invite", "p/r", "--simulated").stdout.strip()

    assert "您已完成" in annotate(f"{link}?lang=zh-hans", max)[-1].text
    assert httpx.get(f"{address}/static/workbench/workbench.js", trust_env=False).is_success
    report = json.loads(cli("export", "report", "p/r", "--format", "json").stdout)
    assert report["criteria"]["quality"]["systems"]["a"]["mean"] == 5
    cli("export", "judgments", "p/r", "--output", "answers.xlsx")
    assert "tabular" in cli("analyze", "answers.xlsx", "--format", "latex").stdout
    assert "image/svg+xml" in cli("export", "report", "p/r", "--format", "html").stdout
