"""The package, as people install it, with nothing of the checkout on the path."""

import json
import subprocess
import sys
import sysconfig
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
    """Makes `cli` run a wheel's copy of the package. Dependencies come from this environment."""
    environment = tmp_path / "environment"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", environment], check=True)
    libraries = next(environment.glob("lib/*/site-packages"))
    # A folder that a .pth file names has its own .pth files ignored, the editable install's too.
    (libraries / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    install = ["install", "--quiet", "--no-deps", "--no-index", "--no-compile", "--target"]
    wheel = next(tmp_path.glob("*.whl"))
    subprocess.run([sys.executable, "-m", "pip", *install, libraries, wheel], check=True)
    cli.python = environment / "bin/python"
    return libraries


def test_a_wheel_runs_the_main_job_outside_the_checkout(installed, cli, serve, tmp_path):
    where = [cli.python, "-c", "import annotation; print(annotation.__file__)"]
    assert subprocess.check_output(where, cwd=tmp_path, text=True).startswith(str(installed))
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
    assert "image/svg+xml" in cli("export", "report", "p/r", "--format", "html").stdout
