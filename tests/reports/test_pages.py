import csv
import html
import io
import re

import krippendorff
import numpy as np
import pytest
from django.urls import reverse

from annotation.reports import storing
from annotation.reports.loading import study_of_round
from annotation.reports.models import StoredReport
from annotation.rounds.amendments import revise_guidelines
from annotation.rounds.engine.answering import submit
from annotation.rounds.engine.leasing import next_task
from annotation.rounds.exclusions import exclude_annotator
from annotation.rounds.lifecycle import close_round
from annotation.rounds.observations import judgments_of
from annotation.rounds.people import create_annotators, seat
from annotation.rounds.simulation import simulate_annotators
from metaphorum.jobs.models import Job
from metaphorum.jobs.queue import cancel_job
from metaphorum.tables import ItemRecord
from tests.jobs.inline import run_job

API = "/api/v1/projects/study/rounds/pilot/"


def page(route="results", *more):
    return reverse(f"reports:{route}", args=["study", "pilot", *more])


def body(response):
    assert response.status_code == 200
    return b"".join(response).decode("utf-8-sig")


@pytest.fixture
def rated(make_round):
    """Of 12 items, `plain` copies the first, and both systems give one text for the second."""
    items = [
        ItemRecord(str(n), f"Input {n}.", fields={"genre": ["news", "诗", ""][n % 3]})
        for n in range(12)
    ]
    systems = {
        "plain": ["Input 0.", "Shared.", *(f"Plain {n}." for n in range(2, 12))],
        "vivid <b>": ["Vivid 0.", "Shared.", *(f"Vivid {n}." for n in range(2, 12))],
    }
    round = make_round(items, systems, rate_copies=False)
    simulate_annotators(
        round=round, count=5, opinion=lambda shown, _: 0.8 if "Vivid" in shown.text else 0.3
    )
    round.refresh_from_db()
    return round


def test_the_api_reports_the_stored_judgments(rated, api_of, researcher):
    report = api_of(researcher).get(f"{API}report/").json()
    entry = report["criteria"]["quality"]
    counts = np.zeros((22, 4), dtype=int)
    units = {}
    for unit, value in judgments_of(rated).values_list("assignment__task__unit", "value"):
        counts[units.setdefault(unit, len(units)), int(value) - 1] += 1
    alpha = krippendorff.alpha(value_counts=counts, level_of_measurement="ordinal")
    assert (entry["judgments"], entry["units"], entry["alpha"]["value"]) == (
        66,
        22,
        pytest.approx(alpha),
    )
    assert [system["items"] for system in entry["systems"].values()] == [11, 12]
    assert report["copies"]["systems"]["plain"]["copies"] == 1
    assert report["simulated"] and report["breakdown_fields"] == ["genre"]


def test_every_link_of_every_section_works(rated, client_of, researcher):
    exclude_annotator(round=rated, pseudonym="simulated-005", reason="Too fast")
    revise_guidelines(round=rated, text="New", reason="Clearer")
    client = client_of(researcher)
    first = body(client.get(page(), {"by": "genre"}))
    assert "vivid &lt;b&gt; is rated higher than plain" in first and "<b>" not in first
    sections = re.findall(r'href="([^"]*results/\w+/\?by=genre)"', first)
    assert len(sections) == 6
    pages = first + "".join(body(client.get(section)) for section in sections)
    links = {
        html.unescape(link) for link in re.findall(r'(?:href|src)="([^"]*results/[^"]*)"', pages)
    }
    for link in sorted(links):
        if "judgments/" in link:
            assert "<tbody>" in body(client.get(link)), link
        elif "only=" not in link or "plot" in link or "format=md" in link:
            assert client.get(link).status_code == 200, link


def test_a_figure_leads_to_exactly_its_judgments(rated, client_of, api_of, researcher):
    entry = api_of(researcher).get(f"{API}report/?by=genre").json()["criteria"]["quality"]
    ((week, by_week),) = list(entry["agreement"]["by_week"].items())[:1]
    for filters, expected in [
        ({"system": "plain"}, entry["systems"]["plain"]["ratings"]),
        ({"field": "genre", "group": "诗"}, entry["breakdowns"]["genre"]["诗"]["judgments"]),
        ({"field": "genre", "group": ""}, entry["breakdowns"]["genre"][""]["judgments"]),
        ({"annotator": "simulated-001"}, entry["by_annotator"]["simulated-001"]["judgments"]),
        ({"week": week}, by_week["judgments"]),
        ({"week": "2001-W01"}, 0),
    ]:
        assert (
            client_of(researcher).get(page("judgments"), filters).context["page"].paginator.count
            == expected
        )


def test_an_exclusion_is_reported_without_and_with(rated, api_of, researcher):
    close_round(round=rated)
    before = api_of(researcher).get(f"{API}report/").json()["criteria"]["quality"]
    exclude_annotator(round=rated, pseudonym="simulated-002", reason="Too fast")
    after = api_of(researcher).get(f"{API}report/").json()["criteria"]["quality"]
    assert after["with_excluded"]["comparisons"] == before["comparisons"] != after["comparisons"]
    assert after["alpha"]["value"] == pytest.approx(
        before["by_annotator"]["simulated-002"]["alpha_without"]["value"]
    )


def test_an_adaptive_round_takes_agreement_from_its_full_count_share(
    make_round, api_of, researcher
):
    adaptive = {"rule": "weighted", "full_count_share": 0.3}
    round = make_round(40, preset="cmc-labelling", annotators_per_unit=5, adaptive=adaptive)
    simulate_annotators(round=round, count=6, noise=0.3)
    votes = {}
    for unit, value in judgments_of(round).values_list("assignment__task__unit__key", "value"):
        votes.setdefault(unit, []).append(value == "metaphor")
    full = np.array(
        [given for unit, given in votes.items() if round.protocol.adaptive.gets_full_count(unit)]
    )
    report = api_of(researcher).get(f"{API}report/").json()
    entry = next(iter(report["criteria"].values()))
    assert report["agreement_sample"] == entry["agreement"]["units"] == len(full) < 40
    assert entry["alpha"]["value"] == pytest.approx(
        krippendorff.alpha(full.T * 1, level_of_measurement="nominal")
    )
    assert entry["labels"]["method"] == "dawid-skene" and entry["judgments"] < 200


def test_a_manager_who_labels_sees_no_votes_on_units_ahead(
    make_round, project, manager, researcher, client_of, api_of
):
    round = make_round(6, annotators_per_unit=4)
    simulate_annotators(round=round, count=3, noise=1)
    (annotator,) = create_annotators(project=project, count=1)
    annotator.user = manager
    annotator.save()
    participant = seat(round=round, annotator=annotator)
    offer = next_task(participant=participant)
    submit(
        participant=participant,
        submission_key=offer.submission_key,
        sent={"quality": "2"},
        guidelines_version=1,
        go_on=False,
    )

    def seen_by(user):
        report = api_of(user).get(f"{API}report/").json()
        labels = csv.DictReader(io.StringIO(body(client_of(user).get(page("labels")))))
        return (
            len(report["criteria"]["quality"]["agreement"]["disputed"]) > 1,
            client_of(user).get(page("judgments")).context["page"].paginator.count,
            len(list(labels)),
        )

    assert seen_by(researcher) == (True, 19, 6)
    assert seen_by(manager) == (False, 4, 1)


def test_a_report_is_kept_until_an_answer_changes(make_round, api_of, researcher):
    round = make_round(3)
    simulate_annotators(round=round, count=2)
    api = api_of(researcher)
    api.get(f"{API}report/")
    computed = StoredReport.objects.get().computed_at
    api.get(f"{API}report/")
    assert StoredReport.objects.get().computed_at == computed
    simulate_annotators(round=round, count=1)
    assert api.get(f"{API}report/").json()["criteria"]["quality"]["judgments"] == 9


def test_a_large_round_is_computed_by_one_job(
    make_round, monkeypatch, client_of, api_of, researcher
):
    monkeypatch.setattr(storing, "INLINE_WORK", 0)
    round = make_round(3)
    simulate_annotators(round=round, count=2)
    client, api = client_of(researcher), api_of(researcher)
    assert "being computed" in body(client.get(page()))
    assert api.get(f"{API}report/").status_code == 202
    run_job(Job.objects.get())
    assert "Agreement and size" in body(client.get(page()))

    # While the round is open a recent report will do; once it is closed only the final one will.
    simulate_annotators(round=round, count=1)
    assert api.get(f"{API}report/").json()["criteria"]["quality"]["judgments"] == 6
    close_round(round=round)
    assert "out of date" in body(client.get(page()))
    job = Job.objects.latest("id")
    assert client.get(page("export")).url == job.get_absolute_url()
    cancel_job(job=job)
    assert api.get(f"{API}report/").status_code == 409
    assert Job.objects.count() == 2


def test_conditional_and_text_questions_are_reported(make_round, api_of, researcher):
    round = make_round(8, ["a", "b"], preset="nominal-1-5")
    simulate_annotators(round=round, count=3)
    criteria = api_of(researcher).get(f"{API}report/").json()["criteria"]
    assert (
        criteria["creativity"]["judgments"] == criteria["metaphor"]["distribution"]["metaphor"] < 48
    )

    comments = make_round(
        2, name="comments", questions=[{"name": "why", "type": "text", "prompt": "Why?"}]
    )
    simulate_annotators(round=comments, count=2)
    assert len(study_of_round(comments).judgments) == 4
    assert "free text" in body(
        api_of(researcher).get(API.replace("pilot", "comments") + "report/?format=md")
    )


def test_a_round_with_no_judgments_says_so_everywhere(make_round, client_of, api_of, researcher):
    make_round(3, ["a", "b"], preset="paraphrase-1-4")
    assert "no judgments yet" in body(client_of(researcher).get(page()))
    for format in ("json", "md", "latex", "html"):
        assert "no judgments yet" in body(api_of(researcher).get(f"{API}report/?format={format}"))
    assert api_of(researcher).get(f"{API}aggregated-labels/").status_code == 200


def test_bad_options_and_drafts_are_explained(make_round, client_of, api_of, researcher):
    make_round(2)
    make_round(2, name="draft", launch=False)
    assert "have no field" in client_of(researcher).get(page(), {"by": "x"}).content.decode()
    assert "seed" in api_of(researcher).get(f"{API}report/?seed=-1").json()["detail"]
    assert (
        "is a draft"
        in api_of(researcher).get(API.replace("pilot", "draft") + "report/").json()["detail"]
    )


def test_only_staff_see_results(make_round, client_of, api_of, annotator_user, outsider):
    make_round(2)
    for user, status in ((annotator_user, 403), (outsider, 404)):
        for route in ("results", "judgments", "plot", "export", "labels", "competence"):
            assert client_of(user).get(page(route)).status_code == status
        for route in ("report", "aggregated-labels", "competence"):
            assert api_of(user).get(f"{API}{route}/").status_code == status


def test_the_page_speaks_chinese(rated, client_of, researcher):
    text = body(
        client_of(researcher).get(
            page("section", "agreement"), headers={"Accept-Language": "zh-hans"}
        )
    )
    assert "一致性系数" in text and "每位标注员" in text


def test_plots_load_and_a_breakdown_can_be_chosen_in_a_browser(rated, sign_in, researcher):
    browser = sign_in(researcher)
    errors = []
    browser.on("console", lambda message: message.type == "error" and errors.append(message.text))
    browser.goto(page(), wait_until="networkidle")
    assert browser.locator("img.plot").first.evaluate("image => image.naturalWidth") > 300
    browser.goto(page("section", "agreement"))
    browser.get_by_role("button", name="Recompute").click()
    assert browser.get_by_role("heading", name="Agreement coefficients").is_visible()
    browser.get_by_label("Break down by").select_option("genre")
    browser.get_by_role("button", name="Recompute").click()
    browser.get_by_role("link", name="诗").click()
    assert browser.get_by_role("heading", name="Judgments: 21").is_visible()
    browser.set_viewport_size({"width": 375, "height": 740})
    answer = browser.locator("td[data-label=Answer]").first.bounding_box()
    assert answer["x"] + answer["width"] < 375
    assert errors == []


@pytest.mark.parametrize(
    ("preset", "has_labels", "has_scores"),
    [("cmc-labelling", True, False), ("quality-1-5", False, True), ("preference", False, False)],
)
def test_only_options_that_a_round_can_use_are_offered(
    make_round, client_of, manager, preset, has_labels, has_scores
):
    simulate_annotators(round=make_round(3, () if has_labels else "ab", preset=preset), count=2)
    shown = client_of(manager).get(page()).text
    assert ("weighted by competence" in shown) == ("Labels by" in shown) == has_labels
    assert ("Add z-scores" in shown) == has_scores
