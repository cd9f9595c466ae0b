import json
import re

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
    tour = page.url
    assert page.locator("h1").inner_text() == "What to try"
    for stop in range(4):
        for link in ("See the results", "Overview"):
            page.goto(tour)
            page.locator("main").get_by_role("link", name=link).nth(stop).click()
            page.get_by_text("Simulated data").first.wait_for()
        assert not re.search(r"\b0 s\b", page.locator("main").inner_text())
    assert page.get_by_role("link", name="Ties to adjudicate").is_visible()
    page.goto(tour)
    page.get_by_role("link", name="See the annotator's screen").nth(1).click()
    assert page.get_by_text("Which answer is better?").is_visible()
    lines = serve.process.log.read_text().splitlines()
    assert len(lines) == len(set(lines))
    page.close()

    cli("demo", "--no-serve")
    again = json.loads(cli("export", "report", "demo/ratings", "--format", "json").stdout)
    assert again == report
