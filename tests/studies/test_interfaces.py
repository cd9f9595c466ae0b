import shutil

import pytest
from django.core.files import File
from playwright.sync_api import expect
from typer.testing import CliRunner

from annotation.rounds.models import Round
from generation.runs.resources import add_resource
from metaphorum.cli.main import app
from metaphorum.jobs.execution import run_job
from metaphorum.jobs.models import Job
from metaphorum.projects.models import Project
from metaphorum.studies.models import Study

API = "/api/v1/projects/study/studies/"


def command(*arguments):
    return CliRunner().invoke(app, ["study", *map(str, arguments)], catch_exceptions=False)


def test_the_command_checks_runs_and_skips(transactional_db, folder):
    assert "Train tuned" in command("run", folder / "study.toml", "--check").stdout
    assert not Project.objects.exists()
    assert command("run", folder / "study.toml").stdout == "study/ratings\n"
    assert "Steps finished earlier: 6 of 6." in command("run", folder / "study.toml").stderr
    assert command("status", "study/whole").stdout.count("succeeded") == 6


def test_a_manager_runs_a_study_from_a_zip_in_a_browser(sign_in, manager, project, folder):
    with open(shutil.make_archive(folder, "zip", folder), "rb") as archive:  # noqa: PTH123
        add_resource(project=project, file=File(archive))
    page = sign_in(manager)
    page.goto("/p/study/studies/")
    page.get_by_label("Or a study file").set_input_files(folder / "study.toml")
    page.get_by_label("Data folder").fill("data.zip")
    page.get_by_role("button", name="Run the study").click()
    expect(page.get_by_text("Steps finished: 0 of 6")).to_be_visible()
    page.get_by_role("button", name="Stop the study").click()
    page.goto("/p/study/studies/whole/")
    page.get_by_role("button", name="Run what is left").click()
    expect(page.get_by_role("button", name="Stop the study")).to_be_visible()
    run_job(Study.objects.get().job)
    page.get_by_role("link", name="Open the round ratings").click()
    page.wait_for_url(f"**{Round.objects.get().get_absolute_url()}**")


def test_the_api_reports_each_step(api_of, manager, project, folder, settings):
    settings.MODELS_DIR = folder.parent
    api, text = api_of(manager), (folder / "study.toml").read_text()
    answer = api.post(API, {"text": text, "data": "data"})
    assert answer.status_code == 202
    assert [step["job"] for step in answer.json()["steps"]] == [None] * 6
    run_job(Study.objects.get().job)
    steps = api.get(f"{API}whole/").json()["steps"]
    assert {step["job"]["status"] for step in steps} == {"succeeded"}
    assert steps[2]["title"] == "Train tuned"
    assert len(api.get("/api/v1/recipes/").json()) == 4


@pytest.mark.parametrize(
    ("data", "file"),
    [
        ("path:{outside}", "own.csv"),
        ("", "path:{outside}/own.csv"),
        ("t5", "{outside}/own.csv"),
        ("t5", "../../own.csv"),
        ("t5", "data:../../own.csv"),
    ],
)
def test_a_member_s_study_reads_no_other_path(
    api_of, manager, project, folder, settings, data, file
):
    settings.MODELS_DIR, outside = folder, folder.parent
    (outside / "own.csv").write_text("text\nA line.\n")
    step = f'do = "import-items"\ndataset = "d"\nfile = "{file.format(outside=outside)}"'
    asked = {"text": f'name = "s"\n[[steps]]\n{step}', "data": data.format(outside=outside)}
    assert api_of(manager).post(API, asked).status_code == 400
    assert not Job.objects.exists()
