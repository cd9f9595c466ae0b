"""The tabs, and the pages under the open one."""

import re

import pytest

from annotation.rounds.simulation import simulate_annotators

ROUND = "/p/study/rounds/pilot/"


def rows(client, url):
    """Each row of tabs as a line, with a star on the open tab or page."""
    found = re.findall(r'<nav class="(?:tabs|pages) .*?</nav>', client.get(url).text, re.S)
    links = r"<(?:a|summary)([^>]*)>([^<]+)"
    return [
        ", ".join(
            name + "*" if "aria-current" in tag else name for tag, name in re.findall(links, row)
        )
        for row in found
    ]


def test_a_projects_pages_are_grouped_for_each_role(client_of, manager, researcher):
    client = client_of(manager)
    assert rows(client, "/p/study/rounds/") == [
        "Rounds*, Data, People, Settings",
        "All rounds*, Planner, More, Studies",
    ]
    assert rows(client, "/p/study/datasets/")[1] == "Datasets*, Models"
    assert rows(client, "/p/study/audit/")[1] == "General, Notices, Privacy, Audit log*"
    assert rows(client_of(researcher), "/p/study/members/") == ["Rounds, Data, People*"]


def test_a_form_stands_under_the_tab_that_leads_to_it(project, client_of, manager):
    client = client_of(manager)
    for page, tab in (("new-round", "Rounds*"), ("repeat", "Rounds*"), ("upload", "Data*")):
        assert tab in rows(client, f"/p/study/{page}/")[0]


def test_review_opens_on_the_spans_of_a_round_that_has_them(make_round, client_of, manager):
    make_round(3, ["a", "b"], preset="errors")
    tabs, pages = rows(client_of(manager), f"{ROUND}spans/")
    assert "Review*" in tabs and pages == "Spans*, Flags"


def test_what_a_round_does_not_use_waits_under_more(make_round, client_of, manager, researcher):
    make_round(3, ["a", "b"])
    client = client_of(manager)
    assert rows(client, ROUND) == ["Overview*, People, Review, Results, Publish, Settings"]
    people = rows(client, f"{ROUND}annotators/")[1]
    assert people == "Annotators*, Recruiting, More, Screening, Model judges"
    people = rows(client, f"{ROUND}judges/")[1]
    assert people == "Annotators, Recruiting, More, Screening, Model judges*"
    assert "<details open><summary>More" in client.get(f"{ROUND}judges/").text
    assert rows(client_of(researcher), ROUND) == [
        "Overview*, Model judges, Review, Results, Publish, Settings"
    ]


def test_the_reports_sections_are_the_second_row(make_round, client_of, manager):
    client = client_of(manager)
    for name, preset in (("pilot", "quality-1-5"), ("paper", "paraphrase-1-4")):
        simulate_annotators(round=make_round(3, ["a", "b"], name=name, preset=preset), count=2)
    _tabs, pages = rows(client, f"{ROUND}results/agreement/")
    assert "Agreement*" in pages and pages.endswith("More, The papers’ tables, Explore metrics")
    _tabs, pages = rows(client, "/p/study/rounds/paper/results/")
    assert pages.endswith("The papers’ tables, More, Explore metrics")


def test_the_second_row_is_the_same_on_every_page_under_results(make_round, client_of, manager):
    simulate_annotators(round=make_round(3, ["a", "b"], preset="quality-1-5"), count=2)
    client = client_of(manager)
    pages = ("metrics/", "results/", "results/papers/", "results/judgments/", "results/links/")
    assert {rows(client, ROUND + page)[1].replace("*", "") for page in pages} == {
        "Results, Systems, Agreement, Annotators, More, The papers’ tables, Explore metrics"
    }


@pytest.mark.parametrize(
    ("launch", "page", "others"), [(True, "protocol/", ""), (False, "edit/", "Questionnaire, ")]
)
def test_settings_opens_on_the_protocol(make_round, client_of, manager, launch, page, others):
    make_round(3, ["a", "b"], launch=launch)
    client = client_of(manager)
    assert f'<a href="{ROUND}{page}">Settings</a>' in client.get(ROUND).text
    assert rows(client, ROUND + page)[1] == f"Protocol*, {others}Rename or delete"
