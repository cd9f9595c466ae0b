"""A read-only link shows a round's figures, and nothing else."""

import re
from datetime import timedelta

import pytest
from django.test import Client
from django.utils import timezone

from annotation.reports.models import SharedLink
from annotation.rounds.amendments import log_amendment
from annotation.rounds.exclusions import exclude_annotator
from annotation.rounds.models import Amendment, Round
from annotation.rounds.simulation import simulate_annotators
from metaphorum.projects.members import change_role, remove_member

API = "/api/v1/projects/study/rounds/pilot/shared-links/"
SCALE = {"name": "quality", "type": "scale", "prompt": "Good?", "min": 1, "max": 4}


def path_of(url):
    return re.search("/shared/[0-9a-f]{32}/", url)[0]


@pytest.mark.parametrize(
    ("systems", "question"),
    [
        (("alpha", "beta"), SCALE),
        (("alpha", "beta"), {"name": "better", "type": "preference", "prompt": "Which?"}),
        (("alpha", "beta"), {"name": "bad", "type": "spans", "prompt": "?", "categories": ["a"]}),
        ((), {"name": "ends", "type": "best-worst", "prompt": "Best and worst?"}),
    ],
    ids=["ratings", "preferences", "spans", "best-worst"],
)
def test_a_link_shows_no_text_annotator_or_reason(
    make_round, cli, client_of, manager, systems, question
):
    round = make_round(8, systems, questions=[question])
    seats = simulate_annotators(round=round, count=4, noise=0.6)
    exclude_annotator(
        round=round, pseudonym=seats[0].annotator.pseudonym, reason="A private reason."
    )
    log_amendment(round, Amendment.Kind.REINSTATE, "A private reason.", "simulated-002", None)
    private = ("simulated-00", "private reason", "sentence number", "of sentence", "/p/study")
    whole = client_of(manager).get("/p/study/rounds/pilot/results/export/?format=md").getvalue()
    assert b"simulated-00" in whole and b"private reason" in whole

    home, reader = path_of(cli("round", "share", "study/pilot").stdout), Client()
    first = reader.get(home)
    assert "no-store" in first["Cache-Control"] and "noindex" in first["X-Robots-Tag"]
    assert "<table" in first.text and "Simulated data" in first.text
    assert all(system in first.text for system in systems)
    sections = re.findall(rf'href="({home}(?!export)[\w-]+/)"', first.text)
    others = ["annotators/", "breakdowns/?by=x", "judgments/", "export/?format=md"]
    for url in [home, *sections, *(home + each for each in others)]:
        shown = reader.get(url, follow=True).getvalue().decode()
        assert not [word for word in private if word in shown], url
    assert reader.get(f"{home}export/?format=json").status_code == 404
    refusal = reader.get(f"{home}export/?format=md&only=exclusions")
    assert refusal.status_code == 400 and "annotators-" not in refusal.text
    assert reader.post(home).status_code == 405


def test_a_link_shows_no_text_that_an_imported_file_used_as_a_key(project, manager, api_of, cli):
    texts = [f"Private tweet {letter}" for letter in "abcd"]
    row = {f"Item{n}": text for n, text in enumerate(texts, 1)}
    rows = [row | {"BestItem": texts[n], "WorstItem": texts[3]} for n in range(3)]
    api_of(manager).post("/api/v1/projects/study/rounds/pilot/import/judgments/", {"rows": rows})
    home = path_of(cli("round", "share", "study/pilot").stdout)
    for part in ("", "item-scores/", "export/?format=md"):
        shown = Client().get(home + part).getvalue().decode()
        assert "Private" not in shown and "#4" in shown and "1.000" in shown


def test_a_link_keeps_the_options_that_its_maker_chose(make_round, manager, client_of):
    simulate_annotators(round=make_round(4, ["alpha", "beta"]), count=3)
    page = "/p/study/rounds/pilot/results/links/?level=ratio&by=genre"
    home = path_of(client_of(manager).post(page, {"days": 7}, follow=True).text)
    assert SharedLink.objects.get().options == {"level": "ratio"}
    assert "level of α: ratio" in Client().get(f"{home}?level=nominal").text


@pytest.mark.parametrize("end", ["expiry", "page", "api", "command", "leaving", "role", "deletion"])
def test_a_link_ends(make_round, manager, researcher, client_of, api_of, cli, end):
    make_round()
    made = api_of(manager).post(API, {"label": "Grace", "days": 2}).json()
    home = path_of(made["url"])
    assert "no judgments yet" in Client().get(home).text
    assert "Grace" in cli("round", "shares", "study/pilot").stdout
    assert home not in str(SharedLink.objects.values()) + api_of(manager).get(API).text
    change_role(membership=researcher.memberships.get(), role="manager")
    revoke = f"/p/study/rounds/pilot/results/links/{made['id']}/revoke/"
    {
        "expiry": lambda: SharedLink.objects.update(
            expires_at=timezone.now() - timedelta(seconds=1)
        ),
        "page": lambda: client_of(manager).post(revoke),
        "api": lambda: api_of(manager).delete(f"{API}{made['id']}/"),
        "command": lambda: cli("round", "unshare", "study/pilot", made["id"]),
        "leaving": lambda: remove_member(membership=manager.memberships.get()),
        "role": lambda: change_role(membership=manager.memberships.get(), role="annotator"),
        "deletion": lambda: Round.objects.update(deleted_at=timezone.now()),
    }[end]()
    for url in (home, f"{home}plot/", f"{home}export/"):
        gone = Client().get(url)
        assert gone.status_code == 404 and "pilot" not in gone.text


def test_only_the_project_is_advised_on_stopping(make_round, cli, client_of, manager):
    simulate_annotators(round=make_round(8, ["a", "b"]), count=4, tasks_each=5)
    assert "can stop" in client_of(manager).get("/p/study/rounds/pilot/results/").text
    home = path_of(cli("round", "share", "study/pilot").stdout)
    for address in (home, f"{home}export/"):
        shown = Client().get(address).getvalue().decode()
        assert "Interim results" in shown and "can stop" not in shown
