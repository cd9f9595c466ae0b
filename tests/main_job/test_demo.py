import json

import httpx


def test_the_demo_serves_a_generated_study_that_is_marked_as_simulated(cli, serve, browser):
    serve("demo")
    manager, annotator = (
        serve.printed(rf"{who} link.*: (\S+)") for who in ("Manager", "Annotator")
    )

    report = json.loads(cli("export", "report", "demo/ratings", "--format", "json").stdout)
    assert report["simulated"]
    assert set(report["criteria"]["fluency"]["systems"]) == {"plain", "figurative", "generated"}
    assert "Guidelines" in httpx.get(annotator, trust_env=False).text

    page = browser.new_page()
    page.goto(manager)
    page.locator("main button.primary").click()
    page.goto(f"{cli.environment['METAPHORUM_BASE_URL']}/p/demo/rounds/ratings/")
    assert "Simulated data" in page.locator("main").inner_text()
    page.close()

    cli("demo", "--no-serve")
    again = json.loads(cli("export", "report", "demo/ratings", "--format", "json").stdout)
    assert again == report
