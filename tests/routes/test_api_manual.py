import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from annotation.rounds.models import Round
from metaphorum.projects.tokens import create_api_token
from tests.routes.table import served_patterns

MANUAL = (Path(__file__).parents[2] / "docs" / "api.md").read_text()


@pytest.mark.skipif(not shutil.which("curl"), reason="curl is not on the PATH.")
def test_the_manuals_example_runs(live_server, project, manager, settings, tmp_path):
    settings.MEDIA_ROOT = tmp_path / "files"
    (tmp_path / "outputs.csv").write_text("input,system,output\nOne.,a,Eins.\nOne.,b,Ein.\n")
    given = {"SITE": live_server.url, "TOKEN": create_api_token(user=manager, label="Manual")[1]}
    done = subprocess.run(
        ["bash", "-ec", re.findall(r"```sh\n(.*?)```", MANUAL, re.DOTALL)[1]],
        env={"PATH": os.environ["PATH"], **given},
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert (Round.objects.get().participants.count(), '"criteria"' in done.stdout) == (3, True)


def test_the_manuals_routes_exist():
    project = "projects/{project}"
    short = {"P": project, "D": project + "/datasets/{dataset}", "R": project + "/rounds/{round}"}
    table = MANUAL.partition("| For | Under |")[2].partition("##")[0]
    routes = re.findall(r"`([^`…]+)…?`", table)
    assert routes, "The manual's table of routes was not found."
    for listed in routes:
        first, _, rest = listed.partition("/")
        start = f"/api/v1/{short.get(first, first)}/{rest}"
        assert any(pattern.startswith(start) for pattern in served_patterns()), listed
