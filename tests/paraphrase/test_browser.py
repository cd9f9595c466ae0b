"""From MetaNet to a controlled paraphrase, in Chromium."""

from playwright.sync_api import expect

from generation.runs.checkpoints import start_training
from metaphorum.jobs.models import Job
from tests.jobs.inline import run_job
from tests.tiny_models import tiny_t5


def run_the_newest_job(page):
    page.wait_for_load_state()
    return run_job(Job.objects.latest("id"))


def test_a_manager_builds_pairs_and_tries_a_mapping(sign_in, manager, project, uploads, tmp_path):
    page = sign_in(manager)
    page.goto("/p/study/models/")
    page.get_by_role("link", name="Build pairs").click()
    page.get_by_text("More options").click()
    for name, value in uploads.items():
        field = page.locator(f"[name=option-{name}]")
        if isinstance(value, bool):
            field.set_checked(value)
        else:
            field.fill(str(value))
    page.get_by_role("button", name="Build pairs").click()
    page.goto(run_the_newest_job(page).result["url"])
    page.get_by_role("link", name="Pairs", exact=True).click()
    expect(page.locator(".figures dd")).to_have_text(["6", "6", "1", "2", "5.7"])
    page.get_by_role("link", name="Check a sample").click()
    expect(page.locator("[name=preset][value=pair-check]")).to_be_checked()

    options = {
        "model": tiny_t5(tmp_path / "t5"),
        "data": ["metanet-pairs"],
        "metanet": uploads["metanet"],
        "max_steps": 1,
    }
    checkpoint = start_training(
        project=project, generator="paraphrase-controlled", options=options, operator=True
    )
    run_job(checkpoint.job)
    page.goto("/p/study/models/try/")
    page.get_by_role("link", name=checkpoint.name, exact=True).first.click()
    page.get_by_label("Literal sentence").fill("She leads the firm.")
    page.get_by_role("button", name="Run").click()
    expect(page.get_by_role("alert")).to_contain_text("pick a mapping")

    mapping = "Governing action → Vehicular motion (GOVERNING IS DRIVING)"
    page.get_by_label("Mapping").select_option(label=mapping)
    page.get_by_role("button", name="Run").click()
    assert run_the_newest_job(page).params["columns"] == {
        "target_domain": "Governing action",
        "source_domain": "Vehicular motion",
    }
    expect(page.get_by_role("heading", name="Outputs, best first")).to_be_visible()
    expect(page.get_by_label("Mapping").locator(":checked")).to_have_text(mapping)
