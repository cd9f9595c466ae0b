import shutil
from pathlib import Path

import pytest
from django.core.files import File
from playwright.sync_api import expect
from typer.testing import CliRunner

from annotation.rounds.models import Round
from generation.runs.resources import add_resource
from metaphorum.cli.main import app
from metaphorum.errors import InputError
from metaphorum.jobs.models import Job
from metaphorum.projects.models import Project
from metaphorum.studies.models import Study
from tests.jobs.inline import run_job

API = "/api/v1/projects/study/studies/"


def command(*arguments):
    return CliRunner().invoke(app, ["study", *map(str, arguments)], catch_exceptions=False)


def upload_zipped(project, folder, name, *, enclosed=False):
    inside = (folder.parent, folder.name) if enclosed else (folder,)
    with Path(shutil.make_archive(folder.with_name(name), "zip", *inside)).open("rb") as archive:
        return add_resource(project=project, file=File(archive)).name


def test_the_command_checks_runs_and_skips(transactional_db, folder):
    assert "Train tuned" in command("run", folder / "study.toml", "--check").stdout
    assert not Project.objects.exists()
    assert command("run", folder / "study.toml").stdout == "study/ratings\n"
    jobs = Project.objects.get().jobs.count()
    assert command("run", folder / "study.toml", "--check").stdout.count("succeeded") == 6
    assert Project.objects.get().jobs.count() == jobs
    assert "Steps finished earlier: 6 of 6." in command("run", folder / "study.toml").stderr
    assert command("status", "study/whole").stdout.count("succeeded") == 6


def test_a_manager_runs_a_study_from_a_zip_in_a_browser(sign_in, manager, project, folder):
    upload_zipped(project, folder, "data")
    page = sign_in(manager)
    page.goto("/p/study/studies/")
    page.get_by_label("Or a study file").set_input_files(folder / "study.toml")
    page.get_by_label("Data folder").fill("data.zip")
    page.get_by_role("button", name="Run the study").click()
    expect(page.get_by_text("Steps finished: 0 of 6")).to_be_visible()
    page.get_by_role("button", name="Stop the study").click()
    page.get_by_role("button", name="Run what is left").click()
    expect(page.get_by_role("button", name="Stop the study")).to_be_visible()
    page.get_by_text("Not started").first.click()  # The page must go on refreshing after a click.
    run_job(Study.objects.get().job)
    page.get_by_role("link", name="Open the round ratings").click()
    page.wait_for_url(f"**{Round.objects.get().get_absolute_url()}**")


def test_a_mended_zip_undoes_only_the_steps_that_read_what_changed(
    api_of, manager, project, folder
):
    api, text = api_of(manager), (folder / "study.toml").read_text()

    def run(name, **zipped):
        return api.post(API, {"text": text, "data": upload_zipped(project, folder, name, **zipped)})

    sound = (folder / "test.csv").read_text()
    (folder / "test.csv").unlink()
    assert "Step 2: The data folder first.zip has no “test.csv”" in run("first").json()["detail"]
    (folder / "test.csv").write_text("text,reference\n")
    run("second")
    with pytest.raises(InputError, match=r"test\.csv"):
        run_job(Study.objects.get().job)
    (folder / "test.csv").write_text(sound)
    steps = run("third", enclosed=True).json()["steps"]
    assert [step["job"] and step["job"]["status"] for step in steps[:2]] == ["succeeded", None]
    assert run_job(Study.objects.get().job).status == "succeeded"


def test_the_page_offers_no_round_that_was_deleted(client_of, manager, begin):
    url = begin().get_absolute_url()
    run_job(Study.objects.get().job)
    assert "Open the round ratings" in client_of(manager).get(url).text
    Round.objects.get().delete()
    assert "Open the round" not in client_of(manager).get(url).text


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
